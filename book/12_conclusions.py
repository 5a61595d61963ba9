# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-conclusions)=
# # What holds?
#
# {cite:t}`nie2025mechanistic` tell a story in three steps. Confusion starts at one token. That
# token comes from a failure in the last layers. And a hundred neurons there can be switched off to
# prevent it, at little cost. This chapter goes through the story claim by claim. Its verdicts rest
# on {ref}`the reference run <reference-run>`, which has the samples for it, and this run's stand
# beside them.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - turn an interval into one of three verdicts;
# - work out how many prompts a claim needs;
# - say which of the paper's claims these runs support, and what they cannot show.
#
# **Time:** about 25 minutes, of which the exercises take 11.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
counterpart = "tuned"
prompts = "starter"
languages = ["es", "zh"]
n_test = 48  # more prompts leave fewer claims undecided

# %% tags=["hide-cell"]
import math

import pandas as pd

from nblib.exercises import check
from nblib.measure.contrasts import contrasts, overall
from nblib.measure.intervals import paired_difference
from nblib.measure.languages import language_name
from nblib.measure.verdicts import gain
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.findings import change_in_words, claims_table, verdict_in_words
from nblib.show.page import keep, say
from nblib.study import Study
from nblib.study.beside import model_name, setting
from nblib.study.claims import findings
from nblib.study.provenance import public_name

params = Params.from_notebook(globals())
study = Study(params)
name = public_name(params.model)

# %% [markdown]
# ## The rule
#
# Each claim has one test, which compares two things on the same items wherever it can, and gives
# their difference a 95% interval. The tests and the rule are part of the library, and are the same
# for every run.
#
# :::{list-table}
# :header-rows: 1
#
# * - Kind of claim
#   - Holds
#   - Does not hold
# * - A gain
#   - The interval is above zero, and $p < 0.05$.
#   - The interval reaches down to zero or below, and rules out a gain as large as the margin.
# * - No harm
#   - The interval rules out a harm as large as the margin.
#   - The whole interval shows a harm larger than the margin.
# :::
#
# Anything else is **too few samples**, and so is any test on fewer than ten. The margin is five
# points for a rate, and 0.05 for anything else: a probability, a loss or a cosine.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 12.1: Write the rule (5 minutes)
# :class: important
# Give the verdict on a claimed gain, by the first row of the table and the paragraph under it. The
# margin is 0.05.
# :::


