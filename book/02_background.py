# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-background)=
# # Inside a transformer
#
# To ask *where* a model chooses its language, we need to split its computation into parts that can
# be blamed one at a time. A transformer {cite:p}`vaswani2017attention` makes this easier than you
# might fear, because the vector from which it predicts is a plain sum, and so is each MLP's share
# of it. This chapter explains those two sums, and checks them on a running model.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - follow a prompt from text to tokens to a prediction;
# - read activations with TransformerLens, and rebuild the **residual stream** from its parts;
# - write an MLP as a sum over **neurons**, and switch one off with a hook;
# - place the study among earlier work.
#
# **Time:** about 25 minutes, of which the exercises take 12. You need vectors, matrix products and
# a little PyTorch.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
prompts = "starter"
languages = ["es", "zh"]  # we use one prompt, in the first of these
chat_template = True  # False feeds the prompt as it is

# %% tags=["hide-cell"]
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from nblib.exercises import check
from nblib.explain.tokens import token_texts
from nblib.models.model import ADDITIVE_TYPES
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.block import block_diagram, mlp_diagram
from nblib.show.confusion import token_strip
from nblib.show.page import figure, keep, say
from nblib.show.rates import rate_curves
from nblib.show.style import use_style
from nblib.show.tables import table
from nblib.study import Study

params = Params.from_notebook(globals())
study = Study(params)
use_style()
model_name = Path(params.model).name
study.model.require(ADDITIVE_TYPES, "This primer", "its blocks do not simply add to the stream")

# %% [markdown]
# ## From text to a prediction
#
# A model reads **tokens**: words, pieces of words, or even single bytes of a character. A chat
# model also expects its prompt inside a *template*, which marks who is speaking. Here is the first
# test prompt as the model gets it.

# %%
llm = study.model
prompt = study.prompts("test", study.targets[0]).prompt[0]
ids = llm.encode(prompt, **study.prompting)

token_strip(
    token_texts(llm, ids),
    marked=len(ids) - 1,
    caption="One box is one token. A dot is a space, and ↵ a line break. The last token is marked.",
)

# %% [markdown]
# A tokenizer that was fitted to English keeps English words whole and cuts other languages into
# crumbs. Notice also whether the template has put any English of its own before the prompt. Some
# add a default system message, which is then part of what the model reacts to.
#
# The model computes a vector at every position, but the next token is predicted from the **last
# position** alone, so that is the one to watch. TransformerLens {cite:p}`nanda2022transformerlens`
# gives each intermediate result a name. `llm.bridge` is the model with those names attached, and
# `run_with_cache` runs it once and keeps the results that we ask for. We pass ids and not a
# string, so that no token is added behind our backs.

# %%
layers = range(llm.n_layers)
places = ["hook_attn_out", "hook_mlp_out", "hook_resid_post", "mlp.hook_post"]
names = ["hook_embed", *(f"blocks.{layer}.{place}" for layer in layers for place in places)]

batch = torch.tensor([ids], device=llm.hf.device)
logits, activations = llm.bridge.run_with_cache(batch, names_filter=names)
# Each activation is [batch, position, width]. Keep the last position of our one prompt.
last = {name: activations[name][0, -1].float().cpu() for name in names}

# %% [markdown]
# The output is a score, or **logit**, for every token in the vocabulary. A softmax turns the logits
# into probabilities. The model writes one token, appends it to its input, and runs again.

# %%
top = logits[0, -1].float().softmax(-1).topk(5)
likeliest = pd.DataFrame(
    {"token": token_texts(llm, top.indices.tolist()), "probability": top.values.tolist()}
)
likeliest["token"] = likeliest.token.map(repr)  # quotes show a leading space
table(likeliest, f"The five likeliest first tokens of the reply, for {model_name}.", digits=3)

# %% [markdown]
# There is no switch here labelled "language". There are only tokens that compete, and a reply's
# language is a side effect of which one wins.
#
# ## The residual stream is a sum
#
# Each position starts as its token's **embedding**, a vector $h^0$ of $d$ numbers. It then passes
# through $L$ **blocks**, or layers. A block never replaces the vector. Its two parts each read a
# normalised copy, compute something, and *add* the result:
#
# $$
# h^l = h^{l-1} + A^l + F^l
# $$ (background-block)
#
# $A^l$ comes from **attention**, the only part that can fetch information from earlier positions.
# $F^l$ comes from the **MLP**, also called the feed-forward network, which sees one position only.
# The running total is the **residual stream** {cite:p}`elhage2021mathematical`.

