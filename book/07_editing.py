# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-editing)=
# # Switching neurons off
#
# {ref}`The last chapter <ch-neurons>` found neurons that push the wrong token at a confusion point.
# If they *cause* the confusion, a model without them should keep to the user's language. This
# chapter takes them out, and measures what happens on prompts that had no part in choosing them.
# It follows Section 5.1 of {cite:t}`nie2025mechanistic`.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - turn many lists of important neurons into one edit, in three ways;
# - write the hook that switches neurons off, and save an edit as a file;
# - tell a real repair from a model that has only stopped answering;
# - ask whether the same number of random neurons would have done as well.
#
# **Time:** about 40 minutes, of which the exercises take 22.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
languages = ["es", "zh"]  # each gets an edit of its own
n_selection = 96  # prompts a language that choose the neurons
n_test = 48  # other prompts, which judge the result
top_k = 300  # neurons listed at each confusion point
n_neurons = 100  # neurons that an edit switches off
counterpart_token = "own"  # or "same": which token the counterpart is scored for
n_random = 3  # random edits in the control
neuron_counts = [10, 30, 300]  # further sizes for the sweep

# %% tags=["hide-cell"]
import random
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from IPython.display import display

from nblib.exercises import check
from nblib.explain.neurons import compare
from nblib.fix.strategies import by_comparison, by_frequency, by_score, random_edit
from nblib.measure.contrasts import contrasts, overall
from nblib.measure.languages import language_name
from nblib.measure.metrics import summarise
from nblib.models.edit import Edit
from nblib.models.generation import generate
from nblib.paper import paper_table
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.findings import change_in_words, contrast_table, verdict_in_words
from nblib.show.page import figure, keep, say
from nblib.show.rates import difference_dots, rate_curves, rate_dots
from nblib.show.style import use_style
from nblib.show.tables import table, wide
from nblib.study import Study
from nblib.study.beside import (
    named,
    reference_caption,
    reference_verdicts,
    three_runs,
    three_runs_caption,
)
from nblib.study.examples import side_by_side
from nblib.study.explorers import explore_edits
from nblib.study.provenance import public_name

params = Params.from_notebook(globals())
study = Study(params)
llm, name = study.model, public_name(params.model)
use_style()

# %% [markdown]
# ## From many lists to one edit
#
# Each confused reply $s$ to a selection prompt gives a list $T_s$ of its most important neurons,
# with scores $\mathrm{Imp}_s(k)$. The counterpart, reading the same prefix, gives its own list
# $T'_s$ and scores $\mathrm{Imp}'_s(k)$. The paper ranks a neuron $k$ in three ways:
#
# $$
# \begin{aligned}
# \text{frequency}(k) &= \#\{s : k \in T_s\} \\
# \text{score}(k) &= \textstyle\sum_{s \,:\, k \in T_s} \mathrm{Imp}_s(k) \\
# \text{comparative}(k) &= \text{score}(k) - \textstyle\sum_{s \,:\, k \in T'_s} \mathrm{Imp}'_s(k)
# \end{aligned}
# $$ (editing-strategies)
#
# The first two ask which neurons matter at confusion points. But a neuron that matters there may
# matter everywhere, because it says "a sentence starts here", for example. The third tries to
# spare such neurons: if the counterpart leans on one just as much, and is not confused, that neuron
# is unlikely to be the culprit.
#
# We fetch both models' lists for the first language that has any.

# %%
edited = study.edited_languages()  # those with a confused reply to a selection prompt
example = (edited or study.targets)[0]
ours = study.importance(example, "original")
theirs = study.importance(example, "counterpart")

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 7.1: The comparative strategy (8 minutes)
# :class: important
# Return the `n` neurons with the highest comparative score of Equation {eq}`editing-strategies`,
# from among those in the original's lists. Break ties as you like.
# :::


