# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Language Confusion
#
# Ask a chat model a question in Spanish, and it may answer in English. This book measures that
# failure, follows it to the token, the layers and the neurons where it happens, and tests ways to
# mend it. On the way it teaches the tools of mechanistic interpretability, on a problem where you
# can see for yourself whether they worked.
#
# It reruns a paper, *Mechanistic Understanding and Mitigation of Language Confusion in
# English-Centric Large Language Models* {cite:p}`nie2025mechanistic`, with held-out prompts and
# controls. Every chapter is a notebook, and the default model runs on a laptop.

# %% tags=["parameters", "remove-cell"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"

# %% tags=["remove-cell"]
import pandas as pd

from nblib.measure.languages import language_name
from nblib.measure.metrics import summarise
from nblib.paper import paper_table
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.findings import verdict_in_words
from nblib.show.method import method_diagram
from nblib.show.page import figure, say
from nblib.show.style import use_style
from nblib.show.tables import table, wide
from nblib.study import Study, beside
from nblib.study.provenance import public_name

params = Params.from_notebook(globals())
study = Study(params)
use_style()

# %% tags=["remove-cell"]
found = pd.concat(map(reference_table, ["claims", "claims_learned"])).set_index("name")
averages = reference_table("methods_average")
rates = averages.set_index("method")
costs = reference_table("better_costs").set_index("measure").change


def headline(claim, holds, fails, question):
    """A finding's opening words, which follow its verdict."""
    wording = {"holds": holds, "does not hold": fails}
    return wording.get(found.verdict[claim], f"The run cannot tell whether {question}.")


say(
    name=beside.model_name(),
    n_test=beside.setting("n_test"),
    n_neurons=beside.setting("n_neurons"),
    weak=list(map(language_name, beside.weak_languages())),
    confusion=headline(
        "confusion",
        "The model strays from the user's language.",
        "The model keeps to these languages as well as it does to English.",
        "the model strays more than it does in English",
    ),
    replacement=headline(
        "replacement",
        "One token decides much of it.",
        "Changing one token does not undo it.",
        "one token decides it",
    ),
    late=headline(
        "late_transition",
        "Right and wrong replies part in the last layers.",
        "Right and wrong replies do not part only in the last layers.",
        "right and wrong replies part in the last layers",
    ),
    editing=headline(
        "editing",
        "The paper's neuron edit reduces confusion.",
        "The paper's neuron edit does not reduce confusion here.",
        "the paper's neuron edit helps",
    ),
    learned=headline(
        "learned_pass",
        "One learned edit helps, and needs no second model.",
        "A learned edit does not help here.",
        "a learned edit helps",
    ),
    prompted=rates.lpr["system prompt"],
    loss=costs["Loss on held-out English text"],
    control=verdict_in_words(found.verdict["editing_control"]),
    late_neurons=f"{found.after['late_neurons']:.0f}%",
    confused=f"{found.after['confusion']:.0f}%",
    confused_english=f"{found.before['confusion']:.0f}%",
    replaced=reference_table("confusion_points_beside_paper")
    .set_index("method")
    .lpr["replacement"],
    **{
        f"{method}_{metric}": rates.loc[method, metric]
        for method in ("original", "comparative", "learned", "counterpart")
        for metric in ("lpr", "clean")
    },
)

# %% [markdown]
# ## What we found
#
# These figures are for **{eval}`say.name`**, from {ref}`the reference run <reference-run>`:
# {eval}`say.n_test` held-out prompts of the Language Confusion Benchmark (LCB) in each of 14
# languages. The paper studies Llama-3-8B-Instruct, and a result on one model neither proves nor
# refutes a claim about another.

# %% tags=["remove-input"]
figure(
    beside.headline_figure(),
    caption="The pass rate (LPR) counts replies with every line in the right language. A clean "
    "reply is also no echo of the question and no loop. Lines are 95% intervals.",
    alt=f"Dot plot of seven methods. The learned edit takes the pass rate from "
    f"{rates.lpr['original']:.0f}% to {rates.lpr['learned']:.0f}%, and clean replies from "
    f"{rates.clean['original']:.0f}% to {rates.clean['learned']:.0f}%.",
)