# %% tags=["hide-input"]
figure(
    block_diagram(),
    caption="One block. Attention and the MLP read from the residual stream, and add to it.",
    alt="A line runs from the token embedding to the unembedding. Within a block, one branch "
    "leaves it through a norm and attention and is added back; a second does so through the MLP.",
)

# %% [markdown]
# At the end, the stream is normalised once more and multiplied by the **unembedding** matrix $W_U$,
# which has a row for each token. Unroll {eq}`background-block`, and the whole model reads:
#
# $$
# \text{logits} = W_U \, \mathrm{norm}(h^L), \qquad h^L = h^0 + \sum_{l=1}^{L} (A^l + F^l)
# $$ (background-stream)
#
# We need not take this on trust. We recorded the parts, so we can add them up.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 2.1: Rebuild the stream (5 minutes)
# :class: important
# From the embedding and what each block's attention and MLP wrote, rebuild the stream at every
# stage: $h^0, h^1, \dots, h^L$.
# :::


# %% tags=["stub"]
def residual_stream(embedding, attention, mlp):
    """The stream before the first block and after each block: [L + 1, d].

    embedding is [d]. attention and mlp are [L, d], with a row for each block.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Row $l$ is the embedding plus everything that the first $l$ blocks wrote. Use a loop and
# `torch.stack`, or put the embedding on top of the blocks' rows and take a `cumsum`.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def residual_stream(embedding, attention, mlp):
    return torch.cat([embedding[None], attention + mlp]).cumsum(0)


# %% tags=["check"]
check("residual_stream", globals())

# %% [markdown]
# Compare the last row with the real stream after the last block. (The code counts blocks from 0.)


# %%
def error(estimate, truth):
    """The distance between two vectors, relative to the length of the second."""
    return float((estimate - truth).norm() / truth.norm())


attention = torch.stack([last[f"blocks.{layer}.hook_attn_out"] for layer in layers])  # [L, d]
mlp = torch.stack([last[f"blocks.{layer}.hook_mlp_out"] for layer in layers])  # [L, d]
final = last[f"blocks.{layers[-1]}.hook_resid_post"]  # [d]

rebuilt = residual_stream(last["hook_embed"], attention, mlp)[-1]
tolerance = 1e-4 if llm.dtype == torch.float32 else 0.05  # bfloat16 keeps under three digits
assert error(rebuilt, final) < tolerance

# %% tags=["remove-cell"]
say(
    model=model_name,
    n_layers=llm.n_layers,
    width=len(final),
    n_terms=2 * llm.n_layers + 1,
    stream_error=f"{100 * error(rebuilt, final):.5f}",
    without_mlp=f"{100 * error(rebuilt - mlp.sum(0), final):.0f}",
    n_neurons=llm.n_neurons,
    all_neurons=llm.n_layers * llm.n_neurons,
)

# %% [markdown]
# {eval}`say.model` has {eval}`say.n_layers` blocks and a stream of {eval}`say.width` numbers.
# Our sum of {eval}`say.n_terms` vectors misses the real one by {eval}`say.stream_error`% of its
# length, which is rounding. The check is no formality: leave out the MLPs, and we miss by
# {eval}`say.without_mlp`%.
#
# Every block writes into the same space, and the prediction is read from that space. So we can stop
# the sum early and ask what the model would have said so far. That is a *lens*, the tool of
# {ref}`ch-layers`.
#
# ## An MLP is a sum over neurons
#
# Call the stream after attention $r = h^{l-1} + A^l$. The MLP turns it into $N$ numbers
# $m_1, \dots, m_N$, and multiplies those by an output matrix. A matrix times a vector is a weighted
# sum of the matrix's columns, so with $v_k$ for column $k$:
#
# $$
# F = \sum_{k=1}^{N} m_k \, v_k
# $$ (background-mlp)
#
# Term $k$ is what we mean by a **neuron**. Its *activation* $m_k$ depends on the input, and says
# how strongly it fires. Its *output vector* $v_k$ is fixed by training, and says what it writes
# {cite:p}`geva2021transformer`.

# %% tags=["hide-input"]
figure(
    mlp_diagram(),
    caption="An MLP, drawn as its neurons. They work side by side and do not see each other.",
    alt="The normalised stream fans out to N neurons. Each gives a number m, which multiplies its "
    "vector v. The N products are added to give the MLP's output F.",
)

# %% [markdown]
# :::{admonition} How a neuron computes its activation
# :class: note dropdown
# With $x = \mathrm{norm}(r)$, a classic MLP has $m_k = \sigma(u_k \cdot x)$ for an input vector
# $u_k$ and a non-linear $\sigma$. The paper's Equation 4 has this form. Llama and its relatives use
# a *gated* MLP {cite:p}`shazeer2020glu`, with two input vectors for each neuron:
#
# $$
# m_k = \mathrm{SiLU}(g_k \cdot x) \, (u_k \cdot x)
# $$
#
# A gated activation can be large and negative, so a neuron can subtract its vector as well as add
# it. Equation {eq}`background-mlp` holds either way.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 2.2: What each neuron writes (3 minutes)
# :class: important
# Return the $N$ terms of Equation {eq}`background-mlp`, before they are summed.
# :::


# %% tags=["stub"]
def neuron_terms(m, v):
    """What each neuron adds to the stream: [N, d].

    m is [N], the activations. v is [N, d], with a row for each neuron's output vector.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Broadcasting lines up the *last* axes. Indexing with `None` adds an axis of length one, which
