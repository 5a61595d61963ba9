# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-setup)=
# # C. The runs, the paper and its code
#
# The first half of this page records what this run and the reference run were made with. The second
# lists where a replication has to choose: where the paper and its released code differ, and where
# we differ from both.

# %% tags=["parameters", "remove-cell"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"

# %% tags=["hide-cell"]
from IPython.display import display

from nblib.paper import paper_table
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.folds import folded
from nblib.show.page import keep, say
from nblib.show.tables import table
from nblib.study import Study, provenance

params = Params.from_notebook(globals())
study = Study(params)

# %% [markdown]
# ## Models and data
#
# A revision is a commit on Hugging Face. A fingerprint is a digest of the weights' values, so it is
# the same wherever and however they are stored. Edits and cached results are tied to it.

# %% tags=["hide-input"]
used = provenance.models(study)
keep("setup_models", used)
table(
    used,
    "The models of this run. Revisions and fingerprints are cut to 12 digits.",
    digits=0,
    headers={"millions": "Weights (millions)"},
)

# %% [markdown]
# The *starter* set comes with the library, and is model-written and model-labelled. The other sets
# are LCB {cite:p}`marchisio2024understanding`, XNLI {cite:p}`conneau2018xnli`, M-ABSA
# {cite:p}`wu2025mabsa` and NTREX {cite:p}`federmann2022ntrex`, which are fetched from their authors
# when a run names them.

# %% tags=["hide-input"]
sets = provenance.data(study)
keep("setup_data", sets)
table(sets, "The data of this run.")

# %% [markdown]
# ## Parameters

# %% tags=["hide-input"]
settings = provenance.parameters(params)
keep("setup_parameters", settings)
folded(
    table(settings, "Files, folders and endpoints are named without their paths and URLs."),
    f"All {len(settings)} parameters",
)

# %% tags=["remove-cell"]
changed = list(settings.parameter[settings.changed])
say(
    changed=f"This run changes these from their defaults: {', '.join(changed)}."
    if changed
    else "This run uses the defaults, which are the laptop profile."
)

# %% [markdown]
# {eval}`say.changed` [The manual](../docs/parameters.md) says what each one means.
#
# ## Software and hardware
#
# Rounding differs between processors and number types, and where two tokens are nearly tied it can
# change a reply. One changed selection reply can in turn change an edit, so a rerun on another
# machine may not give quite the same rates.

# %% tags=["hide-input"]
machine = provenance.hardware(study)
keep("setup_hardware", machine)
table(machine, "The machine that ran this page. Cached results may have been made on another.")

# %% tags=["hide-input"]
packages = provenance.versions()
keep("setup_versions", packages)
folded(table(packages, "The versions installed."), f"All {len(packages)} versions")

# %% [markdown]
# (setup-reference)=
# ## The reference run
#
# Its tables and its learned edit are in `book/results/reference`, and hold scores only: none of
# LCB's text. `nblib build --params reference` repeats it.

# %% tags=["hide-input"]
display(table(reference_table("setup_data"), "The data of the reference run."))
runs = reference_table("runs")
records = {
    "Its models": reference_table("setup_models"),
    "Its parameters": reference_table("setup_parameters"),
    "Its machine": reference_table("setup_hardware"),
    "Its versions": reference_table("setup_versions"),
    "Its commands and commits": runs[["command"]]
    .assign(commit=runs.commit.str[:12])
    .drop_duplicates(),
}
for title, record in records.items():
    display(folded(table(record, f"The reference run: {title.lower()}.", digits=0), title))

# %% [markdown]
# (setup-differences)=
# ## Where the paper and its code differ
#
# The authors of {cite:t}`nie2025mechanistic` released their code, at
# `github.com/ercong21/lang_confusion`, and it settles much that the paper leaves open. What follows
# is about commit `b6e13f6`. Released code is often tidied or partial, and it may not be what
# produced the tables, so none of this shows that a published figure is wrong.
#
# :::{list-table}
# :header-rows: 1
#
# * - Topic
#   - The paper
#   - The released code
#   - This book
# * - Decoding
#   - LCB's default prompt format and decoding, which samples
#   - Greedy, without the chat template
#   - Greedy, with the template; `temperature`, `top_p` and `chat_template` give either
# * - Confusion point
#   - The first token in an unintended language, found with fastText
#   - The first token that fastText, shown that token alone, calls English
#   - The start of the first stretch in any unintended language, found from lines and words
# * - Replies attributed
#   - The confused ones
#   - Those that are wrong throughout
#   - All confused replies to selection prompts
# * - Selection by frequency
#   - The neurons that are most often important
#   - The 100 listed neurons with the lowest scores; the frequencies are not read
#   - As in the paper
# * - The counterpart's score
#   - On the same input; the token is not stated
#   - For its own top token, with the original's tokenizer; zero outside its top 300
#   - As in the code; `counterpart_token` gives the original's token
# * - Prompts that test an edit
#   - LCB; no split is described
#   - Those that chose the neurons, extended by the unedited reply up to the confusion point
#   - Held-out prompts, answered from the start
# * - Replacement, the lens, XNLI, sentiment, perplexity, the out-of-domain test
#   - Described
#   - Not included
#   - Written from the description
# :::

# %% tags=["remove-cell"]
printed = paper_table("table3", averages=True).query("language == 'average'").set_index("method")
say(
    by_frequency=f"{printed.acc['frequency']:.2f}",
    unedited=f"{printed.acc['original']:.2f}",
)

# %% [markdown]
# The row on frequency refers to `neuron_editing.py`, lines 148 to 180. If that code produced
# Table 3, it would explain why the strategy's average there, {eval}`say.by_frequency`, is so near
# the unedited model's {eval}`say.unedited`.
#
# Two details matter when reading the paper's tables. Table 2's average includes English and
# Table 3's does not, so they cannot be compared directly. And most of Table 6's averages by source
# repeat those of Table 5, so we recompute them from its rows.
#
# ## Where we differ from both
#
# Scale
# : The default profile runs a model of 135 million weights on model-written prompts, with short
#   replies and a counterpart tuned on the spot. The `llama3` profile has the paper's models and
#   prompts. The tables above say which this run used.
#
# Held-out prompts
# : The counterpart (if we tune it), the lens and the neurons see only selection prompts. Every rate
#   comes from test prompts.
#
# Controls and intervals
# : We add the model's second choice as a control for replacement, random edits, a sweep of the
#   edit's size, English prompts and held-out loss. Rates come with intervals, and claims with
#   {ref}`computed verdicts <ch-conclusions>`.
#
# Scoring
# : LPR, line accuracy and WPR follow LCB's protocol, except that a group with nothing to score has
#   no value, where LCB's scorer gives it 100%. We add the rate of clean replies, which leaves out
#   echoes and loops. The default detector is Lingua, which needs no download; `detector` chooses
#   fastText.
#
# The language of a token
# : We judge it from word frequencies, and leave shared tokens to neither language. The paper asks
#   fastText about each token; `token_languages` asks the detector instead.
#
# The lens
# : Unless `lens` names a published one, it is fitted by regression on text in the languages under
#   study, and `lens_steps` of the usual training may follow.
#
# Importance
# : We use the same score, but skip the neurons that a bound shows cannot reach the top list. The
#   list is the same as scoring them all would give.
#
# Competence
# : Labels are chosen by likelihood, after an English frame. The paper's Amazon reviews
#   {cite:p}`keung2020multilingual` have been withdrawn by their publisher, so M-ABSA or the starter
#   set stands in. Perplexity is taken over clean replies only.