# %% tags=["stub"]
def choose_neurons(ours, theirs, n):
    """A list of n (layer, neuron) pairs.

    ours and theirs are the two models' lists, as DataFrames. Each has a row for every neuron in
    every list, with the columns sample, layer, neuron and score.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Group each table by `["layer", "neuron"]`, and sum. Before you subtract, think about a neuron that
# is in none of the counterpart's lists: `reindex` takes a `fill_value`.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def choose_neurons(ours, theirs, n):
    our_score = ours.groupby(["layer", "neuron"]).score.sum()
    their_score = theirs.groupby(["layer", "neuron"]).score.sum()
    comparative = our_score - their_score.reindex(our_score.index, fill_value=0)
    return list(comparative.nlargest(n).index)


# %% tags=["check"]
check("choose_neurons", globals())

# %% [markdown]
# The library has all three strategies. Its comparative choice must score just as ours does.

# %%
key, n = ["layer", "neuron"], params.n_neurons
from_library = {
    "frequency": by_frequency(ours, n),
    "score": by_score(ours, n),
    "comparative": by_comparison(ours, theirs, n),
}

drops = compare(ours, theirs).set_index(key)["drop"]  # every listed neuron's comparative score
our_choice = [drops[pair] for pair in choose_neurons(ours, theirs, n)]
assert np.allclose(sorted(our_choice), sorted(from_library["comparative"]["drop"]))

# %% tags=["remove-cell"]
picks = {strategy: set(neurons.set_index(key).index) for strategy, neurons in from_library.items()}
unedited = [language_name(code) for code in study.targets if code not in edited]
say(
    lists=f"In {language_name(example)}, {ours['sample'].nunique()} confused replies list "
    f"{len(drops):,} different neurons between them. Of its {len(picks['comparative'])} picks, "
    f"the comparative strategy shares {len(picks['comparative'] & picks['score'])} with selection "
    f"by score, and {len(picks['comparative'] & picks['frequency'])} with selection by frequency."
    if edited
    else "In this run no selection prompt got a confused reply, so there are no lists.",
    unedited=f"No selection prompt was confused in {', '.join(unedited)}. The edit there is empty: "
    "its replies are the original's, and we leave it out of the tests below."
    if unedited
    else "Every language of this run has confused replies, and so an edit.",
)

# %% [markdown]
# {eval}`say.lists` {eval}`say.unedited`
#
# The paper does not say for which token the counterpart is scored. Its code takes the counterpart's
# own top token, and so do we by default. The other reading, the very token that the original wrote,
# runs below as a fourth strategy, *same token*.
#
# ## The hook
#
# An MLP adds $\sum_k m_k v_k$ to the residual stream. To switch neuron $k$ off is to set its
# activation $m_k$ to zero, at every position, before that sum is taken.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 7.2: The hooks of an edit (7 minutes)
# :class: important
# An edit has neurons in many layers. Return the hooks that switch them all off, as TransformerLens
# wants them: a list of pairs, each with the name of a place and a function to run there.
#
# The activations of layer 5 are at `"blocks.5.mlp.hook_post"`, and have the shape `[batch,
# position, neuron]`. Each function is called as `function(activations, hook=...)`, and returns the
# new activations.
# :::


# %% tags=["stub"]
def edit_hooks(by_layer):
    """A list of (name, function) pairs. by_layer is a dict from a layer to a list of neurons."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Write one function with a third argument, `neurons`, and give each layer its own with `partial`. A
# list works as an index.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def edit_hooks(by_layer):
    def switch_off(activations, hook, neurons):
        activations[..., neurons] = 0
        return activations

    return [
        (f"blocks.{layer}.mlp.hook_post", partial(switch_off, neurons=neurons))
        for layer, neurons in by_layer.items()
    ]


# %% tags=["check"]
check("edit_hooks", globals())

# %% [markdown]
# The library's `Edit.applied` does the same for the length of a `with` block, and tells the cache
# about it. We run one prompt four times to check three things: that the hook changes the logits,
# that the library changes them in the same way, and that nothing is left behind.

# %%
# With nothing to edit, one arbitrary neuron will do to try the hook.
chosen = from_library["comparative"] if edited else [(llm.n_layers - 1, 0)]
edit = Edit.of(llm, chosen, "comparative", [example])
hooks = edit_hooks(edit.by_layer())

prompt = study.prompts("test", example).prompt[0]
bridge = llm.bridge  # the TransformerLens view of the model
ids = torch.tensor([llm.encode(prompt, **study.prompting)], device=llm.hf.device)

with torch.no_grad():
    untouched = bridge(ids)
    by_hand = bridge.run_with_hooks(ids, fwd_hooks=hooks)
    with edit.applied(llm):
        by_library = bridge(ids)
    afterwards = bridge(ids)

assert not torch.equal(by_hand, untouched)
torch.testing.assert_close(by_library, by_hand)
torch.testing.assert_close(afterwards, untouched)

del bridge
llm.release()  # the weights load again if they are needed

# %% [markdown]
# An edit is only a list of neurons, so it fits in a small JSON file. The file also holds a
# fingerprint of the weights. Neuron 17 of one model has nothing to do with neuron 17 of another, so
# any other model is refused, even the counterpart.

