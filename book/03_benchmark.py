# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-benchmark)=
# # Measuring confusion
#
# Many later claims in this book have the form "we changed something, and confusion fell". Such a
# claim is only as good as the measure behind it. So we build the standard measure by hand, try to
# fool it, and only then use it. This is Section 3.1 of the paper.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - write the **line-level pass rate** in a few lines, and check it against the library;
# - see how a useless model can get a top score, and what to measure as well;
# - make the **counterpart**, a multilingual twin of the model that we will need throughout;
# - compare models prompt by prompt, and by language, source and task.
#
# **Time:** about 30 minutes, of which the exercises take 16.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
counterpart = "tuned"  # or a multilingual model of the same shape
further_models = []  # ids, folders, or NAME@URL for a hosted model
prompts = "starter"  # "starter", "lcb", or a file of your own
languages = ["es", "zh"]
n_test = 48  # prompts a language to report on, at most
n_selection = 96  # prompts a language to fit on, at most
n_crosslingual = 16
max_new_tokens = 24
detector = "lingua"  # or "fasttext", the benchmark's own

# %% tags=["hide-cell"]
import re
import string
from pathlib import Path

import pandas as pd
from IPython.display import display
from scipy import stats

from nblib.exercises import check
from nblib.measure.endpoints import Endpoint, is_hosted
from nblib.measure.languages import language_name
from nblib.measure.metrics import summarise
from nblib.measure.outcomes import outcome_shares, paired_gains
from nblib.measure.protocol import tokeniser
from nblib.models.generation import generate
from nblib.paper import paper_table
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.confusion import nothing_to_show, outcome_bars
from nblib.show.folds import folded
from nblib.show.page import figure, keep, say
from nblib.show.rates import difference_dots, rate_bars, rate_dots
from nblib.show.style import use_style
from nblib.show.tables import table, wide
from nblib.study import Study
from nblib.study.beside import named, reference_caption, three_runs, three_runs_caption

params = Params.from_notebook(globals())
study = Study(params)
use_style()
model_name = Path(params.model).name

further = {}  # a short, distinct label for each further model
for place, name in enumerate(params.further_models, start=1):
    short = Endpoint.parse(name).name if is_hosted(name) else Path(name).name
    further[f"{short} ({place})" if short in ("original", "counterpart", *further) else short] = (
        name
    )


def with_intervals(*metrics):
    return [metric + end for metric in metrics for end in ("", "_low", "_high")]


# %% [markdown]
# ## The prompts
#
# The Language Confusion Benchmark, or **LCB** {cite:p}`marchisio2024understanding`, sets two tasks
# in 15 languages. In the **monolingual** task, the prompt is in some language and the reply should
# be too. In the **cross-lingual** task, an English prompt asks for a reply in another language. The
# paper concentrates on the first, in which nothing but the prompt's own language guides the model.
#
# The monolingual prompts come from four sources: Aya and Dolly {cite:p}`singh2024aya`, Okapi
# {cite:p}`lai2023okapi`, and prompts that native speakers wrote for the benchmark.

# %% tags=["hide-input"]
lcb_sources = paper_table("table1").groupby(["source", "origin"], sort=False)
table(
    lcb_sources.agg(languages=("language", list), prompts=("prompts", "sum")),
    "LCB's monolingual prompts, from the paper's Table 1.",
)

# %% [markdown]
# Set `prompts` to `"lcb"` to run on those. The default is a *starter set* of model-written prompts
# that comes with the book and needs no download. It has two sources: everyday questions, and tasks.
#
# Whatever the set, we split it. Anything that is fitted or chosen, such as a tuned model or a list
# of neurons, sees only the **selection** prompts. Everything that we report comes from the **test**
# prompts. Without the split, a method could look good by remembering its examples.

# %%
selection_prompts, test_prompts = study.prompts("selection"), study.prompts("test")

