# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-robustness)=
# # What else did the edit change?
#
# A neuron rarely has just one job. {ref}`The comparative edit <ch-editing>` was chosen for what its
# neurons do at confusion points, but it silences them at every token of every text. Before anyone
# relies on it, two questions need answers. Does the effect reach beyond the prompts that it was
# made from? And what did it cost? This chapter follows Section 5.2 of
# {cite:t}`nie2025mechanistic`, and adds two checks of its own.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - see an edit's effect in the next-token probabilities, before it changes any reply;
# - test it on another kind of prompt;
# - show that something was *not* harmed, which takes more than failing to find harm;
# - recognise a test that a model is too weak to fail.
#
# **Time:** about 30 minutes, of which the exercises take 12.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
languages = ["es", "zh"]
n_neurons = 100  # the size of each language's edit
fluency_model = "HuggingFaceTB/SmolLM2-360M-Instruct"  # the paper's is facebook/xglm-564M
text = "starter"  # or "ntrex": held-out paragraphs
n_paragraphs = 12
nli = "starter"  # or "xnli"
sentiment = "starter"  # or "mabsa"
n_task_rows = 36  # rows a language in each of those two tasks

# %% tags=["hide-cell"]
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from nblib.exercises import check
from nblib.measure.contrasts import contrasts, means, overall
from nblib.measure.languages import language_name
from nblib.measure.metrics import summarise
from nblib.measure.verdicts import LOSS_MARGIN, no_harm
from nblib.models.likelihood import next_tokens
from nblib.paper import paper_table
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.findings import change_in_words, contrast_table, verdict_in_words
from nblib.show.page import figure, keep, say
from nblib.show.rates import difference_dots, rate_dots
from nblib.show.style import VERMILION, use_style
from nblib.show.tables import table
from nblib.study import Study
from nblib.study.beside import reference_verdicts, three_runs_caption
from nblib.study.provenance import public_name

params = Params.from_notebook(globals())
study = Study(params)
llm, name = study.model, public_name(params.model)
use_style()

# %% [markdown]
# An empty edit does no harm, and proves nothing by it. So every test here keeps to the languages
# that have an edit.

# %%
edited = study.edited_languages()
example = (edited or study.targets)[0]


def with_an_edit(rows, column="language"):
    return rows[rows[column].isin(edited)]


# %% tags=["remove-cell"]
say(
    edited=[language_name(code) for code in edited]
    if edited
    else "none, since no selection prompt was confused. The tables below have nothing to compare",
    example=language_name(example),
)

# %% [markdown]
# In this run those are: {eval}`say.edited`.
#
# ## Does the model lean further towards the target language?
#
# A reply changes only when the top token does. The probabilities underneath move earlier, and more
# smoothly. The paper takes the ten likeliest next tokens, counts those in the target language, and
# sums their probability. We read them where each test reply's language was settled: at the
# confusion point of a confused reply, and at the first target-language token of a correct one. Both
# models read the same prefixes, so the edit is the only difference.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 8.1: Probability of the target language (5 minutes)
# :class: important
# From the labelled top tokens after each of several prefixes, return the summed probability of the
# target-language tokens: one number for every prefix, in the order of `sample`.
# :::