# turns `[N]` into `[N, 1]`.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def neuron_terms(m, v):
    return m[:, None] * v


# %% tags=["check"]
check("neuron_terms", globals())

# %% [markdown]
# Let us check the sum in the last block. TransformerLens calls the activations `hook_post`, and
# keeps the output vectors as the rows of `W_out`.

# %%
layer = layers[-1]
m = last[f"blocks.{layer}.mlp.hook_post"]  # [N]
v = llm.bridge.blocks[layer].mlp.W_out.float().cpu()  # [N, d]

terms = neuron_terms(m, v)  # [N, d]
assert error(terms.sum(0), mlp[layer]) < tolerance

# %% [markdown]
# The sum holds. With {eval}`say.n_neurons` neurons in a block, the model has
# {eval}`say.all_neurons` of these terms, and we could hardly study them all. Do a few do most of
# the work? Keep only the $k$ longest terms, and see how far their sum is from the MLP's output. As
# a control, keep $k$ terms at random.

# %%
orders = {
    "longest terms": terms.norm(dim=1).argsort(descending=True),
    "random": torch.randperm(len(m), generator=torch.Generator().manual_seed(params.seed)),
}
sizes = [0, *(k for k in (1, 3, 10, 30, 100, 300, 1000, 3000) if k < len(m) / 2), len(m)]
partial_sums = pd.DataFrame(
    {"kept": name, "k": k, "error": 100 * error(terms[order[:k]].sum(0), mlp[layer])}
    for name, order in orders.items()
    for k in sizes
)

# %% tags=["hide-input"]
keep("background_partial_sums", partial_sums)
figure(
    rate_curves(
        partial_sums,
        "k",
        "error",
        panels=None,
        hue="kept",
        x_label="Neurons kept",
        label="Error (% of the output's length)",
        limits=None,
    ),
    caption=f"Rebuilding the last MLP's output from some of its neurons: {model_name}, one prompt.",
    alt="Two curves fall from 100% error with no neurons to none with all of them: one for the "
    "longest terms, and one for random terms.",
)

# %% tags=["remove-cell"]
halving = {
    name: int(
        ((terms[order].cumsum(0) - mlp[layer]).norm(dim=1) < mlp[layer].norm() / 2).int().argmax()
    )
    + 1
    for name, order in orders.items()
}
hundred = reference_table("background_partial_sums").query("k == 100").set_index("kept").error
say(
    longest_needed=halving["longest terms"],
    random_needed=halving["random"],
    reference_errors=f"{hundred['longest terms']:.0f}%, against {hundred['random']:.0f}%",
)

# %% [markdown]
# If all neurons mattered alike, the two curves would lie together. The further the first falls
# below the control, the more the work is concentrated. Here the error first drops under a half
# after {eval}`say.longest_needed` of the longest terms, or {eval}`say.random_needed` random ones.
# On the prompt of {ref}`the reference run <reference-run>`, the hundred longest leave an error of
# {eval}`say.reference_errors` for random ones. The paper has no such figure.
#
# This is one prompt and one block, and a neuron that writes a lot need not have anything to do with
# language. {ref}`ch-neurons` asks the sharper question of how much each term helps *one particular
# token*.
#
# ## From looking to changing
#
# Watching an activation tells us what goes along with a behaviour. To learn what *causes* it, we
# have to intervene. A **hook** is a function that is handed an activation in the middle of a run,
# and may change it. Setting a neuron's activation to zero is called **ablating** it.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 2.3: Your first hook (4 minutes)
# :class: important
# Write a hook that ablates one neuron, at every position of every prompt in the batch.
# TransformerLens calls it with the activations and with a `hook` argument that we do not need.
# Whatever it returns takes the activations' place.
# :::


