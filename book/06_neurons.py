# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-neurons)=
# # Neurons
#
# The lens of {ref}`ch-layers` showed *where* in the model a reply's language becomes visible. It
# could not say *who* writes it. To fix anything we need parts that can be switched off, and the
# paper's choice is the smallest part there is: a single neuron of an MLP.
#
# In their Section 4.2, {cite:t}`nie2025mechanistic` give every neuron a score for how much it
# raises the probability of the token at the confusion point. In Llama-3-8B-Instruct they find that
# the high scorers crowd into the last layers, that some recur from prompt to prompt, and that most
# of those lose their importance in a multilingually tuned counterpart. We will build the score,
# repeat the three observations, and then ask what the paper does not: if a neuron with a high score
# is switched off, does the probability really fall?
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - split an MLP's output into one vector for each neuron;
# - score a neuron by the paper's Equation 5, and find the best without scoring them all;
# - read what a neuron writes, and compare neurons between two models;
# - use integrated gradients, and test any attribution against a real ablation.
#
# **Time:** about 45 minutes, of which the exercises take 19.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
counterpart = "tuned"  # or a multilingual model of the same shape
languages = ["es", "zh"]
n_selection = 96  # prompts a language; the confused ones are explained
top_k = 300  # neurons kept for each confused reply
n_neurons = 100  # neurons followed into the counterpart
counterpart_token = "own"  # score the counterpart for its own top token, or for the "same" one

# %% tags=["hide-cell"]
from functools import partial

import numpy as np
import pandas as pd
import torch
from IPython.display import display

from nblib import top_neurons
from nblib.exercises import check
from nblib.explain.gradients import ablate_neurons, input_gradients, neuron_gradients, prompt_span
from nblib.explain.importance import attribute
from nblib.explain.layers import first_late_layer
from nblib.explain.neurons import (
    KEY,
    aggregate,
    by_layer,
    compare,
    mean_activations,
    promoted_tokens,
)
from nblib.explain.tokens import token_texts
from nblib.measure.contrasts import contrasts, means, overall
from nblib.measure.intervals import paired_difference
from nblib.measure.languages import language_name
from nblib.measure.verdicts import gain
from nblib.models.likelihood import next_tokens
from nblib.params import Params
from nblib.show.findings import contrast_table, verdict_in_words
from nblib.show.layers import layer_bars
from nblib.show.neurons import against_ablation, bound_search, rank_scatter
from nblib.show.page import figure, keep, say
from nblib.show.rates import rate_dots
from nblib.show.style import use_style
from nblib.show.tables import table
from nblib.show.tokens import token_chips, token_scores
from nblib.study import Study
from nblib.study.beside import named, reference_caption, reference_verdicts
from nblib.study.examples import example_card

params = Params.from_notebook(globals())
use_style()
study = Study(params)
llm, llm_name = study.model, study.model.public_name
n_layers, late = llm.n_layers, first_late_layer(llm.n_layers)

# %% [markdown]
# ## One token to explain
#
# The neurons that we find here are the ones that {ref}`ch-editing` will switch off, so this chapter
# works on the *selection* prompts and leaves the test prompts unseen. Our running example is the
# confused reply with the fewest tokens before its confusion point, which is the cheapest to study.

# %%
confused = {language: study.confused(language, "selection") for language in study.targets}
cases = pd.concat(confused.values(), ignore_index=True)

if cases.empty:  # nothing is confused, so the first token of a correct reply stands in
    cases = study.answer(study.prompts("selection", study.targets)).head(1)
    first_token = next_tokens(llm, list(cases["prompt_ids"]), k=1)["token_id"].item()
    cases = cases.assign(prefix_ids=cases["prompt_ids"], token_id=first_token)

example = cases.loc[cases["prefix_ids"].map(len).idxmin()]
prefix, target = example["prefix_ids"], int(example["token_id"])

# %% tags=["hide-input"]
with_cases = [language for language, found in confused.items() if len(found)]
say(
    token=f"“{token_texts(llm, [target])[0].strip()}”",
    n_cases=[
        f"{len(found) or 'none'} in {language_name(language)}"
        for language, found in confused.items()
    ],
    n_layers=n_layers,
    per_layer=llm.n_neurons,
    n_all=n_layers * llm.n_neurons,
    vocabulary=llm.config.vocab_size,
    k=params.top_k,
)
example_card(study, example, "The example: a confused selection reply")