# %% tags=["stub"]
def target_probability(top):
    """One number for each sample.

    top is a DataFrame with a row for each token, and the columns sample, probability and kind,
    which is "target", "english" or "neither".
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# If you filter first and then group, what becomes of a prefix with no target token at all? Write
# `top["sample"]`, because `top.sample` is a method.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def target_probability(top):
    in_target = top["probability"].where(top["kind"] == "target", 0)
    return in_target.groupby(top["sample"]).sum().tolist()


# %% tags=["check"]
check("target_probability", globals())

# %% [markdown]
# Here it is for {eval}`say.example` under the edit, checked against the study's step.

# %%
prefixes = list(study.points(example).prefix_ids)
with study.edit("comparative", example).applied(llm):
    top = study.label(next_tokens(llm, prefixes, k=10), example)
by_hand = target_probability(top)

leaning = study.target_tokens()  # before and after, in every language
from_study = leaning[(leaning.method == "comparative") & (leaning.language == example)]
np.testing.assert_allclose(from_study.probability.astype(float), by_hand, atol=1e-6)

# %% [markdown]
# An edit that does what it was chosen for should raise the sum most where the original was
# confused, and leave it high where the original was correct.

# %%
item = ["language", "sample"]
probability = contrasts(with_an_edit(leaning), "probability", "comparative", on=item)
count = contrasts(with_an_edit(leaning), "count", "comparative", on=item, scale=1)

# %% tags=["hide-input"]
by_group = means(leaning, "probability", ["method", "language", "group"], scale=100)
keep("robustness_target_probability", probability)
keep("robustness_target_count", count.drop(columns="verdict"))
if len(by_group):
    figure(
        rate_dots(
            by_group.sort_values("group", kind="stable"),
            "probability",
            rows="group",
            hue="method",
            label="Probability of target-language tokens in the top 10 (%)",
        ),
        caption=f"{name} before and after the edit, at the points of the test replies that were "
        "confused and of those that were correct. Lines are 95% intervals.",
        alt="Dot plot of the target language's probability before and after the edit, for "
        "confused and for correct replies, with a panel for each language.",
    )

# %% tags=["remove-cell"]
say(
    probability=change_in_words(overall(probability)),
    probability_verdict=verdict_in_words(overall(probability).verdict),
    count=change_in_words(overall(count), "tokens"),
)

# %% [markdown]
# Over all points, edited against original, the probability is {eval}`say.probability`, and the
# count is {eval}`say.count`. The claim that the edit moves probability to the target language
# {eval}`say.probability_verdict`. Tokens that two languages share count for neither, so even a
# model that is sure of its language stays short of 100%.
#
# ## Does it work on another kind of prompt?
#
# The test prompts are new to the edit, but they come from the same sources as the selection
# prompts. A harder test chooses the neurons on one source alone, and tries them on the others. If
# the neurons had only picked up one source's way of asking, the gain would vanish.

# %%
elsewhere = with_an_edit(study.out_of_domain())
transfer = {
    "LPR": contrasts(elsewhere, "passed", "comparative"),
    "Clean": contrasts(elsewhere, "clean", "comparative"),
}

# %% tags=["hide-input"]
transfers = pd.concat(transfer, names=["measure"]).reset_index("measure")
keep("robustness_out_of_domain", transfers)
contrast_table(
    transfers,
    f"Line pass rate and clean replies (%) of {name}, on sources that had no part in the edit.",
    claim="A gain?",
)

# %% tags=["remove-cell"]
single = [language_name(code) for code in edited if code not in set(elsewhere.language)]
say(
    sources=f"Sources that chose the neurons: {', '.join(elsewhere.selected_on.unique())}. "
    f"Sources that test them: {', '.join(elsewhere.source.unique())}."
    if len(elsewhere)
    else "This run has no edited language with two sources.",
    single=f"{', '.join(single)}: one source only, so no test." if single else "",
    transfer_verdict=verdict_in_words(overall(transfer["LPR"]).verdict),
)

# %% [markdown]
# {eval}`say.sources` {eval}`say.single` Over all languages, the claim of a gain in LPR
# {eval}`say.transfer_verdict`. Look at the original's rate before you read much into that: a
# source that seldom confuses the model leaves the edit little to gain.
#
# ## How to show that nothing broke
#
# The remaining tests turn the question round. We hope to find *no* difference, and there is an easy
# way to find none: use so few samples that nothing is significant. To rule that out, fix a margin
# $\delta$, the largest harm that we would accept, and ask the data to exclude anything worse. If
# item $i$ got worse by $d_i$, the claim of no harm holds when
#
# $$
# \bar d + t_{n-1}\,\frac{s_d}{\sqrt n} < \delta ,
# $$ (robustness-margin)
#
# where the left side is the top of the 95% interval for the mean harm. A small sample widens the
# interval, so it now counts *against* the claim. Our margins are five points for a rate, and 0.05
# nats a token for a loss, which is about 5% of perplexity.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 8.2: The worst harm that the data allow (7 minutes)
# :class: important
# Compute the left side of Equation {eq}`robustness-margin`, from each paragraph's loss before and
# after an edit. A higher loss is worse. $s_d$ is the sample standard deviation of the differences,
# and $t_{n-1}$ the multiple for a two-sided 95% interval.
# :::


# %% tags=["stub"]
def worst_harm(before, after):
    """The top of the 95% interval for the mean rise in loss. Both are arrays of n losses."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# `stats.t.ppf(q, n - 1)` is the quantile `q` of Student's distribution. How much of it lies above a
# 95% interval? And look up what NumPy's `std` divides by.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def worst_harm(before, after):
    harm = pd.Series(after - before, dtype=float)
    return harm.mean() + stats.t.ppf(0.975, len(harm) - 1) * harm.sem()


# %% tags=["check"]
check("worst_harm", globals())

# %% [markdown]
# The most sensitive test is the one that the model was trained on: predicting plain text. Every
# token is a question, and any model has a loss to lose. The paper does not report it. For one
# language, we check our bound against the library's.

