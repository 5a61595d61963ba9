# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-better-edit)=
# # A better edit
#
# The paper's edit asks a lot of whoever wants to use it. It needs a multilingual twin of the model,
# and anyone who has one could simply use that. It picks other neurons for each language, so a
# server must know the language before it answers. And it picks each neuron for its own effect on
# one token, never asking what the hundred do together. Can we find **one** set of neurons for all
# languages, from nothing but the model and some prompts?
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - make a teacher out of the model itself;
# - turn a choice of neurons into something that gradient descent can solve;
# - give the obvious alternatives a fair chance;
# - measure what a repair costs, and how far it carries.
#
# **Time:** about 40 minutes, of which the exercises take 18.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
languages = ["es", "zh"]  # one edit serves them all
n_test = 48
n_neurons = 100  # the most that the edit may switch off
n_baseline = 16  # selection prompts on which each baseline's setting is chosen
learned_counts = [30]  # further sizes for the sweep
learned_sweep = "truncate"  # or "refit": a fit of its own for each size
unseen_languages = ["fr", "it", "tr"]  # left out of the fit
n_unseen = 16

# %% tags=["hide-cell"]
from functools import partial

import pandas as pd
import torch
from IPython.display import display

from nblib.exercises import check
from nblib.explain.lens import top_tokens
from nblib.explain.neurons import mean_activations, promoted_tokens
from nblib.explain.tokens import FLOOR, language_shares, token_frequencies
from nblib.fix.baselines import BASELINES
from nblib.fix.checkup import changes, examine
from nblib.fix.learned import first_gated_layer, learn_edit
from nblib.fix.teacher import logit_bias
from nblib.measure.contrasts import contrasts, means, overall
from nblib.measure.languages import language_name
from nblib.measure.metrics import summarise
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.findings import change_in_words, changes_table, contrast_table, verdict_in_words
from nblib.show.layers import layer_bars, layer_curves
from nblib.show.page import figure, keep, say
from nblib.show.rates import rate_curves, rate_dots
from nblib.show.style import use_style
from nblib.show.tables import table, wide
from nblib.show.tokens import token_chips
from nblib.study import Study, beside
from nblib.study.beside import named, reference_caption
from nblib.study.examples import side_by_side
from nblib.study.explorers import explore_edits

params = Params.from_notebook(globals())
study = Study(params)
llm, name = study.model, study.model.public_name
use_style()

# %% [markdown]
# ## A teacher from the model itself
#
# A confused model often has a reply in the right language close behind its first choice. All it
# lacks is a preference. {ref}`We already know <ch-layers>` how often each token $t$ occurs in the
# target language and in English, $p_\text{target}(t)$ and $p_\text{en}(t)$, so we can supply one.
# To each token's logit we add
#
# $$
# b_t = 2 \max\left(-8,\ \log \frac{p_\text{target}(t) + \varepsilon}
# {p_\text{target}(t) + p_\text{en}(t) + \varepsilon}\right).
# $$ (better-bias)
#
# This is far below zero for a token that only English has, and near zero for one that only the
# target language has. For punctuation and the end token, which are in neither word list, it is
# exactly zero.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 10.1: The teacher's bias (4 minutes)
# :class: important
# Compute Equation {eq}`better-bias` for the whole vocabulary.
# :::