# %%
with TemporaryDirectory() as folder:
    edit.save(Path(folder) / "edit.json")
    loaded = Edit.load(Path(folder) / "edit.json")

assert loaded == edit
assert loaded.model.fingerprint == llm.fingerprint

# %% [markdown]
# ## Does it work?
#
# Now the experiment. Each language gets its own edit under each strategy, and the edited model
# answers that language's *test* prompts. Testing on the prompts that chose the neurons would only
# show that we can undo those particular replies.

# %%
strategies = ["frequency", "score", "comparative", "same token"]
tables = [study.replies("original", study.targets)]
for strategy in strategies:
    for code in study.targets:
        with study.edit(strategy, code).applied(llm):
            generated = generate(llm, study.prompts("test", code), **study.decoding)
        tables.append(study.assess(generated).assign(method=strategy))

replies = pd.concat(tables, ignore_index=True)
scores = summarise(replies, ["method", "language"])

# %% tags=["hide-input"]
keep("editing_scores", scores)
figure(
    rate_dots(scores, ["lpr", "clean"]),
    caption=f"Line pass rate (LPR) and clean replies of {name} on the test prompts, with "
    f"{params.n_neurons} neurons switched off by each strategy. Lines are 95% intervals.",
    alt="Dot plot with a panel for each language and a line for each strategy, showing the line "
    "pass rate and the share of clean replies.",
)

# %% [markdown]
# Read each strategy against the top line, the original. A repair moves *both* dots to the right. A
# model that repeats the question, or one phrase, is in the right language and passes LPR, but its
# reply is not clean. So if only LPR moves, the edit has traded one failure for another. If both
# move left, it has made things worse.
#
# Whether two of these intervals overlap is a poor test of a difference. Every strategy answers
# the same prompts, so we can compare prompt by prompt, where only the replies that changed count.

# %%
tested = replies[replies.language.isin(edited)]
pass_gains = contrasts(tested, "passed", strategies, baseline="original", on="prompt")
clean_gains = contrasts(tested, "clean", strategies, baseline="original", on="prompt")

# %% tags=["hide-input"]
gains = pd.concat([pass_gains.assign(measure="LPR"), clean_gains.assign(measure="Clean")])
keep("editing_gains", gains)
if edited:
    figure(
        difference_dots(gains, hue="measure", label="Change from the original (points)"),
        caption=f"What each strategy changes in {name}, prompt by prompt, with 95% intervals. LPR "
        "leaves out a prompt if either reply is too short to judge.",
        alt="Dot plot of each strategy's change in line pass rate and in clean replies, around a "
        "dashed line at zero.",
    )

# %% tags=["remove-cell"]
passes, cleans = (overall(compared, "comparative") for compared in (pass_gains, clean_gains))
by_language = clean_gains[clean_gains.language != "all"]
helped = by_language[by_language.verdict == "holds"]
harmed = by_language[(by_language.difference_high < 0) & (by_language.p_value < 0.05)]
say(
    pass_change=change_in_words(passes),
    pass_verdict=verdict_in_words(passes.verdict),
    clean_change=change_in_words(cleans),
    clean_verdict=verdict_in_words(cleans.verdict),
    **{
        effect: [f"{row.method} in {language_name(row.language)}" for row in rows.itertuples()]
        for effect, rows in {"helpful": helped, "harmful": harmed}.items()
    },
)

# %% [markdown]
# :::{admonition} How this book reaches a verdict
# :class: note
# A claimed gain **holds** if its 95% interval lies above zero and the paired test agrees. It **does
# not hold** if the interval rules out a gain of five points. Anything else is **too few samples**:
# the run cannot tell. {ref}`The conclusions <ch-conclusions>` give the rule in full.
# :::
#
# Over all edited languages, the comparative edit against the original gives:
#
# - **LPR:** {eval}`say.pass_change`. The claim of a gain {eval}`say.pass_verdict`.
# - **Clean replies:** {eval}`say.clean_change`. The claim of a gain {eval}`say.clean_verdict`.
#
# A pooled figure can hide languages that move in opposite directions. Taken one by one, the edits
# with a clear *gain* in clean replies are: {eval}`say.helpful`. Those with a clear *loss* are:
# {eval}`say.harmful`.
#
# Rates hide what the replies are like, so read some. For each of the first two languages, this is
# the first test prompt that confused the original, whatever the edits make of it.

# %% tags=["hide-input"]
for view in side_by_side(study, replies, ["original", "score", "comparative"], limit=2):
    display(view)