# %% [markdown]
# The token to explain is {eval}`say.token`. Everything below happens at the position just before
# it, where the model chooses it.
#
# ## An MLP is a sum of neurons
#
# Here are the two sums of {ref}`ch-background` again, in the paper's terms. Block $l$ adds the
# output $A^l$ of its attention to the residual stream, and then the output $F^l$ of its MLP. The
# MLP reads the stream as attention left it, which we call $r^l$. (These are the paper's Equations 1
# and 2, with blocks counted from 0.)
#
# $$
# r^l = h_l + A^l, \qquad h_{l+1} = r^l + F^l, \qquad F^l = W_\text{down}\, m^l
# $$ (neurons-block)
#
# The vector $m^l$ holds one *activation* for each neuron. A matrix times a vector is a weighted sum
# of the matrix's columns, so with $v_k$ for column $k$ of $W_\text{down}$ (Equation 3):
#
# $$
# F^l = \sum_k m_k\, v_k
# $$ (neurons-sum)
#
# So a neuron has a fixed message, $v_k$, and the input only decides how loudly it is said
# {cite:p}`geva2021transformer,geva2022transformer`. In the gated MLPs of Llama and its relatives
# {cite:p}`shazeer2020glu`, $m_k$ can be negative: a neuron can say the opposite of its message.
#
# One forward pass gives us every $r^l$ and $m^l$. Let us check Equation {eq}`neurons-sum` on the
# last block.

# %%
tokens = torch.tensor([prefix], device=llm.hf.device)
places = ("hook_resid_mid", "mlp.hook_post", "hook_resid_post")
names = [f"blocks.{layer}.{place}" for layer in range(n_layers) for place in places]
logits, seen = llm.bridge.run_with_cache(tokens, names_filter=[*names, "ln_final.hook_scale"])

W_U = llm.hf.lm_head.weight.float()  # [vocabulary, width]
at_end = {name: value[0, -1].to(W_U) for name, value in seen.items()}
r = torch.stack([at_end[f"blocks.{layer}.hook_resid_mid"] for layer in range(n_layers)])
m = torch.stack([at_end[f"blocks.{layer}.mlp.hook_post"] for layer in range(n_layers)])
v = [block.mlp.down_proj.weight.T for block in llm.hf.model.layers]  # v[layer][neuron]: [width]

rebuilt = r[-1] + m[-1] @ v[-1].to(W_U)
h_last = at_end[f"blocks.{n_layers - 1}.hook_resid_post"]
tolerance = 1e-3 if llm.dtype == torch.float32 else 0.2
assert (rebuilt - h_last).norm() < tolerance * h_last.norm()

# %% [markdown]
# ## The importance of a neuron
#
# The logit lens can read any residual as a prediction. So read $r^l$ twice, once as it is and once
# with a single neuron's output added, and see how much the log-probability of our token $w$ goes
# up. This is the score of {cite:t}`yu2024neuron`, and the paper's Equation 5:
#
# $$
# \operatorname{Imp}_k = \log p(w \mid r^l + m_k v_k) - \log p(w \mid r^l)
# $$ (neurons-importance)
#
# It is measured in nats: a score of 0.7 means that the neuron doubles the probability. One detail
# is not in the paper, but is in its code. The final norm divides a residual by its size, and we
# keep that divisor at the value that it had in the real forward pass. The logits are then a linear
# function of the residual.

# %%
readout = llm.hf.model.norm.weight.to(W_U) / at_end["ln_final.hook_scale"]


def fixed_lens(residuals):
    """From [..., width] to logits, [..., vocabulary], with the norm's divisor held fixed."""
    return (residuals * readout) @ W_U.T


# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 6.1: The paper's Equation 5 (8 minutes)
# :class: important
# Score several neurons at once, by Equation {eq}`neurons-importance`. They may come from different
# layers, so each brings its own row of `r`.
# :::