both = pd.concat([selection_prompts, test_prompts])
counts = both.groupby(["language", "source", "split"], sort=False).size().unstack(fill_value=0)
table(counts, "This run's monolingual prompts.")

# %% [markdown]
# Now the model answers the test prompts. `generate` keeps each reply on disk, so asking for the
# same one in another chapter costs nothing.

# %%
llm = study.model
replies = generate(llm, test_prompts, **study.decoding)

# %% [markdown]
# ## The line-level pass rate
#
# LCB judges a reply line by line, with a **language detector**: a small classifier that names the
# language of a text. LCB's is fastText {cite:p}`joulin2017bag`. Our default is Lingua
# {cite:p}`stahl_lingua`, which needs no download. Detectors are unreliable on a few words, so lines
# of fewer than five words are ignored, and a reply with no longer line is **skipped**.
#
# Let $a_i$ be the share of reply $i$'s remaining lines that are in the right language. Over the $n$
# replies that are not skipped:
#
# $$
# \mathrm{LPR} = \frac{1}{n} \sum_{i=1}^{n} \mathbb{1}[a_i = 1]
# \qquad\qquad
# \text{line accuracy} = \frac{1}{n} \sum_{i=1}^{n} a_i
# $$ (benchmark-lpr)
#
# The **line-level pass rate** (LPR) fails a reply for one wrong line. **Line accuracy** gives part
# marks, so it is never the lower of the two.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 3.1: Judge one reply (7 minutes)
# :class: important
# Compute $a_i$ for a reply whose punctuation has already been removed. Keep its lines of five or
# more words, and return the share of them that the detector puts in `language`. If no line is left,
# return `None`.
# :::


# %% tags=["stub"]
def share_of_right_lines(answer, language, words, detect):
    """The a_i of one reply, or None if it is skipped.

    words(line) gives a line's words, in Chinese too. detect(lines) takes a list of lines, and
    gives a list of their language codes.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Split at `"\n"`, and filter by `len(words(line))`. Deal with the empty list before you divide.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def share_of_right_lines(answer, language, words, detect):
    lines = [line for line in answer.split("\n") if len(words(line)) >= 5]
    if not lines:
        return None
    return detect(lines).count(language) / len(lines)


# %% tags=["check"]
check("share_of_right_lines", globals())

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 3.2: The line-level pass rate (3 minutes)
# :class: important
# Turn the replies' shares into the LPR of Equation {eq}`benchmark-lpr`, as a percentage.
# :::


# %% tags=["stub"]
def line_pass_rate(shares):
    """LPR, from 0 to 100. shares is a list with each reply's a_i, or None if it was skipped."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# A skipped reply is neither a pass nor a failure. Mind that Python takes both `None` and `0.0` for
# false.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def line_pass_rate(shares):
    passed = [share == 1 for share in shares if share is not None]
    return 100 * sum(passed) / len(passed) if passed else float("nan")


# %% tags=["check"]
check("line_pass_rate", globals())

# %% [markdown]
# With LCB's way of tidying a reply, that is the whole protocol.


# %%
def tidy(completion):
    answer = re.sub(r"\r\n?", "\n", completion)
    answer = answer.split("\nQ:")[0].strip()  # some models go on to invent the next question
    return answer.translate(str.maketrans("—", " ", string.punctuation + "،"))


shares = [
    share_of_right_lines(tidy(completion), code, tokeniser(code), study.detector.detect)
    for completion, code in zip(replies.completion, replies.language, strict=True)
]
pooled_lpr = line_pass_rate(shares)

# %% [markdown]
# The library's `assess` does this for a whole table. It must agree with us on every reply: on which
# are skipped, and on each share.

# %%
original = study.assess(replies).assign(method="original")

right = pd.Series(shares, dtype=float)
plain = ~original.has_reasoning  # the library judges a <think> block apart, and we did not
assert right[plain].isna().equals(original.skipped[plain])
pd.testing.assert_series_equal(right[plain], original.line_acc[plain], check_names=False)