# %% [markdown]
# ## The control: any neurons at all?
#
# Damage a small model anywhere and its replies change, sometimes for the better. To credit the
# *choice* of neurons, we need edits that are alike in everything else.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 7.3: Design the control (7 minutes)
# :class: important
# Draw a random edit to compare with a real one. If the two then behave differently, the only
# explanation left should be *which* neurons they hold. So decide what else about an edit could
# change its effect, and keep that the same. The same `seed` must always give the same draw.
# :::


# %% tags=["stub"]
def matched_control(neurons, width, seed):
    """A list of (layer, neuron) pairs to compare with the list neurons.

    Every layer has width neurons, numbered from 0.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Two things besides the choice could matter: how many different neurons go, and how deep they lie.
# `random.Random(seed).sample` draws without replacement.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def matched_control(neurons, width, seed):
    generator, layers = random.Random(seed), [layer for layer, _ in neurons]
    return [
        (layer, neuron)
        for layer in sorted(set(layers))
        for neuron in generator.sample(range(width), layers.count(layer))
    ]


# %% tags=["check"]
check("matched_control", globals())

# %% [markdown]
# The library's random edits take as many neurons from each layer as the comparative edit does,
# because late and early layers are not equally fragile. Ours must have the same make-up.

# %%
our_control = Edit.of(llm, matched_control(list(edit.neurons), llm.n_neurons, 0))
assert sorted(our_control.table().layer) == sorted(random_edit(llm, like=edit).table().layer)

randoms = study.random_control()  # one draw can be lucky, so there are several

# %% tags=["hide-input"]
draws = randoms.assign(method="random " + (randoms.draw + 1).astype(str))
beside_draws = replies[replies.method.isin(["original", "comparative"])]
control_scores = summarise(pd.concat([beside_draws, draws]), ["method", "language"])
keep("editing_control", control_scores)
figure(
    rate_dots(control_scores, ["lpr", "clean"]),
    caption=f"The comparative edit of {name} beside random edits with as many neurons in each "
    "layer, on the test prompts. Lines are 95% intervals.",
    alt="Dot plot of line pass rate and clean replies for the original, the comparative edit and "
    "each random edit, with a panel for each language.",
)

# %% [markdown]
# The spread among the random edits shows how far a rate moves for no good reason. If the
# comparative edit lies within that spread, its neurons have shown nothing special. For the test, we
# average each prompt's result over the random edits, and pair that with the comparative edit's.

# %%
both = pd.concat([tested, randoms[randoms.language.isin(edited)]])
over_random = contrasts(both, "clean", "comparative", baseline="random")

# %% tags=["hide-input"]
keep("editing_over_random", over_random)
contrast_table(
    over_random,
    f"Clean replies (%) of {name}: the comparative edit against the mean of the random edits.",
    claim="Beats random?",
    sides=("Random", "Comparative"),
)

# %% tags=["remove-cell"]
all_neurons = llm.n_layers * llm.n_neurons
say(
    control_verdict=verdict_in_words(overall(over_random).verdict),
    n=params.n_neurons,
    all_neurons=all_neurons,
    share=f"{params.n_neurons / all_neurons:.2%}",
    name=name,
)

# %% [markdown]
# With the languages pooled, the claim that the chosen neurons beat random ones
# {eval}`say.control_verdict`. If their rows disagree, trust the rows: each language has its own
# edit, and one may work where another fails.
#
# ## How many neurons?
#
# The paper switches off 100 of Llama-3-8B's 458,752 MLP neurons, or 0.02%. Our {eval}`say.n` are
# {eval}`say.share` of the {eval}`say.all_neurons` in {eval}`say.name`. The same count need not
# be the same dose, so we vary it.

# %%
swept = summarise(study.sweep("comparative"), ["n_neurons", "language"])

# %% tags=["hide-input"]
keep("editing_sweep", swept)
figure(
    rate_curves(swept, "n_neurons", ["lpr", "clean"], x_label="Neurons switched off"),
    caption=f"The comparative edit of {name} at several sizes, on the test prompts. Zero is the "
    "original, and bands are 95% intervals.",
    alt="Line chart of line pass rate and clean replies against the number of neurons switched "
    "off, with a panel for each language.",
)

# %% tags=["remove-cell"]
courses = []
for code, curve in swept.groupby("language", sort=False):
    start, rest = curve.clean.iloc[0], curve.clean.iloc[1:]
    courses.append(
        f"In {language_name(code)}, {start:.0f}% of replies are clean without an edit, and from "
        f"{rest.min():.0f}% to {rest.max():.0f}% with one."
    )
say(courses=" ".join(courses))

# %% [markdown]
# {eval}`say.courses`
#
# If a few neurons carry the confusion, both curves rise early and then level off. If clean replies
# fall away at the right, the edit has begun to remove what the model needs. A curve that wanders
# inside its band shows no effect of dose at all, and one that leaps up and down shows an edit whose
# result hangs on a few neurons with strong side effects.
#
# Do not read the best size off this plot and then report its rate: these are the test prompts, and
# the highest of several noisy points flatters.
#
# ### Try it
#
# Choose a strategy and a number of neurons, and watch one reply change. How few neurons change its
# language, and how many before it stops making sense? Then try as many random ones.

# %%
explore_edits(study, learned=False)

# %% [markdown]
# ## Beside the paper
#
# The paper's Table 3 reports line accuracy: the share of a reply's lines that are in the right
# language. Here it is for both runs, in this run's languages, and as each run's own average.

# %% tags=["hide-input"]
printed = paper_table("table3", averages=True).assign(model="Llama-3-8B (paper)")
averages = summarise(replies, ["method"]).assign(language="average")
ours_too = pd.concat([scores, averages]).assign(model="this run")
beside = pd.concat([ours_too, printed[printed.language.isin(ours_too.language)]])
beside = wide(beside, ["model", "method"], "language", "acc")
keep("editing_table3", beside)
table(
    beside,
    f"Line accuracy (%) by strategy: {name} in this run, with 95% intervals, and "
    "Llama-3-8B-Instruct on LCB in the paper, whose average covers 14 languages.",
)

# %% tags=["remove-cell"]
ranked = averages[averages.method != "same token"].dropna(subset="acc")
ranked = ranked.sort_values("acc", ascending=False, kind="stable")
say(
    order=[f"{row.method} ({row.acc:.0f}%)" for row in ranked.itertuples()],
    **{
        f"beats_{other}": verdict_in_words(
            overall(contrasts(tested, "passed", "comparative", baseline=other)).verdict
        )
        for other in ("score", "frequency")
    },
)

# %% [markdown]
# In the paper the order is clear: comparative, then score, with frequency no better than no edit.
# (There may be {ref}`a plain reason <setup-differences>` for that last result.) In this run the
# order is {eval}`say.order`. Prompt by prompt, the claim that comparative selection beats
# selection by score {eval}`say.beats_score`, and the claim that it beats selection by frequency
# {eval}`say.beats_frequency`.
#
# Where the two runs disagree, neither refutes the other unless they share a model and prompts. A
# small model has few neurons, each with more jobs to do, and it may know too little of a language
# to answer in it once English is taken away. An edit can change which language a model chooses. It
# cannot teach one.
#
# ## The reference run
#
# {ref}`The reference run <reference-run>` makes an edit for every language that had a confused
# selection reply, and tests it on LCB.

# %% tags=["hide-input"]
figure(
    difference_dots(
        named("editing_gains").query("method == 'comparative'"),
        "language",
        None,
        "measure",
        label="Change from the original (points)",
    ),
    caption=reference_caption("What each language's comparative edit changes, with 95% intervals."),
    alt="Dot plot of the change in LPR and in clean replies by language, around a line at zero.",
)
in_reference = (
    reference_table("editing_table3").query("model == 'this run'").filter(regex="^(me|av)")
)
runs = three_runs(
    averages,
    in_reference.rename(columns=lambda column: column.replace("average", "acc")),
    printed.query("language == 'average'"),
)
display(
    table(
        wide(runs, "method", "run", "acc"),
        three_runs_caption("Average line accuracy (%), with 95% intervals.", name),
    )
)
reference_verdicts("editing", "editing_clean", "editing_control", "beats_score", "beats_frequency")

# %% [markdown]
# Note how much smaller $n$ is for LPR than for clean replies: many edited replies have no line long
# enough to judge. The two runs of this book choose their neurons on different prompts, with
# different counterparts. If one language's edit helps in one run and harms in the other, that is
# itself a finding: at this size, the method depends on luck.
#
# ## What to take away
#
# - An edit is a list of neurons and a short hook. It needs no training, and leaves the weights
#   alone.
# - Choose on one set of prompts and judge on another. Here the claim that the comparative edit
#   raises LPR {eval}`say.pass_verdict`.
# - A language metric can be satisfied by saying nothing new. The claim that the edit gives more
#   clean replies {eval}`say.clean_verdict`.
# - An intervention needs a control of the same size. The claim that these neurons beat random ones
#   {eval}`say.control_verdict`.
#
# Whatever an edit gains, it may have broken something that this benchmark does not see.
# {ref}`The next chapter <ch-robustness>` goes looking.