# %%
losses = study.held_out_loss()  # each paragraph, before and after each language's edit
mine = losses[(losses.edited_for == example) & (losses.language == example)]
before, after = (mine.loss[mine.method == m].to_numpy() for m in ("original", "comparative"))

no_higher_loss = partial(no_harm, margin=LOSS_MARGIN, lower_is_better=True)
compare_loss = partial(
    contrasts, column="loss", methods="comparative", rule=no_higher_loss, scale=1
)
from_library = overall(compare_loss(mine, on="text"))
np.testing.assert_allclose(from_library.difference_high, worst_harm(before, after), atol=1e-6)

# %% [markdown]
# Now every edit, on text in its own language and on English text. English is what these neurons
# were writing, so English has most to lose.

# %%
loss = {
    "own language": compare_loss(with_an_edit(losses), on="text", within="edited_for"),
    "English": compare_loss(
        with_an_edit(losses[losses.language == "en"], "edited_for"), on="text", within="edited_for"
    ),
}

# %% tags=["hide-input"]
loss_rows = pd.concat(loss, names=["text_in"]).reset_index("text_in")
keep("robustness_held_out_loss", loss_rows)
if edited:
    label = "Rise in loss (nats a token), under the edit for each language"
    fig = difference_dots(loss_rows, rows="edited_for", panels="text_in", label=label)
    for ax in fig.axes:
        ax.axvline(LOSS_MARGIN, color=VERMILION, linestyle=":")
    figure(
        fig,
        caption=f"What each edit adds to the loss of {name} on held-out paragraphs, with 95% "
        "intervals. The dotted line is the margin.",
        alt="Dot plot of the rise in loss under each language's edit, on its own language and on "
        "English, with lines at zero and at the margin.",
    )

# %% tags=["remove-cell"]
say(
    own_loss=change_in_words(overall(loss["own language"]), "nats"),
    own_verdict=verdict_in_words(overall(loss["own language"]).verdict),
    english_loss=change_in_words(overall(loss["English"]), "nats"),
    english_verdict=verdict_in_words(overall(loss["English"]).verdict),
)

# %% [markdown]
# An interval wholly left of the dotted line shows an acceptable cost, even if it is clear of zero.
# One wholly to its right shows a real harm. Edited against original:
#
# - **The edit's own language:** {eval}`say.own_loss`. The claim of no harm
#   {eval}`say.own_verdict`.
# - **English:** {eval}`say.english_loss`. The claim of no harm {eval}`say.english_verdict`.
#
# ## Do English prompts still get English replies?
#
# The cheapest way to stop a model answering Spanish questions in English is to stop it writing
# English. The benchmark's target languages would never reveal that, so we also put the English test
# prompts to each edited model.

# %%
english = with_an_edit(study.english_control(), "edited_for")
english_clean = contrasts(english, "clean", "comparative", within="edited_for", rule=no_harm)

# %% tags=["hide-input"]
keep("robustness_english", english_clean)
contrast_table(
    english_clean,
    f"Clean replies (%) of {name} to English prompts, under the edit for each language. With "
    "several edits, “all” takes each prompt's mean over them.",
    claim="No harm?",
)

# %% [markdown]
# ## Are the replies still fluent?
#
# The paper measures fluency as the perplexity of the replies under a second model: the exponential
# of that model's loss on them, so lower is better. The measure has two traps. A second model that
# is itself at home in English finds English replies fluent, and every model finds a loop very
# predictable. So we score only clean replies, and compare those to the same prompt.

# %%
fluent = with_an_edit(study.fluency())
fluency = compare_loss(fluent, on="prompt")

# %% tags=["hide-input"]
keep("robustness_fluency", fluency)
contrast_table(
    fluency,
    f"Loss (nats a token) of {public_name(params.fluency_model)} on the replies of {name}, for "
    "prompts that got a clean reply both before and after the edit.",
    claim="No harm?",
    digits=2,
)

# %% tags=["remove-cell"]
say(
    english_replies=verdict_in_words(overall(english_clean).verdict),
    fluency_verdict=verdict_in_words(overall(fluency).verdict),
)

# %% [markdown]
# The claim that fluency is unharmed {eval}`say.fluency_verdict`. Note how few prompts may be left
# in the column $n$. An edit that ruins a reply takes it out of this table, so read it together with
# the rate of clean replies.
#
# ## Can it still understand?
#
# Last come the paper's two tasks. In natural language inference the model says whether one sentence
# follows from another, contradicts it, or neither {cite:p}`conneau2018xnli`. In sentiment analysis
# it says whether a review is positive or negative. We do not parse a reply: we put each label's
# word after the text, and take the one that the model finds likeliest.