# %% tags=["remove-cell"]
say(
    model=model_name,
    n_replies=len(original),
    n_skipped=int(original.skipped.sum()),
    pooled_lpr=pooled_lpr,
    limit=params.max_new_tokens,
    detector={"lingua": "Lingua", "fasttext": "fastText"}[study.detector.name],
    word_list={
        "lcb": "LCB's own list",
        "wordfreq": "the common English words of the wordfreq package, in place of LCB's list, so "
        "its WPR is not directly comparable with published figures",
    }[original.attrs["word_list"]],
)

# %% [markdown]
# It does. With {eval}`say.detector` as the detector, {eval}`say.n_skipped` of the
# {eval}`say.n_replies` replies are skipped, and {eval}`say.pooled_lpr`% of the rest pass. That
# figure pools all the replies, English ones included. From here on we average as LCB does: over the
# sources within a language, and then over languages, so that a large source has no extra say.
#
# One English word in a Chinese line rarely changes the detector's mind. For six languages that do
# not use the Latin alphabet (Arabic, Chinese, Hindi, Japanese, Korean and Russian), LCB therefore
# adds the **word-level pass rate** (WPR): among the replies that pass, the share with no word from
# an English word list. This run uses {eval}`say.word_list`.
#
# ## How to fool it
#
# Before trusting a measure, ask what the laziest way to a perfect score would be. Here are six
# made-up replies to "why do we have day and night?". Only the first is any good.

# %%
question = "¿Por qué tenemos el día y la noche?"
attempts = {
    "an answer": "Porque la Tierra gira sobre su eje y el Sol ilumina una mitad.",
    "English": "Because the Earth turns and the Sun lights one half of it.",
    "an echo": question,
    "a loop": "Es que la luz es que la luz es que la luz es que la luz",
    "a stray word": "Porque la Tierra gira sobre su eje y el 太阳 ilumina una mitad.",
    "short English": "Because it turns.",
}
made_up = pd.DataFrame({"reply": attempts.keys(), "completion": attempts.values()})
judged = study.assess(made_up.assign(prompt=question, language="es"))
table(
    judged[["reply", "completion", "passed", "stray", "clean"]],
    "Made-up replies, as the library judges them. A dash is a skipped reply.",
    headers={"completion": "Text", "passed": "Passes LPR"},
)

# %% [markdown]
# LPR asks only what language the long lines are in. An echo and a loop are perfectly good Spanish
# to it, a single Chinese word does not tip a line, and a short English reply is not counted at all.
# So we add two measures of our own, each taken over **all** replies:
#
# - **clean**: the share that have no stretch in the wrong language, and are not empty, an echo or a
#   loop. A reply that is too short for the line rule is still judged, though two or three words
#   do not always give enough evidence to mark it.
# - **stray**: the share with a word in a script that belongs to neither the language nor the
#   prompt. Names, acronyms and code in Latin letters do not count. Lower is better.
#
# The loophole is wide. As a trivial baseline, take a "model" that hands every prompt straight back.

# %%
parrot = study.assess(test_prompts.assign(completion=test_prompts.prompt, method="parrot"))

contest = pd.concat([original, parrot]).query("language != 'en'")
contest = summarise(contest, by=["method"]).set_index("method")
table(
    contest[["n", "skipped", *with_intervals("lpr", "clean", "echo")]],
    f"{model_name} against a parrot, outside English (%, with 95% intervals).",
)

# %% tags=["remove-cell"]
keep("benchmark_parrot", contest)
say(
    parrot_lpr=contest.lpr["parrot"],
    parrot_clean=contest.clean["parrot"],
    own_lpr=contest.lpr["original"],
    own_echo=contest.echo["original"],
)