# %% tags=["stub"]
def equation_5(r, m, v, lens, target):
    """Each neuron's importance for the token whose id is target, in nats: [K].

    r is [K, width]: the stream that each neuron's MLP reads. m is [K], and v is [K, width].
    lens turns residuals into logits.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Call `lens` twice, with and without the neurons' outputs. `log_softmax(-1)` turns logits into
# log-probabilities, of which you want one column.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def equation_5(r, m, v, lens, target):
    with_neuron = lens(r + m[:, None] * v).log_softmax(-1)
    without = lens(r).log_softmax(-1)
    return (with_neuron - without)[:, target]


# %% tags=["check"]
check("equation_5", globals())

# %% [markdown]
# The library's `top_neurons` claims to return the neurons with the highest scores. We test it in
# two ways. Its scores must be ours; and no neuron that it left out may beat the last one that it
# kept. For the second test we draw outsiders from the same layers as the leaders.


# %%
def our_scores(neurons):
    """Equation 5 at the example's point, for a table of layers and neurons."""
    layers, places = neurons["layer"].tolist(), neurons["neuron"].tolist()
    vectors = torch.stack([v[n][k].to(W_U) for n, k in zip(layers, places, strict=True)])
    return equation_5(r[layers], m[layers, places], vectors, fixed_lens, target).cpu().numpy()


top = top_neurons(llm, prefix, target, k=params.top_k)
leaders = top.head(20)
assert np.allclose(our_scores(leaders), leaders["score"], rtol=tolerance, atol=tolerance)

rng = np.random.default_rng(params.seed)
drawn = leaders[["layer"]].assign(neuron=rng.integers(llm.n_neurons, size=len(leaders)))
is_listed = drawn.merge(top, how="left")["score"].notna()
assert (our_scores(drawn)[~is_listed] <= top["score"].min() + tolerance).all()

# %% tags=["hide-input"]
table(
    leaders.head(5).assign(
        by_hand=our_scores(leaders.head(5)),
        activation=[float(m[n, k]) for n, k in leaders[KEY].head(5).to_numpy()],
    ),
    "The five most important neurons for the example's token: the library's score and ours, in "
    "nats. Layers and neurons are numbered from 0.",
    digits={"score": 3, "by_hand": 3},
)

# %% [markdown]
# ## Finding the best without scoring the rest
#
# Each score needs a softmax over all {eval}`say.vocabulary` tokens, and this model has
# {eval}`say.n_all` neurons. Scoring them all costs far more than writing the reply did. Yet we
# only want the top {eval}`say.k`, and most neurons can be ruled out unseen.
#
# As a function of the residual, $\log p(w \mid \cdot)$ is a linear term minus a log-sum-exp, which
# makes it *concave*: it curves downwards, and so never rises above its tangent. The rise along the
# tangent is therefore an upper bound on the score:
#
# $$
# \operatorname{Imp}_k \;\le\; m_k\, v_k \cdot \nabla \log p(w \mid r^l)
# $$ (neurons-bound)
#
# The gradient is the same for all the neurons of a layer, so one gradient and one matrix product
# bound them all.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 6.2: Bound a whole layer (8 minutes)
# :class: important
# Compute the right side of Equation {eq}`neurons-bound` for every neuron of one layer. Call `lens`
# only once: that is the point of the bound.
# :::