# %% [markdown]
# - **{eval}`say.confusion`** {eval}`say.confused` of its replies have a stretch in another
#   language, against {eval}`say.confused_english` for English prompts, and its pass rate is
#   {eval}`say.original_lpr`%. ({ref}`The benchmark <ch-benchmark>`)
# - **{eval}`say.replacement`** Replacing the first wrong token makes the pass rate
#   {eval}`say.replaced`%. ({ref}`Confusion points <ch-confusion-points>`)
# - **{eval}`say.late`** Of the neurons that push the wrong token most directly,
#   {eval}`say.late_neurons` lie in the last quarter of the model. ({ref}`Layers <ch-layers>`,
#   {ref}`neurons <ch-neurons>`)
# - **{eval}`say.editing`** With {eval}`say.n_neurons` neurons switched off for each language, the
#   pass rate is {eval}`say.comparative_lpr`%. The claim that those neurons beat random ones
#   {eval}`say.control`. ({ref}`Editing <ch-editing>`)
# - **{eval}`say.learned`** Choosing as many by gradient descent, for all the languages at once,
#   gives {eval}`say.learned_lpr`%. Multilingual tuning gives {eval}`say.counterpart_lpr`%, and a
#   system prompt, if you know each request's language, {eval}`say.prompted`%. The edit costs a
#   little: the loss on English text rises by {eval}`say.loss`%.
#   ({ref}`A better edit <ch-better-edit>`, {ref}`for your own model <ch-your-model>`)
# - **The right language is not yet an answer.** Clean replies go from {eval}`say.original_clean`%
#   to {eval}`say.learned_clean`% under the learned edit. In {eval}`say.weak` this model often
#   just repeats the question, so a pass there means little.
#
# The pages of this copy of the book were computed in a run of their own, here called *this run*.

# %% tags=["remove-input"]
methods = ["original", "comparative", "learned", "counterpart"]
printed = pd.concat(
    [
        paper_table("table3").query("method in @methods"),
        paper_table("table2").query("method == 'counterpart' and language != 'en'"),
    ]
)
runs = beside.three_runs(
    summarise(study.compare(methods), ["method"]),
    averages.query("method in @methods"),
    printed.groupby("method", as_index=False).acc.mean(),
)
table(
    wide(runs, "method", "run", "acc"),
    beside.three_runs_caption(
        "Lines in the right language (%), the measure that the paper gives for its edit, which is "
        "the comparative one. The counterpart is the tuned model.",
        f"{public_name(params.model)} in {', '.join(map(language_name, study.targets))}",
    ),
)

# %% [markdown]
# {ref}`The conclusions <ch-conclusions>` give every claim of the paper its test, its interval and
# its verdict. To try the learned edit:
#
# ```python
# from nblib import generate, load_model, reference_edit
# with reference_edit().applied(load_model("HuggingFaceTB/SmolLM2-135M-Instruct")) as model:
#     print(generate(model, "¿Qué es un volcán?").completion[0])
# ```
#
# ## The method

# %% tags=["remove-input"]
figure(
    method_diagram(),
    caption="The paper's route explains a confused reply, and picks neurons from the explanation. "
    "The learned route picks them by gradient descent. Both end in an edit, which is judged on "
    "prompts that had no part in making it.",
    alt="Flow chart. A Spanish prompt is answered in English. The paper's route goes through the "
    "confusion point, a lens over the layers, neuron scores and selection. The learned route goes "
    "through a teacher, gates on the neurons and gradient descent. Both lead to an edit that "
    "switches neurons off, and then to a held-out test.",
)

# %% [markdown]
# ## Where to start
#
# ::::{grid} 1 1 3 3
# :gutter: 2
#
# :::{grid-item-card} To understand
# There is nothing to install. Begin with {ref}`the introduction <ch-introduction>`, and read on.
# {ref}`The background <ch-background>` explains the parts of a transformer that you will need.
#
# With ten minutes, read the introduction and {ref}`the conclusions <ch-conclusions>`.
# :::
#
# :::{grid-item-card} To do research
# Rerun the book, or one chapter, on another model, other languages or your own prompts:
# see [building](../docs/build.md) and [the parameters](../docs/parameters.md). Or
# [score your own model's replies](../docs/score.md).
#
# {ref}`Appendix C <ch-setup>` records the runs, and where they depart from the paper.
# :::
#
# :::{grid-item-card} To teach
# Each chapter runs alone, on a CPU, with exercises that build its central idea.
#
# One command makes students' notebooks that need no network. [The teacher's
# guide](../docs/teaching.md) has plans for 90 minutes and for half a day.
# :::
# ::::
#
# ## Run it yourself
#
# In a clone of the repository:
#
# ```sh
# make book PARAMS=smoke   # every chapter on a handful of prompts, as a first try
# make book                # the whole study, at a laptop's scale
# make lab                 # the chapters as live notebooks
# ```
#
# ## Contents
#
# ```{tableofcontents}
# ```