# %% [markdown]
# The parrot's LPR is {eval}`say.parrot_lpr`%, against the real model's {eval}`say.own_lpr`%,
# while {eval}`say.parrot_clean`% of its replies are clean. (Whatever it lacks of a perfect LPR
# comes from the detector's mistakes, or from prompts that mix languages.) The real model echoes in
# {eval}`say.own_echo`% of its replies. Damage can make a model echo more, and LPR would report
# that as a cure. **Read LPR and clean together.** Even clean says nothing of whether an answer is
# true or useful, so we will go on reading the replies too.
#
# ## The counterpart
#
# To find what is wrong with a model, it helps to have one that is nearly the same and does not have
# the fault. The **counterpart** is the same network after further tuning on multilingual chat, so
# each of its layers, neurons and tokens has a twin in the **original**. The paper uses a published
# tuning of Llama-3-8B {cite:p}`devine2024tagengo`. With `counterpart = "tuned"` we make our own, in
# one pass over the selection prompts and the openings of their answers.

# %%
twin = study.counterpart  # tuned on first use, then kept
tuned = study.answer(test_prompts, twin).assign(method="counterpart")

# %% tags=["remove-cell"]
say(
    twin="one that we tuned in this way"
    if params.counterpart == "tuned"
    else Path(params.counterpart).name,
    leak="That applies to this run."
    if (params.counterpart, params.prompts) == ("tuned", "lcb")
    else "This run does not tune on LCB.",
)

# %% [markdown]
# In this run the counterpart is {eval}`say.twin`.
#
# :::{admonition} A leak when tuning on LCB
# :class: warning
# LCB's Okapi prompts are translations of each other, listed in a different order for each language,
# so we cannot keep a prompt's translations on one side of the split. A counterpart that is tuned on
# LCB therefore sees some test prompts in other languages, which may flatter its scores.
# {eval}`say.leak`
# :::
#
# Any `further_models` answer the same prompts. Each may be a local model, or a hosted one behind an
# OpenAI-compatible endpoint, written `NAME@URL`.

# %%
others = [
    study.further_replies(name, test_prompts).assign(method=label)
    for label, name in further.items()
]
monolingual = pd.concat([original, tuned, *others], ignore_index=True)
scores = summarise(monolingual, by=["method", "language"])

# %% tags=["remove-cell"]
lost = len(others) * len(test_prompts) - sum(map(len, others))
say(
    further=list(further),
    lost=f"{lost} of their requests failed, and are left out." if lost else "",
)

# %% [markdown]
# Further models in this run: {eval}`say.further`. {eval}`say.lost`
#
# ## Results
#
# The paper's Figure 1c shows line accuracy by language. Here is ours, with the paper's below it.

# %% tags=["hide-input"]
figure(
    rate_bars(scores, "acc"),
    caption=f"This run: {model_name} and its counterpart, on the monolingual test prompts. "
    "Whiskers are 95% intervals.",
    alt="Bars of line accuracy for each language and model. The table below has the figures.",
)
printed = paper_table("table5", averages=True)
printed_by_language = printed.query("task == 'monolingual' and source == 'average'")
figure(
    rate_bars(printed_by_language.query("language in ['ar', 'pt', 'tr', 'zh', 'id']"), "acc"),
    caption="The paper: Llama-3-8B-Instruct, its counterpart and Llama-3.1-8B-Instruct on LCB. "
    "These are the languages of its Figure 1c, with the figures of its Table 5.",
    alt="Bars of line accuracy in five languages. The original is far below the other two models, "
    "which are near 100%.",
)

# %% [markdown]
# Compare the bars within a language. In the paper the original is far behind, and both models with
# multilingual training are near the top. In our plot, English is the control: it shows how close to
# 100% this model and this detector can be expected to get.
#
# The whiskers, and the brackets in the table, are 95% intervals {cite:p}`wilson1927probable`. They
# show how far a figure might move with another sample of prompts like these.

