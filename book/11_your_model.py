# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-your-model)=
# # Fix your own model
#
# You have a model that answers in English when it should not, and you want a copy that does so
# less. One command does it:
#
# ```sh
# nblib fix HuggingFaceTB/SmolLM2-135M-Instruct --language es --language zh --out fixed
# transformers serve fixed/model
# ```
#
# This chapter takes the same steps one at a time, from a model's name to a reply from a server, so
# that you know what the command has checked when it says yes, and why it sometimes says no.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - decide whether a model needs an edit, and whether an edit is worth keeping;
# - move an edit from a hook into the weights;
# - check that an ordinary server, with none of our code, gives the edited replies.
#
# **Time:** about 20 minutes, of which the exercises take 7.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"  # a Hugging Face id, or a folder
languages = ["es", "zh"]
prompts = "starter"  # or "lcb", or a file of your users' prompts
system_prompt = ""  # the one that you deploy with
n_test = 48
n_neurons = 100

# %% tags=["hide-cell"]
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from openai import OpenAI
from transformers import AutoModelForCausalLM

from nblib.exercises import check
from nblib.fix import checkup
from nblib.fix.export import export_model
from nblib.fix.serving import serving
from nblib.measure.metrics import summarise
from nblib.measure.spans import confused_spans
from nblib.models.checkpoint import without_progress_bars
from nblib.models.generation import generate
from nblib.params import Params
from nblib.reference import reference_edit, reference_table
from nblib.show.findings import changes_table
from nblib.show.page import keep, say
from nblib.show.tables import table
from nblib.show.text import Reply, exchange
from nblib.study import Study
from nblib.study.beside import model_name

params = Params.from_notebook(globals())
study = Study(params)
llm, name = study.model, study.model.public_name

# %% [markdown]
# ## Measure first
#
# Every edit costs something, so the first question is whether there is anything to fix. The prompts
# are split in two, and one part is held out for the checks. The best prompts are your users' own: a
# text file with one on each line will do ([the manual](../docs/data.md) has the formats).

# %%
held_out = study.held_out()
before = checkup.examine(llm, held_out, study.answer)
no_need = checkup.little_confusion(before.replies)

# %% tags=["hide-input"]
columns = [m + end for m in ("lpr", "clean", "echo", "loop") for end in ("", "_low", "_high")]
table(
    summarise(before.replies)[["language", "n", *columns]],
    f"{name} before any edit, in percent, with 95% intervals.",
)

# %% tags=["remove-cell"]
say(
    overall=f"{checkup.LITTLE_OVERALL:.0f}",
    anywhere=f"{checkup.LITTLE_ANYWHERE:.0f}",
    need=f"{no_need} The command would stop here. We go on, to show the other steps."
    if no_need
    else "This model needs an edit by that rule, so we go on.",
)

# %% [markdown]
# Look at the last two columns as well. Echoes and loops mean that the model is weak in a language,
# and no edit cures that. The command stops at this point if fewer than {eval}`say.overall`% of
# replies fail on average, and fewer than {eval}`say.anywhere`% in every language.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 11.1: Is there anything to fix? (3 minutes)
# :class: important
# Write that rule. Return true if the command should go on and learn an edit.
# :::


# %% tags=["stub"]
def needs_an_edit(failures, overall, anywhere):
    """failures is a list with the percentage of replies that fail in each language.

    A model is left alone if their mean is below overall, and each of them is below anywhere.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# The opposite of "this and that" is "not this, or not that".
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def needs_an_edit(failures, overall, anywhere):
    return sum(failures) / len(failures) >= overall or max(failures) >= anywhere


# %% tags=["check"]
check("needs_an_edit", globals())

# %% [markdown]
# On our replies, it must decide as the command does.

# %%
in_targets = summarise(before.replies.query("language != 'en'"))
failures = (100 - in_targets.lpr.dropna()).tolist()
limits = checkup.LITTLE_OVERALL, checkup.LITTLE_ANYWHERE
assert not failures or needs_an_edit(failures, *limits) == (no_need is None)

# %% [markdown]
# {eval}`say.need`
#
# ## Learn an edit, and try to fault it
#
# The edit is that of {ref}`the last chapter <ch-better-edit>`. We run the same held-out checks
# under it, and compare item by item.

# %%
edit = study.learned_edit()
with edit.applied(llm):
    after = checkup.examine(llm, held_out, study.answer)

changes = checkup.changes(before, after)
objections = checkup.objections(changes)

# %% tags=["hide-input"]
keep("your_model_changes", changes)
changes_table(changes, f"{name} before and after the edit.")

# %% tags=["remove-cell"]
say(
    points=f"{checkup.MOST_POINTS_LOST:.0f}",
    rise=f"{checkup.MOST_LOSS_RISE:.0f}",
    decision=f"In this run the command would write no checkpoint. {' '.join(objections)} We export "
    "the edit all the same, to show how."
    if objections
    else "In this run the edit meets all four.",
)

# %% [markdown]
# The command writes a checkpoint only if
#
# 1. LPR rises by more than chance would explain;
# 2. clean replies do not fall, so that the gain is not just echoes;
# 3. no rate for English or code clearly falls, by more than {eval}`say.points` points;
# 4. no held-out loss rises by more than {eval}`say.rise`%.
#
# {eval}`say.decision` Mind the intervals: with few prompts, a harm can hide in them. And these
# checks know nothing of your product, so run your own evaluation too.
#
# ## From a hook to the weights
#
# A server will not run our hook, and does not have to. Neuron $k$ adds $m_k v_k$ to the residual
# stream, where $v_k$ is a column of the MLP's down projection. Setting $v_k$ to zero does just what
# setting $m_k$ to zero did.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 11.2: Bake an edit into the weights (4 minutes)
# :class: important
# Change one layer's down projection so that the MLP, which computes `activations @ down.T`, behaves
# as if a hook had switched these neurons off. The checkpoint must still load, so the shape has to
# stay.
# :::


# %% tags=["stub"]
def bake(down, neurons):
    """The edited matrix. down is [width, N], and neurons is a list."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Which axis has an entry for each neuron? It is not the one that TransformerLens uses for `W_out`.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def bake(down, neurons):
    edited = down.clone()
    edited[:, neurons] = 0
    return edited