# %% tags=["stub"]
def upper_bound(r, m, v, lens, target):
    """An upper bound on each neuron's importance: [N].

    r is [width]: the one stream that this MLP reads. m is [N], and v is [N, width].
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Make a copy of `r` that records gradients, with `r.clone().requires_grad_()`. Compute the target's
# log-probability from it, and call `torch.autograd.grad` or `backward`. The gradient has the shape
# of `r`, and each $v_k$ needs its dot product with it.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def upper_bound(r, m, v, lens, target):
    here = r.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(lens(here).log_softmax(-1)[target], here)
    return m * (v @ gradient)


# %% tags=["check"]
check("upper_bound", globals())

# %% [markdown]
# No score in the top list may be above its bound.

# %%
bounds = [upper_bound(r[n], m[n], v[n].to(W_U), fixed_lens, target) for n in range(n_layers)]
bound = torch.stack(bounds).cpu().numpy()  # [layers, neurons]

assert (top["score"] <= bound[top["layer"], top["neuron"]] * (1 + tolerance) + tolerance).all()

# %% [markdown]
# Now go through the neurons in the order of their bounds, scoring each one exactly. Stop when the
# next bound is lower than the last score in the top list so far. No neuron further on can get into
# the list, since even its bound is too low. This is no approximation: the result is the list that
# brute force would give.

# %% tags=["hide-input"]
scored = int(attribute(llm, [prefix], [target], params.top_k)["scored"].iloc[0])
everyone = pd.DataFrame(bound).stack().rename_axis(KEY).rename("bound").reset_index()
everyone = everyone.merge(top, how="left").sort_values("bound", ascending=False)
say(scored=scored, scored_share=100 * scored / len(everyone))
figure(
    bound_search(everyone, scored),
    caption=f"The search for the example's top {len(top)} neurons in {llm_name}. Both axes are "
    "logarithmic, but for the stretch next to zero. Negative bounds are off the plot.",
    alt=f"A falling curve of bounds with the exact scores on or under it. The search stops after "
    f"{scored} of {len(everyone)} neurons, where the curve drops below the last score in the list.",
)

# %% [markdown]
# No dot lies above the curve, and the closer they lie to it, the less work is wasted. The search
# ends just after the curve crosses the dashed line. Here it scored {eval}`say.scored` neurons, or
# {eval}`say.scored_share`% of the model.
#
# ## Where the important neurons are
#
# The paper's Figure 3a counts one reply's top neurons by layer. Here is ours.

# %% tags=["hide-input"]
one_case = by_layer(top.assign(sample=0), n_layers)
say(late=late, late_in_example=100 * (top["layer"] >= late).mean())
figure(
    layer_bars(one_case, "count", [], label="Neurons in the top list", late=late),
    caption=f"The layers of the example's top {len(top)} neurons in {llm_name}. The last quarter "
    "of the layers is shaded.",
    alt=f"Bar chart of important neurons by layer. The tallest bar is at layer "
    f"{one_case['count'].idxmax()} of {n_layers}.",
)

# %% [markdown]
# The late layers, from layer {eval}`say.late` on, hold {eval}`say.late_in_example`% of them. For
# Figure 3b we repeat this at every confusion point. The confused replies number
# {eval}`say.n_cases`.
#
# We add a control. If important neurons are late for *any* token, their being late says nothing
# about confusion. So we also explain the first target-language token of a few correct replies.


# %%
def explain(points):
    return attribute(llm, list(points["prefix_ids"]), list(points["token_id"]), params.top_k)


importance = {language: explain(found) for language, found in confused.items()}
controls = {
    language: explain(study.points(language, "selection").query("group == 'correct'").head(6))
    for language in study.targets
}

# %% tags=["hide-input"]
layered = pd.concat(
    by_layer(tables[language], n_layers).assign(language=language, group=group)
    for language in study.targets
    for group, tables in (("confused", importance), ("correct", controls))
)
summary = means(layered, "score", ["language", "group", "layer"])
keep("neurons_by_layer", summary)
if len(summary):
    figure(
        layer_bars(summary, "score", ["language", "group"], label="Importance (nats)", late=late),
        caption=f"The summed importance of a reply's top {params.top_k} neurons in each layer of "
        f"{llm_name}: the mean over selection replies, with 95% intervals.",
        alt="Bar charts of importance by layer, for the confused and the correct replies of each "
        "language.",
    )
in_late = layered.assign(late=layered["count"] * (layered["layer"] >= late))
in_late = in_late.groupby(["language", "group", "sample"], sort=False)[["late", "count"]].sum()
in_late = (in_late["late"] / in_late["count"]).rename("late_share").reset_index()
late_shares = means(in_late, "late_share", ["language", "group"], scale=100)
keep("neurons_late_share", late_shares)
table(
    late_shares,
    f"The share of a reply's top neurons that are in the late layers (%), with 95% intervals. An "
    f"even spread would give {100 * (1 - late / n_layers):.0f}%.",
)


# %% tags=["remove-cell"]
def mostly_late(group):
    shares = in_late.loc[in_late["group"] == group, "late_share"]
    return verdict_in_words(gain(paired_difference([0.5] * len(shares), shares)))


say(late_confused=mostly_late("confused"), late_correct=mostly_late("correct"))

# %% [markdown]
# Over all languages, the claim that most of the top neurons are late {eval}`say.late_confused` at
# confusion points. For the correct replies of the control, it {eval}`say.late_correct`.
#
# There is a reason to expect late neurons in both. Equation {eq}`neurons-importance` sends a
# neuron's output straight to the unembedding, so it sees only the **direct effect**. An early
# neuron that works by setting off later ones gets no credit, and late neurons tend to write larger
# vectors. The score favours late layers by construction. We will come back to what it misses.
#
# ## What the recurring neurons say
#
# A neuron that matters for one prompt is of little use. We want those that matter again and again,
# so we sum each neuron's scores over a language's confusion points, and count the lists it is in.
#
# To see what such a neuron says, unembed its vector $v_k$ by itself: the tokens with the highest
# logits are those that it promotes {cite:p}`geva2022transformer,dar2023analyzing`. We flip the
# vector if the neuron's activation is negative at the confusion points.

# %%
recurring, promoted = {}, {}
for language in with_cases:
    best = aggregate(importance[language]).head(6)
    some_prefixes = list(confused[language]["prefix_ids"].head(12))
    recurring[language] = mean_activations(llm, best, some_prefixes)
    promoted[language] = study.label(promoted_tokens(llm, recurring[language], k=6), language)

# %% tags=["hide-input"]
rows, openers = [], []
for language in with_cases:
    n_cases = len(confused[language])
    for neuron in recurring[language].itertuples():
        own = promoted[language].query(f"layer == {neuron.layer} and neuron == {neuron.neuron}")
        name, lists = f"{neuron.layer}/{neuron.neuron}", f"{neuron.frequency}/{n_cases}"
        chips = token_chips(own["token"], own["kind"])
        rows.append((language, name, lists, neuron.score / n_cases, chips))
    counts = confused[language]["token_id"].value_counts()
    word = token_texts(llm, counts.index[:1])[0].strip()
    openers.append(f"“{word}” in {language_name(language)} ({counts.iloc[0]} of {n_cases})")
    keep(f"neurons_recurring_{language}", recurring[language])
say(openers=openers or "not defined, as there is none in this run")
table(
    pd.DataFrame(rows, columns=["language", "Layer/neuron", "In lists", "mean_score", "promotes"]),
    f"The neurons of {llm_name} with the highest summed importance. English tokens are orange and "
    "in italics, those of the target language blue and bold, and a dot stands for a space.",
    digits=2,
)

# %% [markdown]
# Read the last column with a question in mind: is this a neuron for *English*, or for one *word*?
# We asked which neurons raise a particular token, and the commonest token at a confusion point is
# {eval}`say.openers`. A neuron that promotes only the spellings of one opening word earns a high
# score, but without it the model may just pick another English word. And a neuron whose tokens look
# like noise may work by *lowering* the rivals, which raises a probability just as well, or by
# shifting probability between rare and common tokens in general. A neuron that is in nearly every
# list may be doing such work for any token in any language.
#
# ## The same neurons in the counterpart
#
# The counterpart is the same network after multilingual tuning, so neuron $k$ of layer $l$ is still
# recognisably the same neuron. If tuning cures confusion by quieting these neurons, they should
# matter less there. We give the counterpart the same prefixes and rank its neurons too, as in the
# paper's Figure 4.
#
# The paper does not say which token the counterpart is scored for. Its code uses the counterpart's
# *own* top token. The alternative is the *same* token that the original wrote. We compute both.

# %%
twin = study.counterpart
in_twin = {"own": {}, "same": {}}
for language, found in confused.items():
    prefixes = list(found["prefix_ids"])
    in_twin["own"][language] = attribute(twin, prefixes, None, params.top_k)
    in_twin["same"][language] = attribute(twin, prefixes, list(found["token_id"]), params.top_k)

ranks = pd.concat(
    compare(importance[language], theirs).head(params.n_neurons).assign(language=language)
    for language, theirs in in_twin[params.counterpart_token].items()
)

# %% tags=["hide-input"]
keep("neurons_ranks", ranks)
fallen = ~(ranks["counterpart_rank"] <= params.n_neurons)
say(n=params.n_neurons, fallen=f"{fallen.sum()} of {len(ranks)}")
if len(ranks):
    figure(
        rank_scatter(ranks),
        caption=f"The top {params.n_neurons} neurons of {llm_name} by summed importance, and their "
        f"ranks in the counterpart, scored for "
        f"{'its own top' if params.counterpart_token == 'own' else 'the same'} token.",
        alt=f"Scatter plot of ranks in the two models. {fallen.sum()} of {len(ranks)} neurons fall "
        f"out of the top {params.n_neurons} in the counterpart.",
    )
else:
    print("No selection reply is confused in this run, so there are no neurons to compare.")

# %% [markdown]
# A dot on the dashed line kept its rank, and one below it matters less in the counterpart. Over all
# languages, {eval}`say.fallen` neurons drop out of the top {eval}`say.n`. The paper reads those
# that fall as the neurons of confusion, and those that stay as doing general work.
#
# Two things could produce a fall without any quieting. First, whatever is chosen for being at the
# top of one noisy list tends to be lower in the next. So we choose the neurons on half of the
# confusion points, and measure both models on the other half. Second, the counterpart's own token
# is usually a different token, and different tokens have different neurons even within one model.
# Only the *same* token compares like with like.

# %%
held = []
for language, ours in importance.items():
    chosen = aggregate(ours[ours["sample"] % 2 == 0]).head(params.n_neurons)[KEY]
    other_half = pd.RangeIndex(1, len(confused[language]), 2, name="sample")
    lists = {"original": ours} | {f"{which} token": in_twin[which][language] for which in in_twin}
    for method, listed in lists.items():
        total = listed.merge(chosen).groupby("sample")["score"].sum()
        total = total.reindex(other_half, fill_value=0.0).reset_index()
        held.append(total.assign(language=language, method=method))

falls = contrasts(
    pd.concat(held),
    "score",
    ["own token", "same token"],
    on=["language", "sample"],
    rule=lambda comparison: gain(comparison, lower_is_better=True),
    scale=1,
)

# %% tags=["hide-input"]
keep("neurons_counterpart", falls)
say(
    own_falls=verdict_in_words(overall(falls, "own token")["verdict"]),
    same_falls=verdict_in_words(overall(falls, "same token")["verdict"]),
)
contrast_table(
    falls,
    f"The summed importance of the chosen {params.n_neurons} neurons (nats), at confusion points "
    "that did not choose them, with 95% intervals. A neuron outside a top list counts as zero.",
    claim="A fall?",
    sides=("Original", "Counterpart"),
    digits=2,
    headers={"method": "Counterpart scored for"},
)

# %% [markdown]
# The claim that these neurons matter less in the counterpart {eval}`say.own_falls` for its own
# token, and {eval}`say.same_falls` for the same token. Compare the sizes as well as the verdicts.
# Whatever part of the first fall is missing from the second comes from asking about another token,
# and not from a change in the neurons.
#
# ## Does the score tell the truth?
#
# Equation {eq}`neurons-importance` is a thought experiment in which a neuron speaks alone and the
# rest of the model is skipped. The real experiment is an **ablation**: set the neuron to zero, run
# the model, and see how far $\log p(w)$ falls.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 6.3: The real experiment (3 minutes)
# :class: important
# Equation 5 is about one position: the last, at which the token is chosen. A fair test of it
# changes the neuron there and nowhere else. Write that hook.
# :::


# %% tags=["stub"]
def ablate_last(activations, hook, neuron):
    """activations is [batch, position, N]. Zero one neuron, at the last position only."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# It differs from the hook of {ref}`ch-background` in one index.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def ablate_last(activations, hook, neuron):
    activations[:, -1, neuron] = 0
    return activations