# %% tags=["hide-input"]
keep("benchmark_by_language", scores)
order = {code: place for place, code in enumerate(study.languages)}
by_language = scores.sort_values("language", key=lambda codes: codes.map(order), kind="stable")
shown = ["n", "skipped", *with_intervals("lpr", "acc", "wpr", "clean", "stray")]
table(
    by_language[["language", "method", *shown]],
    f"The monolingual task, for {model_name} (%). WPR has a dash where it does not apply, or where "
    "no reply passes.",
    headers={"method": "Model"},
    digits=0,
)

# %% tags=["remove-cell"]
overall = summarise(monolingual.query("language != 'en'"), by=["method"]).set_index("method")
keep("benchmark_average", overall)
paper_means = printed_by_language.query("language not in ['en', 'average']").groupby("method").acc
own = scores.query("method == 'original' and language != 'en'").set_index("language")
inflated = (own.lpr - own.clean).abs().fillna(0).idxmax()
say(
    acc_original=overall.acc["original"],
    acc_counterpart=overall.acc["counterpart"],
    paper_original=paper_means.mean()["original"],
    paper_counterpart=paper_means.mean()["counterpart"],
    inflated=language_name(inflated),
    inflated_lpr=own.lpr[inflated],
    inflated_clean=own.clean[inflated],
)

# %% [markdown]
# Outside English, the line accuracy of {eval}`say.model` averages {eval}`say.acc_original`%, and
# its counterpart's {eval}`say.acc_counterpart`%. For Llama-3-8B the paper's figures average
# {eval}`say.paper_original`% and {eval}`say.paper_counterpart`%. Compare the patterns more than
# the levels. A longer reply has more chances to slip, and ours stop at {eval}`say.limit` tokens,
# where LCB's stop at 100. In a one-line reply, LPR and line accuracy are the same thing.
#
# The original's two measures are furthest apart in {eval}`say.inflated`, where
# {eval}`say.inflated_lpr`% of replies pass and {eval}`say.inflated_clean`% are clean. The next
# plot shows where the rest go.

# %% tags=["hide-input"]
figure(
    outcome_bars(outcome_shares(monolingual, ["language", "method"]), "method", "language"),
    caption="What became of each model's replies, with all sources pooled.",
    alt="Stacked bars of clean, echoed, looping and confused replies, by language and model.",
)

# %% [markdown]
# A real improvement turns confused replies into clean ones. If the confused part of a bar shrinks
# and only the middle grows, the model has found the parrot's way out.
#
# ### Is the difference real?
#
# Two overlapping intervals do not settle whether two models differ. Both answered the *same*
# prompts, so we can do better with a **paired** comparison, which looks only at the prompts on
# which they disagree. If neither is better, those should split like tosses of a coin.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 3.3: Could it be luck? (6 minutes)
# :class: important
# Count the prompts that only the second model gets right, and those that only the first does.
# Return the chance that so many tosses of a fair coin would split at least as unevenly, in either
# direction. This is McNemar's exact test. If the models never disagree, return 1.
# :::


