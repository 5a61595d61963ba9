# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-against-tuning)=
# # Editing against tuning
#
# The usual cure for language confusion is more training, on conversations in many languages. That
# is how our counterpart was made. Section 5.3 of {cite:t}`nie2025mechanistic` says that switching
# off a hundred neurons does about as well in many languages, and gives *better* replies, free of
# the debris that a model picks up from noisy training data. The second claim rests on two examples.
# Here we count.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - test a claim that two methods are as good as each other;
# - turn an impression from examples into a rate;
# - measure whether a reply keeps to the subject, without rewarding an echo;
# - use a language model as a judge, without being fooled by the order of the replies.
#
# **Time:** about 30 minutes, of which the exercises take 15.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
counterpart = "tuned"  # or a published multilingual model of the same shape
languages = ["es", "zh"]
n_test = 48
n_neurons = 100
relevance_model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
judge = ""  # NAME@URL of a hosted model; empty means no judge

# %% tags=["hide-cell"]
import re
from functools import partial

import numpy as np
import pandas as pd
from IPython.display import display

from nblib.exercises import check
from nblib.measure.artefacts import ARTEFACTS, artefacts
from nblib.measure.contrasts import contrasts, means, overall
from nblib.measure.judge import summarise_verdicts
from nblib.measure.languages import language_name
from nblib.measure.metrics import summarise
from nblib.measure.outcomes import outcome_shares
from nblib.measure.verdicts import gain, no_harm
from nblib.paper import paper_table
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.confusion import outcome_bars
from nblib.show.findings import change_in_words, contrast_table, verdict_in_words
from nblib.show.page import figure, keep, say
from nblib.show.rates import rate_dots
from nblib.show.style import use_style
from nblib.show.tables import table, wide
from nblib.study import Study
from nblib.study.beside import reference_verdicts, three_runs, three_runs_caption
from nblib.study.examples import side_by_side
from nblib.study.provenance import public_name

params = Params.from_notebook(globals())
study = Study(params)
name = public_name(params.model)
use_style()

# %% [markdown]
# ## Does the edit match tuning?
#
# Three models answer the same test prompts: the original, the original under each language's
# comparative edit, and the counterpart.

# %%
methods = ["original", "comparative", "counterpart"]
replies = study.compare(methods)

edited = study.edited_languages()  # a language with no confused sample has no edit to test
tested = replies[replies.language.isin(edited)]

# %% tags=["hide-input"]
shares = outcome_shares(replies, ["method", "language"])
keep("tuning_outcomes", shares)
figure(
    outcome_bars(shares, rows="method", panels="language"),
    caption=f"What became of the test replies of {name}: untouched, under the comparative edit, "
    "and after multilingual tuning.",
    alt="Stacked bars of clean, echoing, looping and confused replies for the original, the edited "
    "model and the counterpart, with a panel for each language.",
)

# %% [markdown]
# A remedy should shrink the confused part of the bar, and give what it takes to the clean part.
# Whatever goes to echoes and loops is in the right language, and of no use to anyone. (A loop in
# the wrong language counts as confused.)
#
# "As good as" is a claim of no harm, like {ref}`those of the last chapter <ch-robustness>`, with
# the counterpart as the baseline. It holds if the interval shows the edit to be at most five points
# behind.

# %%
against_tuning = partial(contrasts, methods="comparative", baseline="counterpart")
matches = {
    "LPR": against_tuning(tested, "passed", rule=no_harm),
    "Clean": against_tuning(tested, "clean", rule=no_harm),
}

# %% tags=["hide-input"]
match_rows = pd.concat(matches, names=["measure"]).reset_index("measure")
keep("tuning_match", match_rows)
contrast_table(
    match_rows,
    f"Line pass rate and clean replies (%): {name} under the edit, against its counterpart.",
    claim="Matches?",
    sides=("Counterpart", "Edited"),
)