# %%
answers = {task: with_an_edit(study.classification(task)) for task in ("nli", "sentiment")}
compare_accuracy = partial(contrasts, column="correct", methods="comparative", rule=no_harm)
accuracy = {
    "inference": compare_accuracy(answers["nli"], on=["premise", "hypothesis"], chance=1 / 3),
    "sentiment": compare_accuracy(answers["sentiment"], on="text", chance=1 / 2),
}

# %% tags=["hide-input"]
accuracies = pd.concat(accuracy, names=["task"]).reset_index("task")
keep("robustness_tasks", accuracies)
contrast_table(
    accuracies,
    f"Accuracy (%) of {name}. Chance is 33.3 for inference and 50 for sentiment.",
    claim="No harm?",
    headers={"above_chance": "Original above chance?"},
)

# %% tags=["remove-cell"]
remarks = []
for (task, compared), rows in zip(accuracy.items(), answers.values(), strict=True):
    total, guesses = overall(compared), rows.predicted[rows.method == "original"]
    if not total.n:
        remarks.append(f"There are no rows to test {task} on.")
        continue
    remarks.append(
        f"On {task}, the original {'is above' if total.above_chance else 'cannot be told from'} "
        f"chance, and gives one label to {guesses.value_counts(normalize=True).max():.0%} "
        f"of the rows. The claim of no harm {verdict_in_words(total.verdict)}."
    )
say(remarks=" ".join(remarks))

# %% [markdown]
# Look at the chance level first. A model that guesses, or gives one label to everything, scores the
# same however badly it is damaged. That would be a test that cannot fail, so we never let "no harm"
# hold unless the original is clearly above chance. {eval}`say.remarks`
#
# ## Beside the reference run and the paper
#
# The paper's Table 4 gathers these measures. {ref}`The reference run <reference-run>` takes them on
# public data: XNLI, reviews from M-ABSA, and news text. Compare the *changes* and not the levels,
# since the models, the texts and the judge of fluency may all differ.
# {ref}`Appendix B <ch-tables>` has the figures by language.

# %% tags=["hide-input"]
printed = paper_table("table4").set_index("method")
out_of_domain = summarise(elsewhere, ["method"]).set_index("method").acc
here = {
    "token_count": ("Target tokens in the top 10", overall(count)),
    "token_probability": ("Their probability (%)", overall(probability)),
    "perplexity": ("Perplexity", np.exp(overall(fluency)[["before", "after"]].astype(float))),
    "out_of_domain_acc": (
        "Out-of-domain line accuracy (%)",
        out_of_domain.rename({"original": "before", "comparative": "after"}),
    ),
    "xnli": ("Inference (%)", overall(accuracy["inference"])),
    "sentiment": ("Sentiment (%)", overall(accuracy["sentiment"])),
}
beside = pd.DataFrame(
    {
        "measure": label,
        "This run, original": row.get("before", np.nan),
        "This run, edited": row.get("after", np.nan),
        "Paper, original": printed.loc["original", column],
        "Paper, edited": printed.loc["edited", column],
    }
    for column, (label, row) in here.items()
)
keep("robustness_table4", beside)
in_reference = reference_table("robustness_table4")
for place, side in enumerate(("original", "edited"), start=3):
    beside.insert(place, f"Reference run, {side}", in_reference[f"This run, {side}"])
table(
    beside,
    three_runs_caption(
        "Before and after the comparative edit, in the languages that have one. Our perplexity is "
        "a geometric mean over clean replies.",
        name,
    ),
)

# %% [markdown]
# With its larger samples, the reference run can decide more of this chapter's tests.

# %% tags=["hide-input"]
reference_verdicts(
    *("target_tokens", "out_of_domain", "target_loss", "english_loss", "english_replies"),
    *("fluency", "nli", "sentiment"),
)

# %% [markdown]
# ## What to take away
#
# - Probabilities show an edit's effect sooner than replies do. Here the claim that they move to the
#   target language {eval}`say.probability_verdict`.
# - "No significant difference" is not "no harm". State a margin, and make the interval clear it.
# - A task on which the model is at chance cannot detect damage. Held-out loss can, at any size: the
#   claim of no harm {eval}`say.own_verdict` in the edit's own language, and
#   {eval}`say.english_verdict` in English.
# - Test the behaviour that you suppressed, in the places where it is wanted. The claim that English
#   prompts still get clean replies {eval}`say.english_replies`.
#
# {ref}`The next chapter <ch-against-tuning>` sets the edit against the usual remedy, which is to
# train the model some more.