# %% tags=["stub"]
def ablate(activations, hook, neuron):
    """activations is [batch, position, N]. Return it with one neuron set to zero."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Assign to a slice. A `:` takes the whole of an axis, and you may change the tensor in place.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def ablate(activations, hook, neuron):
    activations[:, :, neuron] = 0
    return activations


# %% tags=["check"]
check("ablate", globals())

# %% [markdown]
# Our two sums make a prediction. If we ablate neuron $k$ in the last block, the final stream must
# move by exactly $-m_k v_k$. We try it on the neuron with the longest term. `partial` fixes the
# hook's last argument, and the hook is attached only inside the `with` block.

# %%
neuron = int(orders["longest terms"][0])
hooks = [(f"blocks.{layer}.mlp.hook_post", partial(ablate, neuron=neuron))]

stream_name = f"blocks.{layer}.hook_resid_post"
with llm.bridge.hooks(fwd_hooks=hooks):
    new_logits, new_activations = llm.bridge.run_with_cache(batch, names_filter=[stream_name])

moved = new_activations[stream_name][0, -1].float().cpu() - final
assert error(moved, -terms[neuron]) < 10 * tolerance

# %% tags=["remove-cell"]
say(
    neuron=str(neuron),
    layer=layer,
    first_token=likeliest.token[0],
    before=f"{likeliest.probability[0]:.3f}",
    after=f"{new_logits[0, -1].float().softmax(-1)[top.indices[0]]:.3f}",
)

# %% [markdown]
# It does. Without neuron {eval}`say.neuron` of block {eval}`say.layer`, the probability of the
# token {eval}`say.first_token` goes from {eval}`say.before` to {eval}`say.after`. The edit in
# {ref}`ch-editing` is this same hook, applied to a chosen set of neurons.
#
# The prediction was exact only because no block comes after the last. A neuron in an earlier block
# has this **direct effect** on the stream, and also an **indirect effect**: every later block reads
# the changed stream, and writes something else. Cheap measures of importance often see only the
# first, which is why we will check them against real ablations.
#
# ## Where this study comes from
#
# **Mechanistic interpretability** tries to explain a network's behaviour by its internal parts.
# {cite:t}`rai2024practical` survey the field, and {cite:t}`sharkey2025open` list what it cannot yet
# do. One strand traces *circuits*, the few components that together carry out a task
# {cite:p}`wang2023interpretability,conmy2023towards`. Another reads hidden vectors as words, by
# sending them through the unembedding: the logit lens {cite:p}`nostalgebraist2020logit`, its
# trained successor the tuned lens {cite:p}`belrose2023eliciting`, and the same trick applied to
# weights {cite:p}`dar2023analyzing`.
#
# **Neurons as units of explanation.** Single units of image networks can stand for objects, and
# switching them off changes the output to match {cite:p}`bau2020understanding`. In language models,
# many output vectors promote a set of related tokens {cite:p}`geva2022transformer`, and facts have
# been traced to MLPs and rewritten there {cite:p}`dai2022knowledge,meng2022locating`. The paper
# takes its score for a neuron from {cite:t}`yu2024neuron`. One caution applies to all such work: a
# neuron may serve several unrelated purposes, so ablating it can do harm far from its intended use.
#
# **Many languages in one model.** Seen through a lens, Llama 2 favours the *English* word for its
# answer in the middle layers, and turns to the requested language only near the end
# {cite:p}`wendler2024llamas`. Which language plays that role depends on the training data
# {cite:p}`zhong2024beyond`. Studies of factual recall likewise find a shared stage followed by a
# language-specific one {cite:p}`fierro2025multilingual`, and trace wrong answers to the step
# between them {cite:p}`wang2025lost`. Neurons that respond to one language cluster in the first and
# last layers, and setting them can steer the language of the output
# {cite:p}`kojima2024multilingual,tang2024language`.
#
# **Confusion and its remedies.** {cite:t}`marchisio2024understanding` built the benchmark that we
# use, and found that examples in the prompt, cooler sampling and multilingual tuning all help. A
# little multilingual data goes a long way in tuning
# {cite:p}`shaham2024multilingual,kew2024turning`. These remedies work without saying what had gone
# wrong. {cite:t}`nie2025mechanistic` join the strands: if a model turns to the target language
# late, confusion may be that turn failing, and the neurons responsible could be found and switched
# off.
#
# ## What to take away
#
# - The next token is read from the residual stream at the last position.
# - The stream is the embedding plus what every attention layer and every MLP has added.
# - An MLP adds $\sum_k m_k v_k$. A neuron is one term: an activation times a fixed vector.
# - A hook can read or change any of these. Changing one is how we test a cause.
#
# Before we use any of this, we need a trustworthy measure of the behaviour: {ref}`ch-benchmark`.