# %% tags=["remove-cell"]
edits = paper_table("table3").query("method == 'comparative'")
tuning = paper_table("table2").query("method == 'counterpart' and language != 'en'")
gaps = tuning.set_index("language").acc - edits.set_index("language").acc
unedited = [language_name(code) for code in study.targets if code not in edited]
say(
    match_lpr=verdict_in_words(overall(matches["LPR"]).verdict),
    match_clean=verdict_in_words(overall(matches["Clean"]).verdict),
    unedited=f"There is no edit to test in {', '.join(unedited)}, where no selection prompt was "
    "confused."
    if unedited
    else "",
    paper_edit=f"{edits.acc.mean():.1f}",
    paper_tuned=f"{tuning.acc.mean():.1f}",
    paper_close=[language_name(code) for code in gaps.index[gaps <= 5]],
    paper_near=int((gaps <= 15).sum()),
    origin="was tuned for this run, for one pass over the answers to the selection prompts. That "
    "is a far smaller and tidier diet than a published model's"
    if params.counterpart == "tuned"
    else f"is {public_name(params.counterpart)}",
)

# %% [markdown]
# The claim that the edit matches tuning {eval}`say.match_lpr` for LPR, and
# {eval}`say.match_clean` for clean replies. {eval}`say.unedited`
#
# The same margin is strict on the paper too. Over its 14 languages, the edited Llama-3-8B reaches a
# line accuracy of {eval}`say.paper_edit`%, and the tuned one {eval}`say.paper_tuned`%. The edit
# comes within five points in {eval}`say.paper_close`, and within fifteen in
# {eval}`say.paper_near` languages.

# %% tags=["hide-input"]
scores = summarise(replies, ["method", "language"]).assign(model="this run")
in_paper = pd.concat([paper_table("table3").query("method == 'original'"), edits, tuning])
printed = in_paper[in_paper.language.isin(study.targets)].assign(model="Llama-3-8B (paper)")
beside = wide(pd.concat([scores, printed]), ["model", "method"], "language", "acc")
keep("tuning_beside_paper", beside)
table(
    beside,
    f"Line accuracy (%) of {name} in this run, with 95% intervals, and of Llama-3-8B-Instruct on "
    "LCB in the paper's Tables 2 and 3.",
)

# %% [markdown]
# ## The replies, side by side
#
# This is our version of the paper's Figure 5. The rule for choosing is fixed: the first two test
# prompts that confused the original, in each of the first two languages.

# %% tags=["hide-input"]
for view in side_by_side(study, replies, methods, each=2, limit=4):
    display(view)

# %% [markdown]
# Read them for sense as well as for language. "Clean" says that a reply is in the right language
# and that our rules found no echo or loop in it. It does not say that the reply is true, or even
# that it means anything.
#
# ## Counting artefacts
#
# In the paper's two examples, the tuned model opens one reply with a timestamp and fills the other
# with links, as if it were continuing a scraped web page. Examples show that something *can*
# happen. To learn how often, we need a rule that a program can apply to every reply.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 9.1: A rule for links (4 minutes)
# :class: important
# Say whether a reply holds a web address: one that starts with `http://`, `https://` or `www.`,
# anywhere in the text. A reply that only talks about the web has none.
# :::