# %% tags=["check"]
check("ablate_last", globals())

# %% [markdown]
# We try it on the example's top neuron.

# %%
top_layer, top_neuron = top[KEY].iloc[0].tolist()
hooks = [(f"blocks.{top_layer}.mlp.hook_post", partial(ablate_last, neuron=top_neuron))]

ablated = llm.bridge.run_with_hooks(tokens, fwd_hooks=hooks)
before, after = (float(z[0, -1].float().log_softmax(-1)[target]) for z in (logits, ablated))

from_library = ablate_neurons(llm, prefix, target, top.head(1))["ablation"].item()
assert abs(before - after - from_library) < 3 * tolerance

# %% tags=["remove-cell"]
say(
    top_score=f"{top['score'].iloc[0]:.2f}",
    top_fall=f"{before - after:z.2f}".replace("-", "−"),
    p_before=100 * np.exp(before),
    p_after=100 * np.exp(after),
)

# %% [markdown]
# Its score was {eval}`say.top_score` nats. Switching it off takes the token's probability from
# {eval}`say.p_before`% to {eval}`say.p_after`%, a fall of {eval}`say.top_fall` nats. The two
# need not agree. The score starts from $r^l$, where the token may still be very unlikely and easy
# to raise. The ablation starts from the finished prediction, where other neurons may already say
# the same thing, and later layers can make up for the loss.
#
# Ablation takes a forward pass for each neuron. **Integrated gradients**
# {cite:p}`sundararajan2017axiomatic` are a middle way, which {cite:t}`dai2022knowledge` brought to
# neurons. Put a dimmer $\alpha$ on a whole layer's activations, and turn it from 0 up to 1. Along
# the way, credit each neuron with its gradient:
#
# $$
# \operatorname{IG}_k = m_k \int_0^1
# \left. \frac{\partial \log p(w)}{\partial m_k} \right|_{\alpha m^l} \mathrm{d}\alpha
# $$ (neurons-integrated)
#
# The gradient runs through all the later layers, so indirect effects count. And the method comes
# with its own test, *completeness*: a layer's scores must add up to the change in $\log p(w)$
# between the dimmer's two ends. The library computes the integral with Captum
# {cite:p}`kokhlikyan2020captum`, and adds steps until that test is met within 5% (or within a
# negligible amount, where the change is small).