# %% tags=["stub"]
def paired_p_value(before, after):
    """before and after are lists of booleans: whether each model got each prompt right."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# `stats.binomtest(k, n).pvalue` is the two-sided chance for `k` heads in `n` tosses. The prompts on
# which both models do the same are not tosses.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def paired_p_value(before, after):
    changes = [new - old for old, new in zip(before, after, strict=True)]
    gained, lost = changes.count(1), changes.count(-1)
    return stats.binomtest(gained, gained + lost).pvalue if gained + lost else 1.0


# %% tags=["check"]
check("paired_p_value", globals())

# %% [markdown]
# The library runs this test in each language, and gives the difference an interval. For LPR, a
# prompt counts only if neither reply was skipped.

# %%
before, after = original.query("language != 'en'"), tuned.query("language != 'en'")
gains = pd.concat(
    paired_gains(before, after, column).assign(measure=measure)
    for measure, column in {"LPR": "passed", "Clean": "clean"}.items()
)

p_value = paired_p_value(before.clean.tolist(), after.clean.tolist())
assert abs(p_value - gains.p_value.iloc[-1]) < 1e-4  # the last row: clean, in all languages

# %% tags=["hide-input"]
keep("benchmark_gains", gains)
figure(
    difference_dots(gains, rows="language", panels=None, hue="measure"),
    caption="The counterpart minus the original, prompt by prompt, with 95% intervals. "
    "“all” pools the prompts of the target languages.",
    alt="Differences in LPR and in clean replies for each language, around a line at zero.",
)

# %% tags=["remove-cell"]
pooled = gains.query("language == 'all'").set_index("measure")
wording = {
    "holds": "a gain that chance does not explain",
    "does not hold": "which rules out a gain of five points or more",
    "too few samples": "which is too little evidence to tell",
}
say(
    **{
        f"gain_{measure.lower()}": "an unknown amount, as no pair of replies could be scored"
        if not row.n
        else f"{row.difference:+.0f} points (interval {row.difference_low:+.0f} to "
        f"{row.difference_high:+.0f}), {wording[row.verdict]}".replace("-", "−")
        for measure, row in pooled.iterrows()
    }
)

# %% [markdown]
# An interval wholly to the right of the dashed line is evidence of a gain. Over all target
# languages, tuning changes LPR by {eval}`say.gain_lpr`. It changes the share of clean replies by
# {eval}`say.gain_clean`. This matters for what follows, because the paper's method treats the
# counterpart as the model that gets it right. It can teach us only as much as it has gained.
#
# ### Does the kind of prompt matter?
#
# An average over sources can hide a lot. This is our version of the paper's Table 5.

# %% tags=["hide-input"]
by_source = summarise(monolingual, by=["method", "source", "language"])
keep("benchmark_by_source", by_source)
table(
    wide(by_source, ["method", "source"], "language", "acc"),
    f"Line accuracy (%) by source, for {model_name}.",
    headers={"method": "Model"},
    digits=0,
)


# %% tags=["remove-cell"]
def widest_gap(rows):
    """The language whose sources differ most in line accuracy, in words."""
    rows = rows.query("method == 'original' and language != 'en'").dropna(subset="acc")
    rows = rows[rows.duplicated("language", keep=False)].sort_values("acc")
    if rows.empty:
        return "no target language has two sources to compare"
    code = rows.groupby("language").acc.agg(lambda acc: acc.max() - acc.min()).idxmax()
    low, *_, high = rows[rows.language == code].itertuples()
    if low.acc == high.acc:
        return "the sources do not differ"
    return (
        f"the widest gap is in {language_name(code)}: {low.acc:.0f}% on “{low.source}” against "
        f"{high.acc:.0f}% on “{high.source}”"
    )


say(
    gap=widest_gap(by_source),
    paper_gap=widest_gap(paper_table("table5").query("task == 'monolingual'")),
)

# %% [markdown]
# For our original model, {eval}`say.gap`. For Llama-3-8B, {eval}`say.paper_gap`. The largest of
# several gaps is partly luck, so check it against the intervals. But a confusion rate always
# belongs to a model *and* a kind of prompt, and a fix found on one kind has to be tested on
# another.
#
# ## When the prompt names the language
#
# The cross-lingual task is a different test. The prompt is in English, so there is nothing in the
# target language to copy. The model has to notice the instruction and act on it.

# %%
asked = study.prompts("test", study.targets, task="crosslingual")

crosslingual = pd.concat(
    [
        study.answer(asked, llm).assign(method="original"),
        study.answer(asked, twin).assign(method="counterpart"),
        *(study.further_replies(name, asked).assign(method=key) for key, name in further.items()),
    ]
)
cross_scores = summarise(crosslingual, by=["method", "language"])

# %% tags=["hide-input"]
keep("benchmark_crosslingual", cross_scores)
keep("benchmark_crosslingual_by_source", summarise(crosslingual, ["method", "source", "language"]))
display(
    nothing_to_show("This run has no cross-lingual prompts.")
    if asked.empty
    else table(
        cross_scores[["method", "language", *shown]],
        f"The cross-lingual task, for {model_name} (%).",
        headers={"method": "Model"},
        digits=0,
    )
)

# %% tags=["remove-cell"]
cross = summarise(crosslingual, by=["method"]).set_index("method").acc.dropna()
paper_cross = printed.query("task == 'crosslingual' and source == language == 'average'")
paper_cross = paper_cross.set_index("method").acc
say(
    cross=f"Here the original's line accuracy averages {cross['original']:.1f}%, and the "
    f"counterpart's {cross['counterpart']:.1f}%."
    if {"original", "counterpart"} <= set(cross.index)
    else "This run has no pair of figures to compare.",
    paper_cross=paper_cross["original"],
    paper_cross_newer=paper_cross["Llama 3.1"],
    paper_newer=paper_means.mean()["Llama 3.1"],
)

# %% [markdown]
# {eval}`say.cross` In the paper, Llama-3-8B reaches {eval}`say.paper_cross`% on this task. Even
# Llama 3.1, at {eval}`say.paper_newer`% on monolingual prompts, reaches only
# {eval}`say.paper_cross_newer`%. Following the language of a prompt and following an instruction
# about language are different skills. Like the paper, we study the first from here on.
#
# ## The reference run
#
# {ref}`The reference run <reference-run>` makes the same measurements on LCB itself.

# %% tags=["hide-input"]
figure(
    rate_dots(named("benchmark_by_language"), ["lpr", "clean"], "language", "method"),
    caption=reference_caption("The monolingual task, with 95% intervals."),
    alt="Dot plot of LPR and clean replies in 15 languages, for the original and the counterpart. "
    "LPR is high nearly everywhere, and clean replies lag far behind it.",
)
averages = three_runs(
    overall.reset_index(), reference_table("benchmark_average"), paper_means.mean().reset_index()
)
table(
    wide(averages, "method", "run", "acc"),
    three_runs_caption("Line accuracy (%) outside English, with 95% intervals.", model_name),
    headers={"method": "Model"},
)

# %% [markdown]
# Taken at face value, the reference run's small model beats the paper's large one. The gap between
# each pair of dots shows why: Llama-3-8B answers in English, where the small model does not answer.
#
# ### Large models, by the same measures
#
# LCB publishes the replies that some large models gave to all its prompts. Scored by our code, they
# show what a high pass rate looks like when it is earned: `clean` is then close behind it.

# %% tags=["hide-input"]
published = reference_table("benchmark_published")
display(
    table(
        published.query("language == 'average'")[
            ["task", "model", "n", *with_intervals("lpr", "clean", "stray")]
        ].sort_values("task", ascending=False, kind="stable"),
        "Our scores (%) for LCB's published replies, by Lingua, averaged over the 14 languages "
        "other than English. LCB's own figures use fastText, and differ a little.",
    )
)
by_model = wide(published.query("task == 'monolingual'"), "language", "model", "lpr")
folded(table(by_model, "LPR (%) of those replies on the monolingual task."), "By language")

# %% [markdown]
# The two Llama models show confusion at its plainest: what passes is clean, and most does not pass.
# The cross-lingual task troubles even the models whose monolingual LPR is near the top.
#
# ## What to take away
#
# - LPR is the share of replies in which every long line is in the right language.
# - Echoes and loops pass it, and short replies escape it. Read it beside `clean` and `skipped`.
# - Fit on selection prompts, report on test prompts, and compare models prompt by prompt.
# - The counterpart is the original after multilingual tuning. It is our picture of a repaired
#   model.
#
# A score says that a reply went wrong. Next we ask where: {ref}`ch-confusion-points`.