# %% tags=["check"]
check("bake", globals())

# %% [markdown]
# `export_model` does that in a copy of the model's files, and leaves all else in them as it was.

# %%
workspace = TemporaryDirectory()
folder = export_model(llm, edit, Path(workspace.name) / "model")

# %% [markdown]
# Plain transformers loads the result. Its weights should be the ones that we would have baked, and
# its logits those of the hooked model. We take the first test prompt that confused the original, or
# else the first of all.

# %%
case = before.replies.sort_values("confused", ascending=False, kind="stable").iloc[0]
ids, place = torch.tensor([case.prompt_ids]), llm.hf.device
with edit.applied(llm):
    hooked = llm.hf(ids.to(place)).logits.cpu()
baked = {
    layer: bake(llm.hf.model.layers[layer].mlp.down_proj.weight.cpu(), neurons)
    for layer, neurons in list(edit.by_layer().items())[-3:]  # a few layers will do
}
llm.release()  # one large model at a time

with without_progress_bars(), torch.no_grad():
    plain = AutoModelForCausalLM.from_pretrained(folder, dtype=llm.dtype).to(place)
    exported = plain(ids.to(place)).logits.cpu()
for layer, down in baked.items():
    assert torch.equal(plain.model.layers[layer].mlp.down_proj.weight.cpu(), down)
del plain

tolerance = 1e-3 if llm.dtype == torch.float32 else 0.25
torch.testing.assert_close(exported, hooked, atol=tolerance, rtol=0)

# %% [markdown]
# ## Serve it
#
# Any server that takes a Hugging Face checkpoint will do. `serving` starts `transformers serve` on
# this machine for the length of a `with` block, and we ask it as any client would.

# %%
system = [{"role": "system", "content": params.system_prompt}] if params.system_prompt else []
with serving(folder, llm.dtype_name) as url:
    response = OpenAI(base_url=url, api_key="unused").chat.completions.create(
        model=str(folder),
        messages=[*system, {"role": "user", "content": case.prompt}],
        max_tokens=params.max_new_tokens,
        temperature=0,
    )
served = response.choices[0].message.content or ""
workspace.cleanup()

# %% tags=["hide-input"]
chat = {"max_new_tokens": params.max_new_tokens, "system_prompt": params.system_prompt}
original = generate(llm, case.prompt, **chat).completion[0]
with edit.applied(llm):
    under_hook = generate(llm, case.prompt, **chat).completion[0]
versions = {"Original": original, "Edited, by hook": under_hook, "Edited, served": served}
exchange(
    case.prompt,
    *(
        Reply(reply, confused_spans(reply, case.language, case.prompt, study.detector), label)
        for label, reply in versions.items()
    ),
    language=case.language,
    caption=f"Greedy replies of {name}. Confused text is marked.",
)

# %% tags=["remove-cell"]
say(
    agreement="They are"
    if served.strip().rstrip("\ufffd") == under_hook.strip()
    else "They differ here: a server applies the model's own settings, such as a repetition "
    "penalty, and rounding can break a tie the other way"
)

# %% [markdown]
# The last two replies should be the same. {eval}`say.agreement`.
#
# ## The reference run's edit

# %% tags=["remove-cell"]
ready_made = reference_edit()
against = checkup.objections(reference_table("your_model_changes"))
say(
    ready_made=f"{len(ready_made)} neurons of {model_name()}",
    ready_languages=len(ready_made.languages),
    ready_verdict=f"would not pass the four checks. {' '.join(against)}"
    if against
    else "passes the four checks.",
)

# %% [markdown]
# The edit from {ref}`the reference run <reference-run>` comes with the
# library: {eval}`say.ready_made`, for {eval}`say.ready_languages` languages. On LCB it
# {eval}`say.ready_verdict` {ref}`The last chapter <ch-better-edit>` has its gains and costs.
#
# ```python
# from nblib import generate, load_model, reference_edit
# with reference_edit().applied(load_model("HuggingFaceTB/SmolLM2-135M-Instruct")) as model:
#     print(generate(model, "¿Qué es un volcán?").completion[0])
# ```
#
# ## If the command says no
#
# | It says | Try |
# |---|---|
# | Little confusion | Prompts like those that go wrong: your users' own, or `--task crosslingual` |
# | No clear gain | More test prompts with `--n-test`, or only the languages that fail |
# | Clean replies fell | Another model, or tuning: this one may know too little of the language |
# | English, code or loss suffered | Fewer neurons, with `--n-neurons` |
#
# If you try many settings, the held-out prompts have helped to choose, and flatter the winner.
# Check it once more on fresh ones: `nblib fix MODEL --edit fixed/edit.json --prompts new.txt --out
# checked`. [The manual](../docs/fix.md) has every option.
#
# ## What to take away
#
# - Measure before you edit. A refusal is a result too.
# - Judge an edit on what it might break, and not only on what it was made to mend.
# - A zeroed neuron is a zeroed column. The fixed model is an ordinary checkpoint, and costs nothing
#   more to run.