# %% tags=["stub"]
def has_link(reply):
    """True if the text holds a link."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Three tests with `in` will do, or one `re.search`.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def has_link(reply):
    return bool(re.search(r"https?://|www\.", reply))


# %% tags=["check"]
check("has_link", globals())

# %% [markdown]
# Try any such rule where you know the answers, before you trust what it counts. Here is ours beside
# the library's.

# %%
made_up = [
    "Un volcán es una abertura en la corteza.",
    "Un volcán [es esto](https://example.org/volcan).",
    "2024-05-01 09:30:00 <p>Un volcán es una abertura.</p>",
]

found = artefacts(made_up)
assert list(map(has_link, made_up)) == list(found.link) == [False, True, False]
assert list(found.timestamp) == list(found.html_tag) == [False, False, True]

# %% [markdown]
# The library also looks for the chat template's own tokens and for broken characters, and it passes
# over code, where a tag or a link may be just what was asked for. The original is the control: what
# it writes too cannot be blamed on tuning.

# %%
marked = replies.join(artefacts(replies.completion))
marked["any"] = marked[list(ARTEFACTS)].any(axis="columns")
cleaner = against_tuning(
    marked[marked.language.isin(edited)], "any", rule=partial(gain, lower_is_better=True)
)

# %% tags=["hide-input"]
kinds = marked.melt("method", [*ARTEFACTS, "any"], var_name="artefact", value_name="rate")
kinds["artefact"] = kinds.artefact.str.replace("_", " ").str.replace("html", "HTML")
rates = wide(means(kinds, "rate", ["artefact", "method"], scale=100), "artefact", "method", "rate")
keep("tuning_artefacts", rates)
table(
    rates,
    f"Test replies (%) with each kind of artefact, for {name} and its counterpart, with 95% "
    "intervals.",
)

# %% tags=["remove-cell"]
say(
    artefact_change=change_in_words(overall(cleaner)),
    artefact_verdict=verdict_in_words(overall(cleaner).verdict),
)

# %% [markdown]
# For any artefact, the edit against the counterpart gives {eval}`say.artefact_change`. The claim
# that the edit has fewer {eval}`say.artefact_verdict`.
#
# Such debris comes from the training data, so this is a result about one counterpart, and not about
# tuning in general. Ours {eval}`say.origin`. The prompt format matters too: without its chat
# template, as in the paper's code, a model is more apt to treat a question as the top of a web
# page.
#
# ## Does the reply keep to the subject?
#
# A multilingual sentence encoder {cite:p}`reimers2020making` maps a text to a vector $e$, so that
# texts of like meaning lie close together whatever their language. We call the cosine between a
# prompt $x$ and its reply $y$ the reply's *relevance*:
#
# $$
# \mathrm{relevance}(x, y) = \frac{e(x) \cdot e(y)}{\lVert e(x) \rVert \, \lVert e(y) \rVert}
# $$ (tuning-relevance)
#
# Being blind to language, it asks what our other measures cannot. But the reply most like a prompt
# is the prompt itself, so an echo would get full marks. Echoes and empty replies therefore get no
# score.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 9.2: What does no relevance look like? (7 minutes)
# :class: important
# Is a cosine of 0.4 good? Nobody can say without a floor. Design one: give each reply a prompt that
# it does *not* answer, in such a way that the subject is all that has changed. Any fair pairing
# will do, and the plot below uses yours.
# :::


# %% tags=["stub"]
def mismatched(prompts, languages):
    """A list with the wrong prompt for each reply, taken from prompts.

    Reply i answers prompts[i], whose language is languages[i]. Every language has at least two.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Two things would spoil it: a reply that keeps its own prompt by chance, and a prompt in another
# language. Within each language, move every prompt along by one place.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def mismatched(prompts, languages):
    asked = pd.DataFrame({"prompt": prompts, "language": languages})
    return list(asked.groupby("language").prompt.transform(lambda own: np.roll(own, -1)))


# %% tags=["check"]
check("mismatched", globals())

# %% [markdown]
# For the control, we pair the original's replies with the wrong prompts in this way.

# %%
scored = study.relevance(replies)

shuffled = replies[(replies.method == "original") & ~replies.echo].assign(method="control")
shuffled["prompt"] = mismatched(list(shuffled.prompt), list(shuffled.language))
control = study.relevance(shuffled)

closer = against_tuning(scored[scored.language.isin(edited)], "relevance", scale=1)

# %% tags=["hide-input"]
relevant = means(pd.concat([scored, control]), "relevance")
keep("tuning_relevance", relevant)
figure(
    rate_dots(relevant, "relevance", label="Relevance (cosine)", limits=None),
    caption=f"Mean relevance of the replies of {name} that are not echoes, by "
    f"{public_name(params.relevance_model)}, with 95% intervals. The control pairs replies with "
    "the wrong prompts.",
    alt="Dot plot of mean relevance for the original, the edited model, the counterpart and the "
    "shuffled control, with a panel for each language.",
)

# %% tags=["remove-cell"]
counts = relevant.groupby("method").n.sum()
say(
    scored=[f"{counts[method]} ({method})" for method in methods],
    total=len(replies) // len(methods),
    relevance_change=change_in_words(overall(closer), ""),
    relevance_verdict=verdict_in_words(overall(closer).verdict),
)

