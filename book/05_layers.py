# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-layers)=
# # Layer by layer
#
# {ref}`ch-confusion-points` traced each confused reply to one token. That token is the end of a
# long computation: the model passes its input through a stack of layers, and only the last one is
# turned into words. Did the model mean to write English all along? Or was it on its way to the
# right language, and failed at the last moment?
#
# {cite:t}`nie2025mechanistic` give a clear answer for Llama-3-8B-Instruct, in their Section 4.1.
# The middle layers favour English in *every* reply. In a correct reply the last few layers then
# turn to the target language, and in a confused one that turn fails to happen. To test this, we
# need a way to ask a layer what it would say, and a way to tell which language its answer is in.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - read a hidden layer as a prediction, with the **logit lens** and the **tuned lens**;
# - give a language to a single token, even to a fragment of a Chinese character;
# - find the layers at which correct and confused replies part;
# - tell what the model does from what the instrument, or the design of the experiment, puts there.
#
# **Time:** about 35 minutes, of which the exercises take 14.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
languages = ["es", "zh"]
n_test = 48  # held-out prompts a language
lens = "fitted"  # or the name or folder of a published tuned lens
lens_languages = []  # the languages to look at; empty means all
lens_paragraphs = 24  # paragraphs a language, and as many chats, to fit the lens on
lens_steps = 0  # steps of KL training after the regression
token_languages = "wordfreq"  # or "detector", as in the paper

# %% tags=["hide-cell"]
import pandas as pd
import torch
from IPython.display import display

from nblib.exercises import check
from nblib.explain.layers import first_late_layer, group_gaps, layer_claims, parting_layers
from nblib.explain.lens import Lens, fit_lens, held_out_kl, lens_grid, load_lens, top_tokens
from nblib.explain.tokens import label_tokens, language_shares, token_frequencies, token_texts
from nblib.measure.contrasts import means
from nblib.measure.languages import language_name
from nblib.params import Params
from nblib.show.findings import badge
from nblib.show.layers import layer_curves
from nblib.show.page import figure, keep, say
from nblib.show.style import use_style
from nblib.show.tables import table, wide
from nblib.show.tokens import token_chips, token_grid
from nblib.study import Study
from nblib.study.beside import named, reference_caption, reference_verdicts
from nblib.study.examples import example_card
from nblib.study.explorers import explore_lens

params = Params.from_notebook(globals())
use_style()
study = Study(params)
llm, llm_name = study.model, study.model.public_name
n_layers, late = llm.n_layers, first_late_layer(llm.n_layers)

# %% [markdown]
# ## Where to look
#
# Each test reply has one position at which its language was settled, which we call its *point*. In
# a confused reply that is the confusion point. In a correct reply it is the first token of the
# target language. We give the model everything before the point, and watch it choose that token.
#
# Our running example is the first confused test reply.

# %%
points = {language: study.points(language) for language in study.lens_languages}
every_point = pd.concat(points.values(), ignore_index=True)
confused = every_point[every_point["group"] == "confused"]

# If nothing is confused, the start of the first reply stands in.
stand_in = study.answer(study.prompts("test", study.lens_languages)).assign(point=0)
example = (confused if len(confused) else stand_in).iloc[0]
prefix = [*example["prompt_ids"], *example["completion_ids"][: example["point"]]]

# %% tags=["hide-input"]
example_card(study, example, "The first confused test reply")

# %% [markdown]
# ## The logit lens
#
# A transformer keeps one vector for each position, the *residual stream*. It starts as the token's
# embedding $h_0$, and each of the $L$ blocks adds something to it, giving $h_1, \dots, h_L$. We
# call $h_l$ *layer* $l$. The prediction comes from the last one alone, by way of a normalisation
# and the unembedding matrix $W_U$, which has a row for each token:
#
# $$
# p = \operatorname{softmax}\big(W_U \operatorname{norm}(h_L)\big)
# $$ (layers-prediction)
#
# Since blocks only add, every $h_l$ lives in the same space as $h_L$, and nothing stops us from
# putting it into the same formula. That is the **logit lens** {cite:p}`nostalgebraist2020logit`:
# what the model would say if all its remaining blocks added nothing.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 5.1: Unembed a layer (5 minutes)
# :class: important
# Write the logit lens: apply Equation {eq}`layers-prediction` to the stream at every layer at once.
# :::