# %% tags=["stub"]
def teacher_bias(p_target, p_english, eps):
    """What to add to each token's logit: [vocabulary], like the two frequencies."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# `clamp(min=...)` takes the larger of each element and a number. Mind which step comes last.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def teacher_bias(p_target, p_english, eps):
    return 2 * torch.log((p_target + eps) / (p_target + p_english + eps)).clamp(min=-8)


# %% tags=["check"]
check("teacher_bias", globals())

# %% [markdown]
# On the real word frequencies, it must be the library's bias.

# %%
example = study.targets[0]
p_target, p_english = token_frequencies(llm, example), token_frequencies(llm, "en")
bias = teacher_bias(p_target, p_english, FLOOR)
torch.testing.assert_close(bias, logit_bias(llm, example), atol=1e-4, rtol=0)

# %% [markdown]
# Here is what it does at the first confusion point of the selection prompts, or at the start of a
# reply if there is none.

# %%
found = study.confused(example, "selection")
first_prompt = study.prompts("selection", example).prompt[0]
prefix = found.prefix_ids[0] if len(found) else llm.encode(first_prompt, **study.prompting)
ids = torch.tensor([prefix], device=llm.hf.device)
logits = llm.hf(ids, logits_to_keep=1).logits[0, -1].float().cpu()
teacher = (logits + bias).softmax(-1)

# %% tags=["hide-input"]
rows = []
for who, probabilities in (("The model", logits.softmax(-1)), ("The teacher", teacher)):
    top = probabilities.topk(8)
    labelled = study.label(pd.DataFrame({"token_id": top.indices.tolist()}), example)
    english_mass = float(top.values[(labelled.kind == "english").tolist()].sum())
    rows.append((who, token_chips(labelled.token, labelled.kind), english_mass))
table(
    pd.DataFrame(rows, columns=["Who", "Likeliest next tokens", "Probability of the English ones"]),
    f"The next token after “{found.prompt[0] if len(found) else first_prompt}” and any start of a "
    f"reply, for {name} with and without the bias. English tokens are orange, and "
    f"{language_name(example)} ones blue.",
    digits=2,
)

# %% [markdown]
# The teacher is already a remedy, and we will test it as one. But it must be told the language of
# every request, and it would spoil a reply that *should* be English. We want its behaviour in the
# weights, where the prompt itself decides.
#
# ## Choosing neurons by gradient descent
#
# There are far too many sets of a hundred neurons to try. So we soften the choice. Each neuron $k$
# in the upper layers gets a *closure* $c_k$ between 0 and 1, and writes $(1 - c_k)\, m_k v_k$ in
# place of $m_k v_k$. The edited model's prediction $q_c$ is now a smooth function of $c$, and we
# look for
#
# $$
# \min_c\ \underbrace{\mathrm{KL}(\text{teacher} \,\|\, q_c)}_{\text{target-language prompts}}
# + \underbrace{\mathrm{KL}(\text{original} \,\|\, q_c)}_{\text{all that should stay}}
# \quad \text{with} \quad \textstyle\sum_k c_k \le n .
# $$ (better-objective)
#
# The first term is taken along the teacher's own replies, so we need no answers. The second is
# taken on English prompts and on plain text.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 10.2: A hook with a slope (4 minutes)
# :class: important
# Write the soft version of the ablation hook. A closure of 0 leaves a neuron as it is, and a
# closure of 1 switches it off. Gradients must be able to flow back to the closures.
# :::


# %% tags=["stub"]
def gate(activations, hook, closure):
    """activations is [batch, position, N], and closure is [N]. Return the gated activations."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# One multiplication, which broadcasts by itself. Assigning zeros would leave nothing to
# differentiate.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def gate(activations, hook, closure):
    return activations * (1 - closure).to(activations)


# %% tags=["check"]
check("gate", globals())

# %% [markdown]
# One backward pass now gives the slope for every neuron at once. Here it is for our one position,
# and the last layer.

# %%
closure = torch.zeros(llm.n_neurons, requires_grad=True)
last = f"blocks.{llm.n_layers - 1}.mlp.hook_post"


def mismatch(closure):
    """The cross-entropy from the teacher, which is the KL divergence plus a constant."""
    hooks = [(last, partial(gate, closure=closure))]
    edited_logits = llm.bridge.run_with_hooks(ids, fwd_hooks=hooks)[0, -1]
    return -(teacher * edited_logits.float().cpu().log_softmax(-1)).sum()


before = mismatch(closure)
before.backward()

# %% [markdown]
# A negative slope says that closing the neuron brings the model nearer to its teacher. A slope only
# speaks for a small step, so we take one: the ten steepest neurons, closed by a tenth.

# %%
step = torch.zeros(llm.n_neurons)
step[closure.grad.topk(10, largest=False).indices] = 0.1
after = mismatch(step)
assert after < before

# %% tags=["remove-cell"]
say(before=f"{before.item():.2f}", after=f"{after.item():.2f}")

# %% [markdown]
# The mismatch falls from {eval}`say.before` to {eval}`say.after` nats. Left alone, such steps would
# close thousands of neurons a little each. The budget $n$ prevents that. After each step, every
# closure pays the same *price* $\lambda \ge 0$, and is then clamped:
#
# $$
# c_k \leftarrow \min\big(1,\ \max(0,\ c_k - \lambda)\big)
# $$ (better-budget)

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 10.3: Keep to the budget (10 minutes)
# :class: important
# Apply Equation {eq}`better-budget` with the lowest price at which the closures sum to no more than
# `budget`. Find that price to within 0.001. A step may have left closures below 0 or above 1.
# :::