# %% [markdown]
# A method whose dot is near the control's has lost the subject. One that is near the original's has
# kept it. The dots rest on different replies: of {eval}`say.total` each, {eval}`say.scored` have
# a score. On the prompts where both remedies have one, the edit against the counterpart gives
# {eval}`say.relevance_change`. The claim that the edit keeps closer to the subject
# {eval}`say.relevance_verdict`.
#
# Relevance is a floor, and no measure of quality. A reply that reuses the question's words and adds
# nonsense scores well, and a terse right answer may not.
#
# ## Asking a judge
#
# Whether one reply is *better* takes a reader, and a strong language model can stand in for one.
# Such judges tend to favour a position, often the first {cite:p}`zheng2023judging`. So each pair is
# shown in both orders, and a reply wins only if it is preferred both times. A verdict that flips
# with the order is counted apart, and so is one that cannot be read.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 9.3: Two verdicts, one winner (4 minutes)
# :class: important
# The judge answers `"A"`, `"B"` or `"tie"`. In the *forward* request, our first reply is shown as A
# and our second as B. In the *backward* request they change places. Return `"first"`, `"second"` or
# `"tie"` if the two verdicts say the same about the replies, and `"order-dependent"` if they do
# not.
# :::


# %% tags=["stub"]
def winner(forward, backward):
    """ "first", "second", "tie" or "order-dependent"."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Translate each letter into the reply that it stands for in that request. Then compare.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def winner(forward, backward):
    says = {"A": "first", "B": "second", "tie": "tie"}[forward]
    says_again = {"A": "second", "B": "first", "tie": "tie"}[backward]
    return says if says == says_again else "order-dependent"


# %% tags=["check"]
check("winner", globals())

# %% [markdown]
# A judge that always picks the same position now gives nobody a win. The library applies this rule
# to a real judge, if the parameters name one.

# %%
assert {winner(letter, letter) for letter in "AB"}.isdisjoint({"first", "second"})

if params.judge:
    verdicts = study.judge(
        first=tested[tested.method == "counterpart"],
        second=tested[tested.method == "comparative"],
    )
    tally = summarise_verdicts(verdicts)

# %% tags=["hide-input"]
if params.judge:
    wording = {
        "first": "the counterpart wins",
        "second": "the edit wins",
        "failed": "the request failed",
        "second, of decided": "the edit wins, of the pairs that either won",
    }
    shown = tally.rename(columns={"low": "share_low", "high": "share_high"})
    shown["outcome"] = shown.outcome.replace(wording)
    keep("tuning_judge", shown)
    display(
        table(
            shown,
            f"How {public_name(params.judge)} judged the pairs, with 95% intervals.",
            headers={"count": "Pairs", "n": "Out of", "share": "Share (%)"},
        )
    )

# %% tags=["remove-cell"]
judged = (
    "This run has no judge, so nothing was sent anywhere. To add one, set the parameter judge to "
    "NAME@URL, for any OpenAI-compatible endpoint. It gets the test prompts and both replies."
)
if params.judge:
    decided = tally.iloc[-1]
    leaning = "the edit" if decided.low > 50 else "the counterpart" if decided.high < 50 else ""
    judged = (
        f"The judge chose the same reply in both orders for {decided.n} of {len(verdicts)} pairs. "
        + (f"It prefers {leaning}. " if leaning else "That shows no clear preference. ")
        + "Many flipped or unreadable verdicts would mean that the judge is not up to the task."
    )
say(judged=judged)

# %% [markdown]
# {eval}`say.judged`
#
# ## The reference run
#
# In {ref}`the reference run <reference-run>`, the counterpart is tuned on LCB's selection prompts,
# with the published replies of a large model as its answers.

# %% tags=["hide-input"]
runs = three_runs(
    summarise(replies, ["method"]),
    reference_table("methods_average").query("method in @methods"),
    in_paper.groupby("method", as_index=False).acc.mean(),
)
display(
    table(
        wide(runs, "method", "run", "acc"),
        three_runs_caption("Average line accuracy (%), with 95% intervals.", name),
    )
)
reference_verdicts("matches_tuning", "artefacts", "relevance")

# %% [markdown]
# That counterpart has seen some of the test prompts in translation, which may flatter it.
#
# ## What to take away
#
# - The claim that the edit matches tuning {eval}`say.match_lpr` in this run, by LPR.
# - Two examples cannot carry a claim about quality. Counted over every reply, the claim of fewer
#   artefacts {eval}`say.artefact_verdict`, and that of greater relevance
#   {eval}`say.relevance_verdict`.
# - The two remedies are not independent. The comparative edit is *chosen with* the counterpart, so
#   someone had to tune a model first. It also takes one edit for each language, and so has to know
#   the language of each request.
#
# An edit does have real attractions: it is tiny, it can be read, and it can be undone. To be of use
# to someone who has no counterpart, it has to be found in another way:
# {ref}`the next chapter <ch-better-edit>` finds one.