# %% tags=["stub"]
def gain_verdict(low, high, p_value, n):
    """ "holds", "does not hold" or "too few samples", for an interval from low to high."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Deal with a small `n` first. "Does not hold" needs evidence of its own: it is not whatever is left
# when a claim fails to hold.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def gain_verdict(low, high, p_value, n):
    if n >= 10 and low > 0 and p_value < 0.05:
        return "holds"
    if n >= 10 and low <= 0 and high < 0.05:
        return "does not hold"
    return "too few samples"


# %% tags=["check"]
check("gain_verdict", globals())

# %% [markdown]
# The third verdict is the one to understand. Take an edit that repairs one reply in five and breaks
# one in ten. Its true gain is ten points, whatever the sample. Whether we can *see* that depends on
# the number of prompts.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 12.2: How many prompts would it take? (6 minutes)
# :class: important
# You have the results of a small pilot. Suppose that more prompts would go just the same way, so
# that a larger study is some copies of the pilot. Return the fewest prompts, in whole copies, at
# which the claim of a gain holds. The library's verdict on two lists is
# `gain(paired_difference(before, after))`.
# :::


# %% tags=["stub"]
def prompts_needed(before, after, most):
    """A number of prompts, or None if even most are not enough.

    before and after are lists of booleans, with one for each prompt of the pilot.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# `before * 3` is three copies of a list. Try one copy, then two, and so on.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def prompts_needed(before, after, most):
    for copies in range(1, most // len(before) + 1):
        if gain(paired_difference(before * copies, after * copies)) == "holds":
            return copies * len(before)
    return None


# %% tags=["check"]
check("prompts_needed", globals())

# %% [markdown]
# Here is that edit on ten prompts, and what a study of fifty would make of it.

# %%
before = [False, False, True, True, True, True, True, True, False, False]
after = [True, True, False, True, True, True, True, True, False, False]

fifty = paired_difference(before * 5, after * 5)
on_fifty = gain_verdict(fifty.low, fifty.high, fifty.p_value, fifty.n)
assert on_fifty == gain(fifty)

needed = prompts_needed(before, after, 500)

# %% tags=["remove-cell"]
say(on_fifty=on_fifty, needed=needed)

# %% [markdown]
# On fifty prompts the verdict is “{eval}`say.on_fifty`”, and it takes {eval}`say.needed` for this
# real gain to hold. Even that is hopeful, since a real sample may be unluckier than its pilot. So
# "too few samples" is no evidence against a claim. Now the real ones.

# %%
found = findings(study)
in_reference = reference_table("claims").set_index("name")

# %% tags=["remove-cell"]
keep("claims", found.drop(columns="exceptions"))
tally = in_reference.verdict.value_counts()
verdicts = in_reference.verdict.map(verdict_in_words)
both = pd.concat([found.verdict, in_reference.verdict], axis="columns")
say(
    reference_name=model_name(),
    n_opposed=int(
        (both.nunique(axis="columns").eq(2) & both.ne("too few samples").all(axis=1)).sum()
    ),
    name=name,
    languages=[language_name(code) for code in study.targets],
    total=len(found),
    n_hold=int(tally.get("holds", 0)),
    n_fail=int(tally.get("does not hold", 0)),
    n_open=int(tally.get("too few samples", 0)),
    **verdicts[["replacement", "late_transition", "editing", "editing_control", "matches_tuning"]],
)


def part(*sections):
    caption = (
        f"The paper's claims, which are about Llama-3-8B-Instruct. The evidence is that of the "
        f"reference run ({model_name()} on LCB). This run is of {name}."
    )
    chosen = found[found.section.isin(sections)]
    return claims_table(in_reference.loc[chosen.index], caption, this_run=chosen.verdict)


# %% [markdown]
# For {eval}`say.reference_name` on LCB, the {eval}`say.total` tests come out as
# {eval}`say.n_hold` × *holds*, {eval}`say.n_fail` × *does not hold* and {eval}`say.n_open` ×
# *too few samples*. Some are controls that we added, and are marked so. Each verdict pools the
# languages, and a language that goes another way by itself is named. This run, of
# {eval}`say.name` in {eval}`say.languages`, reaches the opposite verdict on {eval}`say.n_opposed`.
#
# ## The problem
#
# From {ref}`the benchmark <ch-benchmark>` and {ref}`the confusion points <ch-confusion-points>`,
# which are Section 3 of the paper.

# %% tags=["remove-input"]
part("3.1", "3.2")

# %% [markdown]
# ## The mechanism
#
# From {ref}`the layers <ch-layers>` and {ref}`the neurons <ch-neurons>`, which are Section 4. The
# paper gives these findings as figures without numbers, so the thresholds (the middle third, the
# last quarter, one half) are our reading of its words.

# %% tags=["remove-input"]
part("4.1", "4.2")

# %% [markdown]
# These are descriptions of what goes with confusion. Only an intervention can show what causes it.
#
# ## The remedy
#
# First {ref}`the edit itself <ch-editing>`, from Section 5.1. Here and below, only languages with a
# confused selection prompt count, since the others have no edit.

# %% tags=["remove-input"]
part("5.1")

# %% [markdown]
# Then {ref}`its reach and its costs <ch-robustness>`, from Section 5.2.

# %% tags=["remove-input"]
part("5.2")

# %% [markdown]
# And last, {ref}`how it compares with tuning <ch-against-tuning>`, from Section 5.3.

# %% tags=["remove-input"]
part("5.3")

# %% tags=["remove-cell"]
better = study.compare(["original", "comparative", "learned"])
gains = {
    "learned_pass": overall(contrasts(better, "passed", "learned")),
    "learned_clean": overall(contrasts(better, "clean", "learned")),
    "learned_over_paper": overall(contrasts(better, "clean", "learned", baseline="comparative")),
}
keep("claims_learned", pd.DataFrame(gains).T.rename_axis("name"))
say(
    **{
        key: f"{verdict_in_words(row.verdict)}: {change_in_words(row)}. In this run it "
        + verdict_in_words(gains[key].verdict)
        for key, row in reference_table("claims_learned").set_index("name").iterrows()
    }
)

# %% [markdown]
# ## Beyond the paper
#
# The same rule judges our own {ref}`learned edit <ch-better-edit>`. In the reference run:
#
# - The claim that it raises LPR {eval}`say.learned_pass`.
# - The claim that it gives more clean replies {eval}`say.learned_clean`.
# - The claim that it beats the paper's edit on clean replies {eval}`say.learned_over_paper`.

# %% tags=["remove-cell"]
say(
    n_test=setting("n_test"),
    precision=round(196 * math.sqrt(0.25 / (int(setting("n_test")) + 4))),
    tokens=setting("max_new_tokens"),
)

# %% [markdown]
# ## Limitations
#
# These are the reference run's. A smaller run has them all, and more.
#
# The model
# : It is a sixtieth of the size of the paper's. A claim that fails here is not thereby wrong there,
#   and one that holds here may not hold there. In the languages marked †, it can barely write at
#   all. Our counterpart is tuned briefly, and the comparative edit inherits its quirks.
#
# The prompts
# : Many of LCB's prompts are translations of one another, so its languages are not independent
#   samples, and a counterpart tuned on it sees some test prompts in translation. With
#   {eval}`say.n_test` test prompts a language, a rate near one half is known to about
#   ±{eval}`say.precision` points. As in the paper, the mechanism and the edits are studied only
#   where the prompt is in the wanted language, and in a single turn.
#
# The replies
# : They stop at {eval}`say.tokens` tokens, so a switch that would come later is missed.
#
# The measures
# : A detector decides what language a line is in, and rules decide what is an echo or a loop. Both
#   make mistakes. None of them knows whether a reply is true, and no person has rated the replies.
#
# The statistics
# : The intervals cover the choice of test items. They do not cover the choice of selection prompts,
#   or the luck of tuning: change `seed` to see those. We make no correction for running many tests,
#   so a verdict that only just clears its bar deserves a second run.
#
# The explanation
# : A lens shows what can be read from a layer, which need not be what the model uses. The
#   importance score sees only a neuron's direct effect on the output. Attention is not examined at
#   all, though it is what carries the prompt's language to the place where the reply begins.
#
# ## What to take away
#
# In the reference run, the claim that one token decides much of the confusion
# {eval}`say.replacement`. The claim that correct and confused replies part in the last layers
# {eval}`say.late_transition`. The claim that the paper's edit reduces confusion
# {eval}`say.editing`; that it beats random neurons, {eval}`say.editing_control`; and that it
# matches tuning, {eval}`say.matches_tuning`.
#
# Four habits produced those verdicts, and they will serve for any study of this kind.
#
# 1. **Read the outputs.** A metric that an echo can pass will, sooner or later, be passed by
#    echoes.
# 2. **Choose on some prompts, and judge on others.**
# 3. **Give every intervention a control** that is like it in all but the idea being tested.
# 4. **Decide beforehand what would count as failure**, and let "we cannot tell" be an answer.