# %%
integrated = neuron_gradients(llm, prefix, target)
checks = integrated.groupby("layer").first()
sums = integrated.groupby("layer")["score"].sum()

# %% tags=["hide-input"]
top_integrated = integrated.nlargest(params.top_k, "score")
say(
    converged=int(checks["converged"].sum()),
    worst_delta=float((sums - checks["change"]).abs().max()),
    largest_change=float(checks["change"].abs().max()),
    late_integrated=100 * (top_integrated["layer"] >= late).mean(),
    in_both=len(top.merge(top_integrated, on=KEY)),
)
both_lists = pd.concat(
    by_layer(listed.assign(sample=0), n_layers).assign(method=method)
    for method, listed in (("Equation 5", top), ("integrated gradients", top_integrated))
)
figure(
    layer_bars(both_lists, "count", ["method"], label="Neurons in the top list", late=late),
    caption=f"The layers of the example's top {len(top)} neurons in {llm_name}, by two methods.",
    alt="Two bar charts of neurons by layer, for Equation 5 and for integrated gradients.",
)

# %% [markdown]
# The test is met in {eval}`say.converged` of the {eval}`say.n_layers` layers. The largest error
# is {eval}`say.worst_delta` nats, beside changes of up to {eval}`say.largest_change`.
#
# Do not be surprised by a spike at layer 0. The first MLP helps to turn a token's embedding into
# something that the other layers can read. If the prediction collapses without it, completeness
# makes its neurons share the credit for all of that loss.
#
# The two top lists share {eval}`say.in_both` neurons. By integrated gradients,
# {eval}`say.late_integrated`% of the list is late, against {eval}`say.late_in_example`% by
# Equation 5. Which is nearer the truth? We take each method's twenty best neurons, add the ones
# that we drew at random from the leaders' layers, and ablate them one at a time.

