# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-tables)=
# # B. Full tables
#
# The chapters show averages and differences. Here are the figures under them, by language and by
# source, in the order of Tables 5 to 8 of {cite:t}`nie2025mechanistic`. Brackets hold 95%
# intervals, and a dash means that there was nothing to score. A build also saves this run's tables
# as CSV files, in its `results` folder.
#
# Each table is followed by that of {ref}`the reference run <reference-run>` and by the paper's,
# both folded. In the paper's, *original* is Llama-3-8B-Instruct and *counterpart* is its
# multilingually tuned version, on LCB's prompts.

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
counterpart = "tuned"
further_models = []
prompts = "starter"
languages = ["es", "zh"]
n_test = 48
n_crosslingual = 16

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from IPython.display import display

from nblib.measure.contrasts import means
from nblib.measure.metrics import summarise
from nblib.paper import paper_table
from nblib.params import Params
from nblib.show.folds import folded
from nblib.show.page import keep
from nblib.show.tables import table, wide
from nblib.study import Study
from nblib.study.beside import named, reference_caption
from nblib.study.editing import EDITS
from nblib.study.provenance import public_name

params = Params.from_notebook(globals())
study = Study(params)
name = public_name(params.model)


def rates(result, replies, caption, metrics, by=("language", "source", "method")):
    """Keep every metric, and show some, with the rows of one language and source together."""
    scores = summarise(replies, by).sort_values(list(by[:-1]), kind="stable")
    columns = [metric + end for metric in metrics for end in ("", "_low", "_high")]
    both_runs(result, scores, lambda rows: rows[[*by, "n", "skipped", *columns]], caption)


def both_runs(result, frame, arrange, caption, **options):
    """Keep a table and show it, with the reference run's under it."""
    keep(result, frame)
    shown = table(arrange(frame), f"This run. {caption}", **options)
    display(shown if len(frame) <= 40 else folded(shown, "This run"))
    published = table(arrange(named(result)), reference_caption("The same measures."), **options)
    display(folded(published, "The reference run"))


def from_paper(number, rows, values, caption):
    """One of the paper's tables, with a column for each language."""
    printed = paper_table(f"table{number}")
    measures = printed.melt([*rows, "language"], values, var_name="measure")
    keys = [*rows, "measure"] if len(values) > 1 else rows
    shown = table(wide(measures, keys, "language", "value"), caption)
    return folded(shown, f"The paper's Table {number}")


# %% [markdown]
# ## The benchmark
#
# LPR, line accuracy and WPR follow LCB's protocol, and leave out the *skipped* replies, which have
# no line long enough to judge. Clean is a share of all replies.
# {ref}`The benchmark chapter <ch-benchmark>` defines them.


# %% tags=["hide-input"]
def benchmark(task):
    asked = study.prompts("test", task=task)
    tables = [study.replies(method, task=task) for method in ("original", "counterpart")]
    for other in params.further_models:
        tables.append(study.further_replies(other, asked).assign(method=public_name(other)))
    caption = f"{name} and the models beside it, on the {task} test prompts (%)."
    rates(f"full_{task}", pd.concat(tables), caption, ["lpr", "acc", "wpr", "clean"])


benchmark("monolingual")

# %% [markdown]
# In the cross-lingual task, an English prompt asks for a reply in another language.

# %% tags=["hide-input"]
benchmark("crosslingual")

# %% tags=["remove-input"]
from_paper(5, ["task", "method", "source"], ["acc"], "Line accuracy (%), as printed.")

# %% [markdown]
# ## Replacing the confusion point
#
# *Replacement* puts the counterpart's token at {ref}`the confusion point <ch-confusion-points>`.
# *Second choice*, the control, puts the model's own runner-up there.

# %% tags=["hide-input"]
replaced = [
    study.replies("original"),
    study.replaced("second choice").assign(method="second choice"),
    study.replaced("counterpart").assign(method="replacement"),
]
rates(
    "full_replacement",
    pd.concat(replaced),
    f"{name} on the test prompts, with one token of each confused reply replaced (%).",
    ["lpr", "acc", "clean"],
)

# %% tags=["remove-input"]
from_paper(6, ["method", "source"], ["lpr", "acc"], "LPR and line accuracy (%), as printed.")

# %% [markdown]
# ## Editing
#
# Each language has {ref}`its own edit <ch-editing>`. *Random* is the first of the random edits.

# %% tags=["hide-input"]
rates(
    "full_editing",
    study.compare(["original", *EDITS]),
    f"{name} on the test prompts, with {params.n_neurons} neurons switched off (%).",
    ["lpr", "clean", "echo", "loop"],
    by=("language", "method"),
)

# %% tags=["remove-input"]
from_paper(3, ["method"], ["acc"], "Line accuracy (%), as printed.")

# %% [markdown]
# ## Target-language tokens and fluency
#
# The count and the probability are of target-language tokens among the ten likeliest. Perplexity is
# the geometric mean over *all* of a method's clean replies, where {ref}`the chapter
# <ch-robustness>` keeps to prompts with a clean reply both before and after.

# %% tags=["hide-input"]
by = ["language", "method"]
leaning = study.target_tokens()
fluency = means(study.fluency(), "loss", by).set_index([*by, "n"]).astype(float)
fluency = np.exp(fluency).rename(columns=lambda column: column.replace("loss", "perplexity"))
tokens = (
    means(leaning, "count", by)
    .merge(means(leaning, "probability", by, scale=100))
    .merge(fluency.reset_index().rename(columns={"n": "clean_replies"}), how="left")
    .sort_values("language", kind="stable")
)
both_runs(
    "full_tokens_and_fluency",
    tokens,
    lambda rows: rows.astype({"clean_replies": "Int64"}),
    f"{name} before and after the comparative edit. Perplexity is under "
    f"{public_name(params.fluency_model)}.",
    digits={"count": 2},
    headers={"n": "Points", "probability": "Probability (%)"},
)

# %% tags=["remove-input"]
from_paper(
    7,
    ["method"],
    ["token_count", "token_probability", "perplexity"],
    "Token count, token probability (%) and perplexity under XGLM-564M, as printed.",
)

# %% [markdown]
# ## Inference and sentiment

# %% tags=["hide-input"]
answers = [
    study.classification("nli").assign(task="inference"),
    study.classification("sentiment").assign(task="sentiment"),
]
accuracy = means(pd.concat(answers), "correct", ["task", "language", "method"], scale=100)
both_runs(
    "full_tasks",
    accuracy,
    lambda rows: wide(rows, ["task", "language", "n"], "method", "correct"),
    f"Accuracy (%) of {name} before and after the comparative edit. Chance is 33.3 for inference "
    "and 50 for sentiment.",
)

# %% tags=["remove-input"]
from_paper(
    8, ["task", "method"], ["accuracy"], "Accuracy (%), which the paper prints as fractions."
)

# %% [markdown]
# ## Held-out loss
#
# The paper has no such table. Loss is counted by the token, and languages split into tokens
# differently, so compare along a row and not down a column.

# %% tags=["hide-input"]
loss = means(study.held_out_loss(), "loss", ["edited_for", "language", "method"])
both_runs(
    "full_held_out_loss",
    loss,
    lambda rows: wide(rows, ["edited_for", "language", "n"], "method", "loss"),
    f"Loss (nats a token) of {name} on held-out paragraphs, before and after the comparative edit.",
    digits=2,
    headers={"language": "Text in"},
)