# %% tags=["stub"]
def unembed(h, norm, W_U):
    """Each layer's probabilities for the next token: [layers, vocabulary].

    h is [layers, width], and W_U is [vocabulary, width]. norm(h) applies the model's final norm.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Three steps, from the inside of the formula outwards. With a row of `h` for each layer, you
# multiply by the transpose, `W_U.T`.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def unembed(h, norm, W_U):
    return (norm(h) @ W_U.T).float().softmax(-1)


# %% tags=["check"]
check("unembed", globals())

# %% [markdown]
# TransformerLens gives us the residuals. At the last layer, the lens must return the model's own
# prediction.

# %%
names = [f"blocks.{layer}.hook_resid_pre" for layer in range(n_layers)]
names.append(f"blocks.{n_layers - 1}.hook_resid_post")
norm, W_U = llm.hf.model.norm, llm.hf.lm_head.weight
logits, seen = llm.bridge.run_with_cache(
    torch.tensor([prefix], device=llm.hf.device), names_filter=names
)
residuals = torch.stack([seen[name][0, -1].to(W_U) for name in names])  # [layers + 1, width]
by_logit_lens = unembed(residuals, norm, W_U)  # [layers + 1, vocabulary]

tolerance = 1e-4 if llm.dtype == torch.float32 else 0.05
assert (by_logit_lens[-1] - logits[0, -1].float().softmax(-1)).abs().max() < tolerance

# %% [markdown]
# ## The tuned lens
#
# The logit lens has a flaw. The model was trained so that $W_U$ can read $h_L$, and nothing obliges
# an earlier layer to use the same directions for the same things. If the lens shows nonsense at
# some layer, the layer may know nothing yet, or we may be unable to read it.
#
# The **tuned lens** {cite:p}`belrose2023eliciting` gives each layer a *translator*: an affine map
# that guesses what the remaining blocks will add.
#
# $$
# q_l = \operatorname{softmax}\big(W_U \operatorname{norm}(h_l + A_l h_l + b_l)\big)
# $$ (layers-tuned)
#
# With $A_l = 0$ and $b_l = 0$ this is the logit lens again. The model stays frozen, and no labels
# are needed: the translators are fitted so that $q_l$ comes close to the model's own prediction
# $p$, as measured by the Kullback–Leibler divergence $\mathrm{KL}(p \,\|\, q_l)$.
#
# Descending on that divergence means unembedding every token at every layer, again and again, which
# is too slow for a laptop. So we first solve an easier problem that has a closed form, a ridge
# regression that makes $h_l + A_l h_l + b_l$ close to $h_L$. The parameter `lens_steps` adds KL
# training from there.
#
# A translator learns the habits of the text that it is fitted on, and a lens fitted on English
# would lean to English. Ours sees paragraphs and chats in English and in each target language, all
# from the selection split.

# %%
logit_lens = Lens(llm)
if params.lens == "fitted":
    tuned_lens = fit_lens(llm, study.lens_sequences("selection"), params.lens_steps, params.seed)
else:
    tuned_lens = load_lens(llm, params.lens)

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 5.2: Translate a layer (5 minutes)
# :class: important
# Apply each layer's translator to that layer's stream. The result is what Equation
# {eq}`layers-tuned` passes to the norm.
# :::


# %% tags=["stub"]
def translate(h, A, b):
    """Each layer's guess at the final stream: [layers, width].

    h and b are [layers, width], and A is [layers, width, width].
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Write it for one layer first, as a matrix times a vector and two more terms. Then loop over the
# layers, or use `torch.einsum`.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def translate(h, A, b):
    return h + torch.einsum("lij,lj->li", A, h) + b