# %%
candidates = pd.concat(
    [
        leaders[KEY].assign(chosen_by="Equation 5"),
        top_integrated[KEY].head(20).assign(chosen_by="integrated gradients"),
        drawn.assign(chosen_by="random"),
    ],
    ignore_index=True,
)
tested = ablate_neurons(llm, prefix, target, candidates)
tested["equation_5"] = our_scores(tested)
tested["integrated"] = tested.merge(integrated, on=KEY, how="left")["score"]

# %% tags=["hide-input"]
keep("neurons_ablation", tested)
distinct = tested.drop_duplicates(KEY)
agreement = distinct[["equation_5", "integrated", "ablation"]].corr("spearman")["ablation"]
effects = means(tested, "ablation", ["chosen_by"])
effects = effects.join(
    tested.groupby("chosen_by")[["equation_5", "integrated"]].mean(), "chosen_by"
)
from_score = tested[tested["chosen_by"] == "Equation 5"]
say(
    n_tested=len(distinct),
    rho_score=agreement["equation_5"],
    rho_integrated=agreement["integrated"],
    promised=from_score["equation_5"].mean(),
    delivered=from_score["ablation"].mean(),
    backfired=f"{(from_score['ablation'] < 0).sum()} of the {len(from_score)}",
)
titles = {"equation_5": "Equation 5", "integrated": "Integrated gradients"}
figure(
    against_ablation(tested, titles, "chosen_by"),
    caption="Each method's estimate for a neuron, against the fall in the log-probability of the "
    "example's token when that neuron alone is zeroed. The markers tell how a neuron was chosen; "
    "one chosen twice has both.",
    alt=f"Two scatter plots of estimated against real effects. The rank correlations are "
    f"{agreement['equation_5']:.2f} for Equation 5 and {agreement['integrated']:.2f} for "
    "integrated gradients.",
)
table(
    effects,
    "The mean real effect of each set of neurons (nats), with its 95% interval, and the two mean "
    "estimates of it.",
    digits=3,
    headers={"ablation": "Real effect", **titles},
)