# %% tags=["stub"]
def within_budget(closures, budget):
    """The closures after they have paid the price: [N], each from 0 to 1."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# The sum only falls as the price rises, so halve an interval over and over. A price of 0 may
# already be enough, and the largest closure is always enough.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def within_budget(closures, budget):
    too_low, enough = 0.0, max(0.0, float(closures.max()))
    for _ in range(30):
        price = (too_low + enough) / 2
        if (closures - price).clamp(0, 1).sum() > budget:
            too_low = price
        else:
            enough = price
    return (closures - enough).clamp(0, 1)


# %% tags=["check"]
check("within_budget", globals())

# %% [markdown]
# Take a bold step down our slope, long enough to close the steepest neuron fully, and give it a
# budget of three.

# %%
wanted = closure.grad / closure.grad.min()
afforded = within_budget(wanted, 3)
assert afforded.sum() < 3.5  # a price that is out by 0.001 adds up over many neurons

# %% tags=["remove-cell"]
say(wanting=int((wanted > 0).sum()), affording=int((afforded > 0).sum()))

# %% [markdown]
# The step moves {eval}`say.wanting` closures above zero, and {eval}`say.affording` of them can pay
# the price. Only the neurons that do most for the loss stay in. `learn_edit` repeats such steps
# over many prompts, with a price that allows for each neuron's step size, and four refinements:
#
# - **Rounding while it learns.** In the later steps a growing force drives each closure to 0 or 1,
#   while the rest make up for it. Rounding at the end instead would return an edit that was never
#   trained.
# - **A stricter teacher.** A reply must open with a word, since a quote or a bracket belongs to no
#   language and mostly leads to English. The tokens that the teacher rejects must lose by a margin,
#   and it avoids repeating itself.
# - **Other teachers for other requests.** Where a prompt in the target language asks for English,
#   the bias is turned round. Where it asks for code, the teacher opens with a code fence. Copying
#   the original would not protect code: much of its code follows an English sentence or an echo,
#   which the edit turns into prose that never gets that far.
# - **Practice where it fails.** The prompts whose openings still go wrong come round most often.
#   And a third of the way through, the gated model writes replies of its own, and each first
#   mistake in them becomes a lesson.

# %%
edit = learn_edit(
    llm,
    study.targets,
    study.fit_prompts,
    n_neurons=params.n_neurons,
    n_prompts=params.n_selection,
    seed=params.seed,
    **study.prompting,
)

# %% [markdown]
# ## Every method, side by side
#
# Before we credit it, the learned edit should face what a practitioner would try first:
#
# - a **system prompt** that asks for the language;
# - the **logit bias** of Equation {eq}`better-bias`;
# - **steering**: at one layer, add the difference between the mean residuals of target-language and
#   English text.
#
# A baseline left at a careless setting proves nothing. Each tries a few settings on selection
# prompts, and keeps the one with the most clean replies in each language. A reply that recites the
# system prompt counts as an echo.

# %%
trials = pd.concat(
    study.baseline_trials(method, code) for method in BASELINES for code in study.targets
)

# %% tags=["hide-input"]
keep("better_baseline_trials", trials)
table(
    wide(trials[trials.chosen], "language", "method", "setting"),
    "The setting that each baseline chose. A system prompt is in the target language (native), in "
    "English, or both.",
)

# %%
others = ["original", "counterpart", "comparative", *BASELINES]
learned = study.edited(edit, study.prompts("test", study.targets))
replies = pd.concat([study.compare(others), learned], ignore_index=True)
scores = summarise(replies, ["method", "language"])

# %% tags=["hide-input"]
keep("methods", scores)
keep("methods_average", summarise(replies, ["method"]))
figure(
    rate_dots(scores, ["lpr", "clean"]),
    caption=f"Every method on {name}, on the same test prompts. The learned edit has {len(edit)} "
    "neurons, for all languages. Lines are 95% intervals.",
    alt="Dot plot of line pass rate and clean replies for seven methods, with a panel for each "
    "language.",
)

# %% [markdown]
# The gap between a method's two dots is its echoes and loops. Taking English away from a model that
# knows little of a language leaves it those two ways out, so expect LPR to rise more than clean
# replies do. The counterpart is the exception: it has been *taught*, from good answers. Prompt by
# prompt, over all languages:

# %% tags=["hide-input"]
versus = pd.concat(
    contrasts(replies, "clean", "learned", baseline=other).tail(1).assign(method=other)
    for other in others
)
keep("better_versus", versus)
contrast_table(
    versus.drop(columns="language"),
    f"Clean replies (%) of {name}: the learned edit against each other method.",
    claim="Learned is better?",
    sides=("That method", "Learned"),
)

# %% tags=["remove-cell"]
passes, cleans = (overall(contrasts(replies, kind, "learned")) for kind in ("passed", "clean"))
say(
    pass_change=change_in_words(passes),
    pass_verdict=verdict_in_words(passes.verdict),
    clean_change=change_in_words(cleans),
    clean_verdict=verdict_in_words(cleans.verdict),
    beaten=list(versus.method[versus.verdict == "holds"]),
    ahead=list(versus.method[(versus.difference_high < 0) & (versus.p_value < 0.05)]),
)

# %% [markdown]
# Against the original, the learned edit's LPR is {eval}`say.pass_change`, and its clean replies
# are {eval}`say.clean_change`. Methods that it clearly beats: {eval}`say.beaten`. Methods that
# clearly beat it: {eval}`say.ahead`. Remember that the three baselines and the comparative edit
# were told the language of each prompt, and that the counterpart needed answers.
#
# These are the first test prompts that confused the original.

# %% tags=["hide-input"]
for view in side_by_side(study, replies, ["original", "logit bias", "learned"], limit=2):
    display(view)

# %% [markdown]
# ### Try it
#
# Put a prompt of your own to the learned edit and to the paper's. Then try to fault it: ask, in the
# target language, for a reply in English or for some code.

# %%
explore_edits(study)

# %% [markdown]
# ## What it costs
#
# An edit that is always on must leave everything else alone: English prompts, prompts in another
# language that *ask* for English or for code, and the model's grasp of plain text.

# %%
held_out = study.held_out()
untouched = examine(llm, held_out, study.answer)
with edit.applied(llm):
    costs = changes(untouched, examine(llm, held_out, study.answer))

# %% tags=["hide-input"]
keep("better_costs", costs)
changes_table(costs, f"{name} before and after the learned edit.")

# %% [markdown]
# The first two rows are the gain, and the rest should get no worse. Requests for English are the
# hard case. A small model often obeys one by luck, since it drifts into English anyway. The edit
# removes that drift, which is why they have a teacher of their own.
#
# More neurons buy more control, and do more damage. The sweep shows the trade.

# %%
swept, swept_losses = study.learned_sweep()

# %% tags=["hide-input"]
sweep_scores = summarise(swept, ["n_neurons", "language"])
loss = swept_losses.groupby(["n_neurons", "language"], sort=False).loss.mean()
damage = (100 * (loss / loss.loc[0] - 1)).rename("loss_change").reset_index()
keep("better_sweep", sweep_scores.merge(damage, how="outer"))
refit = params.learned_sweep == "refit"
made = "a fit of its own, on these languages" if refit else "the first neurons of the one fit"
figure(
    rate_curves(sweep_scores, "n_neurons", ["lpr", "clean"], x_label="Neurons switched off"),
    caption=f"Test replies of {name} against the size of the learned edit. Each size is {made}. "
    "Bands are 95% intervals.",
    alt="Line plot of line pass rate and clean replies against the number of neurons.",
)
figure(
    rate_curves(
        damage,
        "n_neurons",
        "loss_change",
        panels=None,
        hue="language",
        x_label="Neurons switched off",
        label="Change in loss (%)",
        limits=None,
    ),
    caption="What the same edits do to the loss on held-out text. Above zero is damage.",
    alt="Line plot of the change in held-out loss against the number of neurons, by language.",
)

# %% [markdown]
# A good size is where the upper curves have levelled off and the lower ones have not yet left zero.
# The neurons were chosen to work together, so part of an edit can do more damage than the whole.
#
# ## How far does it carry?
#
# If the neurons stand for "go on in English", and not for "avoid Spanish", the edit should help in
# languages that it never saw. That tests the explanation as much as the product.

# %%
unseen = study.transfer()

# %% tags=["hide-input"]
carried = contrasts(unseen, "passed", "learned")
keep("better_transfer", carried)
keep("better_transfer_scores", summarise(unseen, ["method", "language"]))
contrast_table(
    carried, f"LPR (%) of {name} in languages that were left out of the fit.", claim="A gain?"
)

# %% [markdown]
# Cross-lingual prompts are a harder step. They are *in* English, and only ask for another language,
# while the edit was taught to leave English prompts alone.

# %%
crossed = pd.concat(
    study.replies(method, study.targets, "crosslingual") for method in ("original", "learned")
)

# %% tags=["hide-input"]
across = contrasts(crossed, "passed", "learned", on=["language", "prompt"])
keep("better_crosslingual", across)
contrast_table(across, f"LPR (%) of {name} on cross-lingual prompts.", claim="A gain?")

# %% tags=["remove-cell"]
say(
    unseen_verdict=verdict_in_words(overall(carried).verdict),
    cross_verdict=verdict_in_words(overall(across).verdict),
)

# %% [markdown]
# The claim of a gain in unseen languages {eval}`say.unseen_verdict`. On cross-lingual prompts it
# {eval}`say.cross_verdict`. If those are the prompts that matter to you, fit on them, as
# {ref}`the next chapter <ch-your-model>` explains.
#
# ## What are these neurons?
#
# First, where they are, and whether the paper's method finds the same ones.

# %%
neurons = edit.table()
papers = {pair for code in study.targets for pair in study.edit("comparative", code).neurons}
shared = papers & set(edit.neurons)

# %% tags=["hide-input"]
layers = {"learned": list(neurons.layer), "comparative": [layer for layer, _ in papers]}
counts = pd.DataFrame(
    (method, layer, chosen.count(layer))
    for method, chosen in layers.items()
    for layer in range(llm.n_layers)
).set_axis(["method", "layer", "count"], axis="columns")
keep("better_layers", counts)
figure(
    layer_bars(counts, panels=["method"], label="Neurons"),
    caption="Neurons in each layer: the learned edit, and all the comparative edits together.",
    alt="Two bar charts of the number of edited neurons in each layer.",
)

# %% tags=["remove-cell"]
gated = [layer for layer, _ in papers if layer >= first_gated_layer(llm)]
n_gated = (llm.n_layers - first_gated_layer(llm)) * llm.n_neurons
say(
    first_layer=first_gated_layer(llm),
    n_shared=len(shared),
    n_learned=len(edit),
    by_chance=len(edit) * len(gated) / n_gated,
)

# %% [markdown]
# The fit may choose from layer {eval}`say.first_layer` up, so the empty lower layers are no
# finding. Of its {eval}`say.n_learned` neurons, {eval}`say.n_shared` are in one of the paper's
# edits too, where a random choice would share about {eval}`say.by_chance`. Equation 5 sees only
# what a neuron writes straight to the output. A gradient also sees what it does through later
# layers, and what it costs elsewhere.
#
# Next, what the first few write, given the sign of their activation at the start of a reply.

# %%
openings = [llm.encode(p, **study.prompting) for p in study.prompts("test", example).prompt[:16]]
leading = mean_activations(llm, neurons.head(8), openings)
written = study.label(promoted_tokens(llm, leading, k=6), example)

# %% tags=["hide-input"]
rows = [
    (f"{layer}/{neuron}", token_chips(own.token, own.kind))
    for (layer, neuron), own in written.groupby(["layer", "neuron"], sort=False)
]
table(
    pd.DataFrame(rows, columns=["Layer/neuron", "Tokens that it promotes"]),
    f"The learned edit's first neurons. English tokens are orange, {language_name(example)} blue.",
)

# %% [markdown]
# A row of English words is a neuron that pushes English directly. A row without a pattern acts by
# way of later layers, or mainly holds other tokens *down*, and this view shows neither.
#
# Last, we look through {ref}`the lens <ch-layers>` again, at the original's confusion points, with
# and without the edit. The lens stays the one that was fitted to the original.

# %%
tuned_lens = study.lens
points = {code: list(study.confused(code).prefix_ids[:16]) for code in study.lens_languages}


def shares_by_layer(method):
    tops = [
        study.label(top_tokens(tuned_lens, prefixes), code).assign(language=code, method=method)
        for code, prefixes in points.items()
    ]
    return language_shares(pd.concat(tops), ["language", "method", "sample", "layer"])


without = shares_by_layer("original")
with edit.applied(llm):
    shares = pd.concat([without, shares_by_layer("learned")])

# %% tags=["hide-input"]
curves = means(shares, "probability", ["language", "method", "layer", "kind"])
keep("better_lens", curves)
if len(curves):
    figure(
        layer_curves(
            curves.assign(probability_low=curves.probability_low.clip(lower=0)),
            "probability",
            ["language", "method"],
            label="Probability in the top 10",
            limits=(0, 1),
            late=first_gated_layer(llm),
        ),
        caption=f"English and target-language tokens through the tuned lens of {name}, at the "
        "original's confusion points. The edit acts in the shaded layers. Bands are 95% intervals.",
        alt="Line plots of the probability of English and target-language tokens by layer, before "
        "and after the learned edit.",
    )
else:
    print("No test reply was confused, so there is nothing to look at.")

# %% [markdown]
# Left of the shading the two panels must agree. Inside it, see whether the target language gains on
# English: the late switch that confused replies had missed. It need not win here. Some of these
# points come after an opening that the edited model would never have written.
#
# ## The reference run
#
# The paper has none of this chapter's methods, so here there are two runs to compare. In
# {ref}`the reference run <reference-run>`, one edit is fitted on starter prompts in 14 languages
# and tested on LCB, of which it has seen nothing. The comparative edits and the counterpart are
# made from LCB's own selection prompts.

# %% tags=["hide-input"]
source = f"The reference run ({beside.model_name()} on LCB)."
figure(
    rate_dots(reference_table("methods_average"), ["lpr", "clean", "loop"], panels=None),
    caption=f"{source} Every method, averaged over 14 languages, with 95% intervals.",
    alt="Dot plot of line pass rate, clean replies and loops for seven methods.",
)
three = named("methods").query("method in ['original', 'comparative', 'learned']")
for metric, title in {"lpr": "Line pass rate", "clean": "Clean replies"}.items():
    figure(
        rate_dots(three, metric, "language", None, "method"),
        caption=reference_caption(f"{title} by language, with 95% intervals."),
        alt=f"Dot plot: {title.lower()} in 14 languages, for the original, the comparative edit "
        "and the learned edit.",
    )
contrast_table(
    reference_table("better_versus").drop(columns="language"),
    f"{source} Clean replies (%): the learned edit against each other method, prompt by prompt.",
    claim="Learned is better?",
    sides=("That method", "Learned"),
)

# %% [markdown]
# Watch the loops. Push a model of this size away from English, and in 64 tokens it often runs out
# of things to say. Steering, the logit bias and even tuning pay for their pass rates in that way.
# This learned edit loops about as often as the original. Next come its costs, and how far a second
# fit carries to languages that it left out.

# %% tags=["hide-input"]
display(changes_table(reference_table("better_costs"), f"{source} The learned edit."))
display(
    contrast_table(
        named("better_transfer"),
        reference_caption("LPR (%) in three languages, under an edit fitted on the other eleven."),
        claim="A gain?",
    )
)
sizes = named("better_sweep").sort_values(["language", "n_neurons"])
table(
    sizes.filter(regex="^(language|n_neurons|lpr|clean|loss_change)"),
    f"{source} Edits of each size, fitted on Spanish and Chinese alone (%).",
    headers={"n_neurons": "Neurons", "loss_change": "Change in loss"},
)

# %% [markdown]
# Before you use such an edit, look at the rows for requests. Code survives, but it had its own
# teacher: whatever the lessons leave out, the edit is free to spoil. And the original so rarely
# obeys a request for English that there is little there to lose. The last table shows that with two
# languages to serve, far fewer than a hundred neurons do the work.
#
# ## What to take away
#
# - A model and two word lists make a teacher. No counterpart and no answers are needed.
# - Choose neurons together, for the effect that you want and against the effects that you fear. The
#   claim that this raises LPR {eval}`say.pass_verdict`, and the claim that it gives more clean
#   replies {eval}`say.clean_verdict`.
# - If you know the language of each request, try a baseline too. The edit's advantage is that it
#   needs nothing at run time.
# - An edit changes which language a model chooses. It does not make the model any better at it.
#
# {ref}`The next chapter <ch-your-model>` turns this into a checkpoint that you can serve.