# %% tags=["check"]
check("translate", globals())

# %% [markdown]
# The tuned lens is now the logit lens of the translated stream. We check it against the library,
# and set the two lenses side by side on our example.

# %%
A, b = tuned_lens.translators["weight"], tuned_lens.translators["bias"]
h = residuals.float().cpu()
h = torch.cat([translate(h[:-1], A, b), h[-1:]])  # h_L needs no help
by_tuned_lens = unembed(h.to(W_U), norm, W_U)

for layer in (0, n_layers // 2, n_layers):
    from_library = tuned_lens.logits(residuals[layer], layer).softmax(-1)
    assert (by_tuned_lens[layer] - from_library).abs().max() < tolerance


# %% tags=["hide-input"]
def chips(token_ids):
    labelled = study.label(pd.DataFrame({"token_id": token_ids}), example["language"])
    return token_chips(labelled["token"], labelled["kind"])


some_layers = sorted({round(share * n_layers) for share in (0, 0.25, 0.5, 0.75, 0.9, 1)})[::-1]
table(
    pd.DataFrame(
        {
            "layer": some_layers,
            "logit lens": [chips(by_logit_lens[n].topk(4).indices.tolist()) for n in some_layers],
            "tuned lens": [chips(by_tuned_lens[n].topk(4).indices.tolist()) for n in some_layers],
        }
    ),
    "The four likeliest tokens at the example's point. A dot stands for a space. English tokens "
    "are orange and in italics, and those of the target language are blue and bold.",
)

# %% [markdown]
# The top row is the model's real prediction, so there the lenses agree. Further down, ask of each
# column whether its tokens could begin a reply at all.
#
# ### Is the tuned lens any better?
#
# One example proves nothing. A better test is the divergence from the model's prediction on text
# that the lens was not fitted on. Zero is perfect, and each further nat means, roughly, that the
# lens gives the right tokens $e$ times too little probability.

# %%
held_out = study.lens_sequences("test")[:: min(params.n_paragraphs, 12)]  # a sample is enough
lenses = {"tuned lens": tuned_lens, "logit lens": logit_lens}
divergence = pd.concat(held_out_kl(one, held_out).assign(lens=name) for name, one in lenses.items())

# %% tags=["hide-input"]
keep("layers_lens_kl", divergence)
kl = divergence.pivot(index="layer", columns="lens", values="kl").iloc[:-1]
wins = int((kl["tuned lens"] < kl["logit lens"]).sum())
say(
    wins=wins,
    n_layers=n_layers,
    middle=n_layers // 2,
    kl_tuned=kl["tuned lens"][n_layers // 2],
    kl_logit=kl["logit lens"][n_layers // 2],
    kl_advice="So we take it as our main instrument, as the paper does."
    if wins > n_layers / 2
    else "That is a poor lens: fit it on more text, with a larger lens_paragraphs, before you "
    "trust what follows.",
)
figure(
    layer_curves(divergence, "kl", [], "lens", label="KL divergence (nats)", log=True),
    caption=f"How far each lens is from the final prediction of {llm_name}, on every eighth token "
    f"of {len(held_out)} held-out paragraphs and chats. Lower is better. "
    "The scale is logarithmic above 1.",
    alt=f"KL divergence by layer for two lenses. The tuned lens is lower at {wins} of {n_layers} "
    "layers, and both are zero at the last.",
)

# %% [markdown]
# The tuned lens is the closer one at {eval}`say.wins` of the {eval}`say.n_layers` layers below
# the last. At layer {eval}`say.middle` it is {eval}`say.kl_tuned` nats from the model's
# prediction, against {eval}`say.kl_logit` for the logit lens. {eval}`say.kl_advice`
#
# :::{admonition} The two lenses answer different questions
# :class: note
# The tuned lens shows what can be *predicted* from a layer. If a layer held an English word and a
# note saying "translate this", a good translator would show the translation, and hide the English.
# The logit lens shows what a layer *already says* in the output's own terms, noise included. It is
# the one with which {cite:t}`wendler2024llamas` found English in the middle layers of Llama 2. We
# will keep both.
# :::
#
# ## The language of a token
#
# The lens gives us tokens, and we want languages. The paper asks a language detector about each
# token. But detectors are built for sentences. What is the language of `a`, of `tion`, or of two of
# the three bytes of a Chinese character?
#
# We can turn the question round, and ask how often each language *uses* the token. Take a
# language's word list, with frequencies {cite:p}`speer2022wordfreq`, and run it through the model's
# tokenizer. Counting the pieces gives $P(t \mid \text{language})$ for every token $t$, fragments
# included. Bayes' rule, with even odds to begin with, then gives
#
# $$
# P(\text{target} \mid t) =
# \frac{P(t \mid \text{target})}{P(t \mid \text{target}) + P(t \mid \text{English})}
# $$ (layers-posterior)
#
# A token belongs to the target language if this is at least 0.9, and to English if it is at most
# 0.1. Everything else belongs to neither: what the two share, what has no letters, and what neither
# uses.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 5.3: Give a token its language (4 minutes)
# :class: important
# Label one token by Equation {eq}`layers-posterior` and those two thresholds.
# :::


# %% tags=["stub"]
def token_kind(in_target, in_english):
    """ "target", "english" or "neither", from P(t | target) and P(t | English), both above zero."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Only the ratio matters. A rare token can be as telling as a common one.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def token_kind(in_target, in_english):
    posterior = in_target / (in_target + in_english)
    return "target" if posterior >= 0.9 else "english" if posterior <= 0.1 else "neither"


# %% tags=["check"]
check("token_kind", globals())

# %% [markdown]
# Let us try it on the end of the example's prompt and on the model's top choices.

# %%
token_ids = llm.tokenizer.encode(example["prompt"], add_special_tokens=False)[-6:]
token_ids += by_logit_lens[-1].topk(4).indices.tolist()

floor = 1e-8  # leaves a token that neither language uses at one half
in_target = token_frequencies(llm, example["language"])[token_ids].numpy() + floor
in_english = token_frequencies(llm, "en")[token_ids].numpy() + floor
kinds = list(map(token_kind, in_target.tolist(), in_english.tolist()))

labelled = label_tokens(llm, pd.DataFrame({"token_id": token_ids}), example["language"])
assert kinds == list(labelled["kind"])

# %% tags=["hide-input"]
target_name = language_name(example["language"])
detected = study.detector.detect([llm.decode([token]).strip() for token in token_ids])
table(
    pd.DataFrame(
        {
            "token": [token_chips([t], [k]) for t, k in zip(labelled["token"], kinds, strict=True)],
            f"In {target_name}": 1e6 * in_target,
            "In English": 1e6 * in_english,
            "P(target | token)": in_target / (in_target + in_english),
            "Our label": pd.Series(kinds).replace({"target": target_name, "english": "English"}),
            "The detector's": [code and language_name(code) for code in detected],
        }
    ),
    "Uses in a million tokens of each language, and the labels that follow. A token that is only "
    "part of a character is shown as its bytes.",
    digits={"P(target | token)": 2},
)

# %% [markdown]
# Which rule should we believe? We can test both where the answer is known. In a held-out paragraph
# of one language, a rule may decline to label a token, but it should not give it to the other side.

# %%
judged = []
for language in study.lens_languages:
    for written_in, truth in ((language, "target"), ("en", "english")):
        paragraphs = study.paragraphs("test", written_in)["text"]
        ids = llm.tokenizer.encode(" ".join(paragraphs), add_special_tokens=False, verbose=False)
        for rule, asked in (("word frequencies", None), ("detector", study.detector)):
            kind = label_tokens(llm, pd.DataFrame({"token_id": ids}), language, asked)["kind"]
            right, undecided = (kind == truth).mean(), (kind == "neither").mean()
            judged.append((language, written_in, rule, len(ids), right, undecided))

# %% tags=["hide-input"]
judged = pd.DataFrame(judged, columns=["target", "text_in", "rule", "tokens", "right", "neither"])
judged[["right", "neither"]] *= 100
judged["wrong"] = 100 - judged["right"] - judged["neither"]
keep("layers_token_rules", judged)
by_rule = judged.groupby("rule")[["right", "wrong"]].mean()
say(
    frequencies_right=by_rule["right"]["word frequencies"],
    frequencies_wrong=by_rule["wrong"]["word frequencies"],
    detector_right=by_rule["right"]["detector"],
    detector_wrong=by_rule["wrong"]["detector"],
    rule="word frequencies" if params.token_languages == "wordfreq" else "the detector",
)
table(judged, f"How each rule labels the tokens of held-out text (%), for {llm_name}'s tokenizer.")

# %% [markdown]
# On average, word frequencies label {eval}`say.frequencies_right`% of the tokens rightly and
# {eval}`say.frequencies_wrong`% wrongly. The detector's figures are {eval}`say.detector_right`%
# and {eval}`say.detector_wrong`%. This run uses {eval}`say.rule`; the parameter `token_languages`
# switches between the two.
#
# Keep the *neither* column in mind. A language that shares its alphabet with English loses many of
# its tokens to it, so the shares below do not add up to one. Our rule also knows only two sides: a
# Portuguese token would pass as Spanish, if Spanish uses it and English does not.
#
# ## One reply, every layer
#
# Now we can draw the paper's Figure 1b. Each column is a position. Read it from the bottom, where a
# token goes in, to the top, where the next token comes out. A cell holds that layer's best guess at
# the next token. The framed column is the one that chooses the point.


# %%
def read_around_point(reply, one_lens):
    ids = [*reply["prompt_ids"], *reply["completion_ids"]]
    chooser = len(reply["prompt_ids"]) + reply["point"] - 1  # a position predicts the next token
    first = chooser - min(reply["point"], 2)
    grid = lens_grid(one_lens, ids, range(first, min(first + 7, len(ids))))
    grid = study.label(grid, reply["language"]).assign(input=token_texts(llm, grid["input_id"]))
    return grid, chooser


# %% tags=["hide-input"]
def show_grid(reply, lens_name, what):
    grid, chooser = read_around_point(reply, lenses[lens_name])
    shown = (grid["layer"] >= late) | (grid["layer"] % max(1, n_layers // 8) == 0)
    caption = f"{what}, through the {lens_name}. Below layer {late}, only some layers are shown."
    display(token_grid(grid[shown], caption, marked=chooser))


show_grid(example, "tuned lens", f"The example reply of {llm_name}")

# %% [markdown]
# In the framed column, look for the lowest layer from which the colour no longer changes. Then look
# to the right, where the model has read its own choice, and see how early the same colour appears
# there. For comparison, here is the first correct test reply in the same language, and then our
# example again through the logit lens.

# %% tags=["hide-input"]
correct = points[example["language"]].query("group == 'correct'")
if len(correct):
    reply = correct.iloc[0]
    display(example_card(study, reply))
    show_grid(reply, "tuned lens", "The first correct reply")
else:
    print(f"No test reply in {target_name} is correct in this run.")
show_grid(example, "logit lens", "The example reply")

# %% [markdown]
# ### Try it
#
# Type a prompt, and slide through the layers at its point. Find the layer at which the winning
# token first enters the top ten. Is it the same layer for both lenses?

# %%
explore_lens(study)

# %% [markdown]
# ## Every reply
#
# A grid shows only the top token, and only one reply. The paper's Figure 2 takes the ten likeliest
# tokens of each layer, at the point of every reply. It counts those of each language, and sums
# their probabilities.


# %%
def read_shares(one_lens, language, prefixes):
    """For each reply and layer, the count and probability of each language in the top ten."""
    top = study.label(top_tokens(one_lens, list(prefixes), k=10), language)
    shares = language_shares(top, ["sample", "layer"])
    reply = prefixes.index[shares["sample"].tolist()]
    return shares.assign(
        sample=reply, language=language, group=points[language]["group"][reply].array
    )


def read_at_points(one_lens):
    tables = [read_shares(one_lens, code, found["prefix_ids"]) for code, found in points.items()]
    return pd.concat(tables, ignore_index=True)


shares = read_at_points(tuned_lens)


# %% tags=["hide-input"]
def show_shares(readings, value, lens_name):
    label, limit = {"count": ("Tokens in the top 10", 10), "probability": ("Probability", 1)}[value]
    ordered = readings.sort_values("group", ascending=False, kind="stable")
    summary = means(ordered, value, ["language", "group", "kind", "layer"])
    keep(f"layers_{lens_name.split()[0]}_{value}", summary)
    if summary.empty:
        print("No reply has a point in this run, so there is nothing to draw.")
        return
    panels = ["language", "group"]
    figure(
        layer_curves(summary, value, panels, label=label, limits=(0, 1.03 * limit), late=late),
        caption=f"The {value} of English and of target-language tokens among each layer's top ten, "
        f"through the {lens_name}, at the points of {llm_name}'s test replies. Bands are 95% "
        "intervals of the mean. The last quarter of the layers is shaded.",
        alt=f"Curves of the {value} of English and target-language tokens by layer, in a panel for "
        "the correct and for the confused replies of each language.",
    )


show_shares(shares, "count", "tuned lens")
show_shares(shares, "probability", "tuned lens")

# %% tags=["remove-cell"]
sizes = pd.crosstab(every_point["language"], every_point["group"])
sizes = sizes.reindex(index=study.lens_languages, columns=["correct", "confused"], fill_value=0)
thin = [
    f"{language_name(code)} has {n or 'no'} {group} test {'reply' if n == 1 else 'replies'}"
    for (code, group), n in sizes.stack().items()
    if n < 10
]
say(
    thin=f"Read small groups with care: {'; '.join(thin)}."
    if thin
    else "Every group has at least ten replies.",
    late=late,
)

# %% [markdown]
# The count says which language fills the shortlist, however unsure the layer is. The probability
# also grows as the layer makes up its mind. {eval}`say.thin`
#
# If this model behaves like the paper's, English leads through the middle of *both* panels of a
# language. In the correct panel the target language then climbs steeply and overtakes it within the
# shaded layers, while in the confused panel it stays low.
#
# Be careful with the right-hand edge. The last layer is the model's output, and we sorted the
# replies into groups by their output, so the groups *must* differ there. That is no finding. The
# finding is **where** they begin to differ.
#
# ## Where do the groups part?
#
# Let us give each reply one number a layer, its *lean*: the probability of the target language
# minus that of English. The *gap* is the mean lean of the correct replies minus that of the
# confused ones. It is zero for as long as the lens cannot tell them apart.
#
# Before we draw it, there is a flaw in the comparison to deal with. The groups differ in their
# outcome, but also in **where we read them**. A confusion point is often the reply's first token,
# while a correct reply may open with a quotation mark, a digit or a token that both languages
# share, so that its point comes later. It can also be the other way round, if confused replies
# start well and slip after a few words.

# %% tags=["hide-input"]
places = every_point.assign(at_first_token=every_point["point"] == 0)
table(
    means(places, "at_first_token", ["language", "group"], scale=100),
    "Replies whose point is their very first token (%), with 95% intervals.",
)

# %% [markdown]
# At a later position the model is reading a different token, perhaps the first half of a word or of
# a character. Even layer 0, which is nothing but that token's embedding, could then tell the groups
# apart, with no decision about language behind it.
#
# The control is to read **both groups at the first position of the reply**. With a chat template,
# the token there is the same for every prompt, so the gap at layer 0 is exactly zero, and any later
# gap has been computed from the prompt. The control has its own price: a reply whose point comes
# later may not have chosen its language yet, which makes the final gap smaller.


# %%
def read_at_start(one_lens, language):
    later = points[language].query("point > 0")  # the others have been read there already
    known = shares[(shares["language"] == language) & ~shares["sample"].isin(later.index)]
    return pd.concat([known, read_shares(one_lens, language, later["prompt_ids"])])


readings = {
    "tuned lens": shares,
    "first position": pd.concat([read_at_start(tuned_lens, language) for language in points]),
    "logit lens": read_at_points(logit_lens),
}
gaps = {name: group_gaps(reading) for name, reading in readings.items()}

# %% tags=["hide-input"]
all_gaps = pd.concat(gap.assign(reading=name) for name, gap in gaps.items())
keep("layers_gaps", all_gaps)
if len(all_gaps):
    figure(
        layer_curves(
            all_gaps.query("reading != 'logit lens'").replace({"first position": "control"}),
            "difference",
            hue="reading",
            label="Gap in lean",
            late=late,
        ),
        caption=f"The lean of {llm_name}'s correct replies minus that of its confused ones, with "
        "95% intervals: through the tuned lens at each reply's point, and, as the control, through "
        "the same lens at the first position of every reply. The largest possible gap is 2.",
        alt="The gap between correct and confused replies by layer, for each language, read at the "
        "points and at the first position.",
    )
partings = pd.concat(parting_layers(gap).assign(reading=name) for name, gap in gaps.items())
partings = partings[["language", "reading", "clear_from", "half_from"]]
keep("layers_parting", partings)
table(
    partings.sort_values("language", kind="stable"),
    f"Where the groups part, out of {n_layers} layers. A dash means that even the last layer shows "
    "no clear gap. A language needs both groups to appear here.",
    headers={"clear_from": "Interval above zero from", "half_from": "Half the final gap from"},
)


# %% tags=["remove-cell"]
def landmark(reading, column):
    found = partings[partings["reading"] == reading].dropna()
    pairs = zip(found["language"], found[column], strict=True)
    return [f"layer {n} in {language_name(code)}" for code, n in pairs] or "no layer"


say(
    clear_at_points=landmark("tuned lens", "clear_from"),
    clear_at_start=landmark("first position", "clear_from"),
    half_at_start=landmark("first position", "half_from"),
)

# %% [markdown]
# Read at their points, the groups are clearly apart from {eval}`say.clear_at_points`. Read at the
# first position, they are apart from {eval}`say.clear_at_start`, and half of the final gap is in
# place from {eval}`say.half_at_start`. An early gap that the control removes came from where we
# looked. One that survives it means that the prompt has already tilted the model by that layer.
#
# The two landmarks say different things. The first marks where a difference can be *detected*, and
# it moves earlier as the sample grows. The second marks where the difference becomes *large*.
#
# ## A second opinion from the logit lens
#
# The tuned lens is itself a small trained model, so some of what it shows may be its own guess. In
# the early layers, which hold little about the next token, it falls back on what was common in its
# training text. Layer 0 shows how much: it has seen one token and nothing of the prompt, so any
# lean there is the lens's habit, or that one token's. If a curve starts with English ahead and
# stays level, the middle layers have added no English of their own. The logit lens has learned
# nothing, and makes different mistakes.

# %% tags=["hide-input"]
show_shares(readings["logit lens"], "probability", "logit lens")

# %% [markdown]
# Trust what the two lenses agree on. English in the early layers of this plot is weak evidence by
# itself: most of an English-centric vocabulary is English, so even an unreadable vector will tend
# to land on English tokens.
#
# ## The paper's claims, in this run
#
# The paper's Figure 2 has no numbers to compare with, so we turn its description into three tests.
# By *late* we mean the last quarter of the model, here from layer {eval}`say.late`.
#
# English first
# : In correct replies, the mean lean over the middle third of the layers is towards English.
#
# Late turn
# : In correct replies, the lean rises more in the late layers than between the middle third and
#   them.
#
# Late parting
# : More of the gap between the groups opens in the late layers than before them.
#
# Each is measured as a difference in probability that is positive if the claim is right. It *holds*
# if its 95% interval lies above zero, and *does not hold* if the interval rules out as much as
# 0.05.

# %%
claims = pd.concat(
    layer_claims(reading, n_layers).assign(reading=name) for name, reading in readings.items()
)

# %% tags=["hide-input"]
keep("layers_claims", claims)
main = claims[claims["reading"] == "tuned lens"].drop(columns=["reading", "verdict"])
verdicts = claims.assign(verdict=claims["verdict"].map(badge))
verdicts = wide(verdicts, ["claim", "language"], "reading", "verdict")
table(
    main.merge(verdicts) if len(main) else main,
    f"The three claims for {llm_name}. The difference is that of the tuned lens at the points; the "
    "verdicts are for each of our three readings. The paper describes all three for "
    "Llama-3-8B-Instruct, in Arabic, Chinese, Portuguese and Turkish.",
    digits=2,
)


# %% tags=["remove-cell"]
def standing(claim):
    """Where the main reading supports a claim, and whether the other two agree."""
    rows = claims[claims["claim"] == claim]
    parts = []
    for language, part in rows.groupby("language", sort=False):
        verdict = part["verdict"].iloc[0].replace("too few samples", "is undecided")
        agreed = "all readings agree" if part["verdict"].nunique() == 1 else "the readings differ"
        parts.append(f"{verdict} in {language_name(language)} ({agreed})")
    return parts or "cannot be tested, for lack of replies"


say(
    english_first=standing("English first"),
    late_turn=standing("late turn"),
    late_parting=standing("late parting"),
)

# %% [markdown]
# By the main reading, the tuned lens at the points:
#
# - *English first* {eval}`say.english_first`.
# - *Late turn* {eval}`say.late_turn`.
# - *Late parting* {eval}`say.late_parting`.
#
# A verdict is about this model and these prompts. A small model that often copies its prompt can
# reach the right language by another road than a large one that answers in it, so a claim that
# fails here is not refuted for the paper's model.
#
# ## The reference run
#
# {ref}`The reference run <reference-run>` looks at the paper's own four languages, and at Spanish.
# This is its version of the paper's Figure 2.

# %% tags=["hide-input"]
curves = named("layers_tuned_probability")
figure(
    layer_curves(
        curves,
        "probability",
        ["language", "group"],
        limits=(0, 1.03),
        late=first_late_layer(int(curves["layer"].max())),
    ),
    caption=reference_caption(
        "The probability of English and of target-language tokens among each layer's top ten, "
        "through the tuned lens, with 95% intervals."
    ),
    alt="Curves of the probability of English and target-language tokens by layer, for correct and "
    "confused replies in five languages.",
)
reference_verdicts("english_middle", "late_transition")

# %% [markdown]
# Mind the number of replies in each panel's title. And where the model mostly echoes, a late turn
# to the target language may be no more than the moment at which it starts to copy.
#
# ## What to take away
#
# - A lens turns a hidden layer into a prediction. The logit lens reads the layer as it is. The
#   tuned lens first corrects it, and can be checked by its divergence on held-out text.
# - A token's language is better asked of word frequencies than of a sentence detector, and many
#   tokens have none. Test a labelling rule where you know the answer.
# - Groups that were chosen by their output must differ at the output. Ask where they begin to
#   differ, and make sure that you read them at the same place.
# - A lens shows what can be read from a layer, and not what the model uses. It tells us where to
#   look. {ref}`ch-neurons` asks which parts of those layers write the wrong token.