# %% [markdown]
# A perfect method would put every dot on the dashed line. A dot to the right of it is a neuron
# whose effect was overstated. Over these {eval}`say.n_tested` neurons, the rank correlation with
# the real effect is {eval}`say.rho_score` for Equation 5 and {eval}`say.rho_integrated` for
# integrated gradients. The leaders by Equation 5 score {eval}`say.promised` nats on average, and
# their real effect is {eval}`say.delivered`. For {eval}`say.backfired`, switching the neuron off
# makes the token *more* likely.
#
# Integrated gradients can overstate too. They share out the effect of losing a *whole layer*, and
# that can wreck a prediction which survives the loss of any one neuron. Remember also that this is
# one token of one reply. It shows how to test an attribution, and is too little to rank the
# methods.
#
# ## Which words of the prompt?
#
# Integrated gradients work on anything that can be dimmed, including the input. We start from a
# prompt with no content, in which each of the user's tokens is replaced by the mean of all
# embeddings, and fade the real tokens in. The chat template stays as it is. The ablation to compare
# with replaces just one token at a time.

# %%
start, stop = prompt_span(llm, example["prompt_ids"], example["prompt"])
words = input_gradients(llm, prefix, target, start, stop)

# %% tags=["hide-input"]
words = words.assign(token=token_texts(llm, words["token_id"]))
keep("neurons_input_tokens", words)
change = words["change"].iloc[0]
say(
    direction="raises" if change > 0 else "lowers",
    change=abs(change),
    input_delta=abs(words["score"].sum() - change),
    input_steps=words["steps"].iloc[0],
    input_check="meets" if words["converged"].all() else "does not meet",
    same_sign=f"{(words['score'] * words['ablation'] > 0).sum()} of the {len(words)}",
)
display(
    token_scores(
        words,
        {"score": "Integrated gradients", "ablation": "One token replaced at a time"},
        "What each token of the example's prompt adds to the log-probability of the explained "
        "token, in nats. Orange tokens make it more likely, and blue ones less.",
    )
)

# %% [markdown]
# Compared with the empty prompt, the real one {eval}`say.direction` the log-probability of
# {eval}`say.token` by {eval}`say.change` nats. After {eval}`say.input_steps` steps the scores
# sum to that within {eval}`say.input_delta`, which {eval}`say.input_check` the completeness test.
# The two rows agree in sign for {eval}`say.same_sign` tokens.
#
# An attribution is always relative to its baseline. An English-centric model is likely to answer an
# empty prompt in English, so an English token needs no trigger. Blue tokens are then the evidence
# *against* it, and confusion can mean simply that there was too little of that. Orange tokens, if
# there are any, are the ones that invite this particular opening.
#
# ## The reference run
#
# The paper's Figures 3 and 4 show top neurons that crowd into the last layers, and that rank lower
# in the counterpart. {ref}`The reference run <reference-run>` puts numbers to both, in every
# language.

# %% tags=["hide-input"]
figure(
    rate_dots(
        named("neurons_late_share"),
        "late_share",
        "language",
        None,
        "group",
        label="Top neurons in the last quarter of the layers (%)",
        reference=50,
    ),
    caption=reference_caption(
        "The share of a selection reply's top neurons that are late, with 95% intervals. A "
        "language with no confused reply has only its control."
    ),
    alt="Dot plot of the share of top neurons in the late layers, for confused and correct replies "
    "in 14 languages, with a dashed line at one half.",
)
reference_verdicts("late_neurons", "suppression")

# %% [markdown]
# Compare each language's two dots. If the correct replies' neurons are as late or later, lateness
# is a property of the score, and tells us nothing special about confusion.
#
# ## What to take away
#
# - An MLP's output is a sum of fixed vectors, each scaled by one neuron. Equation 5 scores a neuron
#   by what its vector alone does to a token's log-probability.
# - Concavity bounds that score, so the exact top list costs a small share of the brute force.
# - The score sees direct effects on one token. That favours late layers whatever the token, and it
#   finds neurons for a word as readily as neurons for a language.
# - An attribution is a prediction about an intervention, so test it with one. A result on a small
#   model, for or against, does not settle what happens in the paper's.
#
# So far we have switched off one neuron at one position. {ref}`ch-editing` switches off many, at
# every position, and asks whether the replies come back to the right language.
