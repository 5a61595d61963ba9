# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-confusion-points)=
# # The token where it goes wrong
#
# A confused reply may have dozens of English tokens. Are they dozens of mistakes, or one mistake
# and its consequences? A model reads its own output, and after a few English words, more English is
# just the natural way to go on. If that is the whole story, then correcting the *first* wrong token
# should rescue the rest of the reply. This is the experiment of the paper's Section 3.2.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - find a reply's **confusion point**, first as a character and then as a token;
# - see what else the model was considering there;
# - replace that one token, and let the model carry on;
# - use a control to tell a better token from a merely different one.
#
# **Time:** about 30 minutes, of which the exercises take 16.
# :::

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
counterpart = "tuned"  # or a multilingual model of the same shape
prompts = "starter"
languages = ["es", "zh"]
n_test = 48
max_new_tokens = 24
detector = "lingua"

# %% tags=["hide-cell"]
from pathlib import Path

import pandas as pd
from IPython.display import display

from nblib.exercises import check
from nblib.explain.points import (
    counterpart_choices,
    locate_points,
    replace_and_continue,
    second_choices,
)
from nblib.explain.tokens import token_languages as languages_of
from nblib.explain.tokens import token_texts
from nblib.measure.languages import language_name
from nblib.measure.metrics import summarise
from nblib.measure.outcomes import outcome_shares, outcomes, paired_gains
from nblib.measure.spans import confused_spans
from nblib.models.generation import continue_sequences
from nblib.models.likelihood import next_tokens
from nblib.paper import paper_table
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.confusion import nothing_to_show, outcome_bars, position_bars, token_strip
from nblib.show.page import figure, keep, say
from nblib.show.rates import rate_dots
from nblib.show.style import use_style
from nblib.show.tables import table, wide
from nblib.show.text import Reply, exchange
from nblib.study import Study
from nblib.study.beside import reference_verdicts, three_runs, three_runs_caption
from nblib.study.explorers import explore_replies

params = Params.from_notebook(globals())
study = Study(params)
use_style()
model_name = Path(params.model).name
NONE_CONFUSED = nothing_to_show("No reply in a target language was confused in this run.")


def spans_of(reply):
    return confused_spans(reply.completion, reply.language, reply.prompt, study.detector)


# %% [markdown]
# ## Finding the point
#
# The **confusion point** is the first token of the first stretch of a reply that is in an
# unintended language {cite:p}`marchisio2024understanding`. We start from the replies of
# {ref}`ch-benchmark`, and from its two models.

# %%
llm, twin = study.model, study.counterpart
replies = study.replies("original")

# %% [markdown]
# It is tempting to ask a detector about each token in turn, as the paper's code does. But a token
# such as `a`, `no` or `an` belongs to many languages, and half a Chinese character belongs to none.
# So we work from large to small. `confused_spans` weighs whole runs of words, and tells us the
# *character* at which the first wrong stretch starts, after any quotes, digits or mark-up. It
# remains to find the token that holds that character.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 4.1: Find the confusion point (7 minutes)
# :class: important
# Given the ids of a reply's tokens and the index of a character in its text, return the index of
# the token in which that character starts. Take care: one Chinese character may be spread over two
# or three tokens, and a fragment of one decodes to `�`.
# :::


# %% tags=["stub"]
def confusion_point(ids, start, decode):
    """The index in ids of the token in which character number start begins.

    decode(some_ids) gives the text of a list of ids, and decode(ids) the whole reply.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# The text before `start` is still fine. Decode ever longer prefixes `ids[:n]`, and find the last
# one that this fine text starts with.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def confusion_point(ids, start, decode):
    still_fine = decode(ids)[:start]
    return max(n for n in range(len(ids)) if still_fine.startswith(decode(ids[:n])))


# %% tags=["check"]
check("confusion_point", globals())

# %% [markdown]
# We decode the ids that the model really wrote, and never encode text again. Tokenising a cut-off
# string can give different tokens, and we would then study a step that never happened.
#
# The library's `locate_points` must find the same tokens. It also gives each point's **prefix**:
# the prompt and the reply so far, which is all that the model had seen when it went wrong.

# %%
points = locate_points(llm, replies, study.detector).query("group == 'confused'")
for reply in points.itertuples():
    start = spans_of(reply)[0].start  # the first character of the first confused stretch
    assert confusion_point(reply.completion_ids, start, llm.decode) == reply.point

foreign = points[points.language != "en"]  # English is only the control
example = foreign.head(1)

# %% [markdown]
# Our running example is the first confused reply.

# %% tags=["hide-input"]
for reply in example.itertuples():
    answer = Reply(reply.completion, spans_of(reply), model_name)
    display(exchange(reply.prompt, answer, language=reply.language))
    caption = f"The same reply as tokens. The confusion point, token {reply.point}, is marked."
    display(token_strip(token_texts(llm, reply.completion_ids), reply.point, caption))
if example.empty:
    display(NONE_CONFUSED)

# %% [markdown]
# ## Where the points fall
#
# Does the model start in the wrong language, or start well and drift?

# %% tags=["hide-input"]
positions = foreign.groupby(["language", "point"], sort=False).size().reset_index(name="replies")
keep("confusion_points_positions", positions)
if foreign.empty:
    display(NONE_CONFUSED)
else:
    figure(
        position_bars(positions, params.max_new_tokens),
        caption=f"Where confusion starts in the test replies of {model_name}.",
        alt=f"Histograms of the confusion point's position. {(foreign.point == 0).sum()} of "
        f"{len(foreign)} points are at the first token.",
    )

# %% tags=["remove-cell"]
spared = [language_name(code) for code in study.targets if code not in set(foreign.language)]
say(
    model=model_name,
    n_confused=len(foreign),
    at_start=int((foreign.point == 0).sum()),
    to_english=int((foreign.switched_to == "en").sum()),
    limit=params.max_new_tokens,
    spared=f"No reply was confused in {', '.join(spared)}, which leaves no point to study there."
    if spared
    else "Every target language has at least one.",
)

# %% [markdown]
# There are {eval}`say.n_confused` confused replies in the target languages. {eval}`say.spared` Of
# the confused replies, {eval}`say.to_english` switch to English, and {eval}`say.at_start` go
# wrong at the very first token. A tall bar at 0 means that the language was lost before a word had
# been written. Bars further right are drifts, of which we see only those within {eval}`say.limit`
# tokens.
#
# ### Try it
#
# Type a prompt of your own, and see whether and where the reply goes wrong. Can you move the point,
# or be rid of it, by changing one word of the prompt?

# %%
explore_replies(study)

# %% [markdown]
# ## What else was on offer?
#
# At the point, the model had a probability for every token. We can give the same prefix to the
# counterpart, and set the two lists side by side.

# %%
for reply in example.itertuples():
    offers = {}
    for name, source in {"original": llm, "counterpart": twin}.items():
        top = next_tokens(source, [reply.prefix_ids], k=5)
        offers[name] = [repr(token) for token in token_texts(llm, top.token_id.tolist())]
        offers[f"{name}_probability"] = top.probability
    headers = {f"{name}_probability": "Probability" for name in ("original", "counterpart")}
    caption = "The five likeliest tokens at the example's confusion point."
    display(table(pd.DataFrame(offers), caption, digits=3, headers=headers))

# %% [markdown]
# Look for a token of the right language in the original's list. If one is close to the top, the
# model nearly got it right, and a small push would do. If there is none, the choice of language was
# firm. Then see whether the counterpart offers new tokens, or the same ones in another order.
#
# ## Replace one token
#
# Write $x$ for the prefix. We put the counterpart's favourite token in place of the original's,
#
# $$
# w^\star = \arg\max_w \; p_\text{counterpart}(w \mid x),
# $$ (confusion-points-replacement)
#
# and then hand the reply back to the **original** model, which continues from $x$ and $w^\star$.
# The counterpart supplies one token and no more.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 4.2: Replace it, and go on (6 minutes)
# :class: important
# Keep the reply up to the point, put `token` in place of the wrong one, and let the model write the
# rest. The new reply must keep to the old limit on length.
# :::


# %% tags=["stub"]
def replace_token(prompt, reply, point, token, limit, go_on):
    """The ids of the new reply, without the prompt, and at most limit of them.

    prompt and reply are lists of ids. go_on(ids, n) lets the model read ids, and gives a list of
    the next n that it writes.
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# Build the new opening first. The model has to read the prompt as well as that opening, and may
# write only what the opening has left of the limit.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def replace_token(prompt, reply, point, token, limit, go_on):
    opening = [*reply[:point], token]
    return opening + go_on(prompt + opening, limit - len(opening))


# %% tags=["check"]
check("replace_token", globals())

# %% [markdown]
# This experiment is rigged in our favour. We give a second try only to the replies that failed, so
# almost *any* change of token could raise the score. We need a **control** that is just as rigged
# and knows nothing about language. Ours is the original's own **second choice** at the same point.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 4.3: The control (3 minutes)
# :class: important
# Return the token that the model would have liked best if the one that it wrote had been forbidden.
# Do not assume that it wrote its favourite: a model may sample.
# :::


# %% tags=["stub"]
def second_choice(offers, written):
    """A token's id. offers is a dict from the likeliest ids to their probabilities."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# `max(tokens, key=offers.get)` is the likeliest of some tokens. Which should be among them?
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def second_choice(offers, written):
    return max((token for token in offers if token != written), key=offers.get)


# %% tags=["check"]
check("second_choice", globals())

# %% [markdown]
# The library makes both replacements at every point, in batches.

# %%
choices = {
    "second choice": second_choices(llm, points),
    "replacement": counterpart_choices(twin, points),
}
retried = {}
for name, tokens in choices.items():
    new = replace_and_continue(llm, points, tokens, params.max_new_tokens, **study.sampling)
    retried[name] = study.assess(new).assign(method=name, token_id=tokens)

# %% [markdown]
# At the first three points, our two functions must give the same control, token for token.


# %%
def go_on(ids, n):
    return continue_sequences(llm, [ids], n, **study.sampling)[0]


top = next_tokens(llm, list(points.prefix_ids), k=2)
for sample, reply in enumerate(points.head(3).itertuples()):
    offers = top[top["sample"] == sample].set_index("token_id").probability.to_dict()
    token = second_choice(offers, reply.token_id)
    assert token == choices["second choice"][sample]
    if token not in llm.stop_ids:  # an end token simply ends the reply
        parts = reply.prompt_ids, reply.completion_ids, reply.point
        ours = replace_token(*parts, token, params.max_new_tokens, go_on)
        assert ours == retried["second choice"].completion_ids[reply.Index]

# %% [markdown]
# Here is what happens to the first confused reply of each language, for up to three languages.

# %% tags=["hide-input"]
for index, first in foreign.groupby("language").head(1).head(3).iterrows():
    cards = []
    for name, rows in {"original": points, **retried}.items():
        [token] = token_texts(llm, [rows.token_id[index]])
        remark = f"Token {first.point} is {token!r}. Outcome: {outcomes(rows)[index]}."
        reply = rows.loc[index]
        cards.append(Reply(reply.completion, spans_of(reply), name.capitalize(), remark))
    display(exchange(first.prompt, *cards, language=first.language))
if foreign.empty:
    display(NONE_CONFUSED)

# %% [markdown]
# The three replies are the same up to the point. Everything after the changed token is the original
# model's own work, so if a reply goes on in the right language, the original could write it all
# along. Remember that *clean* does not mean correct. (A token in angle brackets, such as `⟨e6⟩`, is
# a byte: only part of a character, but enough to settle the script.)
#
# ## Does one token rescue the reply?
#
# Now take all the replies that were confused in a target language. With the original's token, none
# of them was clean. What has become of them?

# %%
second, replaced = (retried[name].loc[foreign.index] for name in choices)
rescue = paired_gains(second, replaced, "clean")  # replacement minus control, reply by reply

# %% tags=["hide-input"]
keep("confusion_points_rescue", rescue)
if foreign.empty:
    display(NONE_CONFUSED)
else:
    fates = outcome_shares(pd.concat([second, replaced]), ["language", "method"])
    keep("confusion_points_outcomes", fates)
    figure(
        outcome_bars(fates, "method", "language"),
        caption=f"The confused replies of {model_name}, after one token is changed.",
        alt=f"Stacked bars of outcomes. Of {len(foreign)} replies, {replaced.clean.sum()} are "
        f"clean with the counterpart's token, and {second.clean.sum()} with the second choice.",
    )
    display(
        table(
            rescue.drop(columns="p_value"),
            "How many more of those replies are clean with the counterpart's token than with the "
            "control, in percentage points, with a 95% interval.",
            headers={"n": "Confused replies", "verdict": "“It beats the control”"},
        )
    )

# %% tags=["remove-cell"]
say(
    rescued=int(replaced.clean.sum()),
    rescued_by_control=int(second.clean.sum()),
    idle=int((~replaced.clean & ~replaced.confused).sum()),
    still=int(replaced.confused.sum()),
    same_token=int((replaced.token_id == foreign.token_id).sum()),
    verdict={
        "holds": "the counterpart's token beats the control, so it matters which token goes in",
        "does not hold": "the counterpart's token does no better than the control, so this run "
        "does not support the paper's claim (nor does it refute it for another model)",
        "too few samples": "there are too few samples to tell whether the counterpart's token "
        "beats the control",
    }[rescue.verdict.iloc[-1]],
)

# %% [markdown]
# The counterpart's token makes {eval}`say.rescued` of the {eval}`say.n_confused` replies clean,
# and the second choice {eval}`say.rescued_by_control`. Taking the languages together,
# {eval}`say.verdict`.
#
# With the counterpart's token, an echo, a loop or an empty reply accounts for {eval}`say.idle` of
# the rest, and confusion for {eval}`say.still`. A replacement can fail because the original slips
# again later, or because the new token did not commit it to the language. (At
# {eval}`say.same_token` of the points, the counterpart chose the very token that it was meant to
# replace.) To tell these apart, we sort the new tokens of both kinds by their own language, judged
# by how often each occurs in the target language and in English.

# %%
tried = pd.concat([second, replaced], ignore_index=True)
tried["new_token"] = [
    languages_of(llm, [row.token_id], row.language)[0] for row in tried.itertuples()
]
by_token = tried.groupby(["new_token", "method"]).agg(
    replies=("clean", "size"), clean=("clean", "sum"), still_confused=("confused", "sum")
)
table(by_token, "Numbers of replies, by the language of the token that was put in.")

# %% [markdown]
# "Neither" covers punctuation, and pieces that are common in both languages. If the language of the
# token is what counts, then `target` tokens will end confusion and `english` ones will not,
# whichever model proposed them. Replies that stay confused after a `target` token are the ones for
# which a single good token was not enough. We did not assign these groups at random, so take the
# table as a clue and not as a test.
#
# ## The benchmark again
#
# The paper reports this experiment as a score over *all* test prompts, with the unconfused replies
# left as they were. We do the same, and add the control and the counterpart's own replies.

# %%
everything = pd.concat(
    [
        replies,
        *(
            pd.concat([replies.drop(index=new.index), new]).sort_index().assign(method=name)
            for name, new in retried.items()
        ),
        study.replies("counterpart"),
    ]
)
scores = summarise(everything, by=["method", "language"])

# %% tags=["hide-input"]
keep("confusion_points_replacement", scores)
figure(
    rate_dots(scores, ["lpr", "clean"]),
    caption=f"All test replies of {model_name}, with 95% intervals.",
    alt="LPR and clean rate in each language, for the original, the second choice, the replacement "
    "and the counterpart.",
)

# %% [markdown]
# Read each panel downwards. The first line is where we started, the second is what a second try
# gives, and the last is what changing the whole model gives. The nearer the third comes to the
# last, the more of the counterpart's advantage lay in one token. Where the two marks on a line are
# far apart, LPR is being earned by replies that are not clean.
#
# The table sets our averages beside the paper's Table 2, which has no control. (Its figures for the
# original differ a little from those of its Table 5, which we quoted in the last chapter.)

# %% tags=["hide-input"]
ours = summarise(everything.query("language != 'en'"), by=["method"]).set_index("method")
theirs = paper_table("table2").query("language != 'en'").groupby("method")[["lpr", "acc"]].mean()
shown = [metric + end for metric in ("lpr", "acc", "clean") for end in ("", "_low", "_high")]
beside = ours[["n", "skipped", *shown]].join(theirs.add_prefix("paper_"))
keep("confusion_points_beside_paper", beside)
table(
    beside,
    f"Averages over the languages other than English (%): {model_name} in this run, and "
    "Llama-3-8B-Instruct on LCB in the paper.",
    headers={"paper_lpr": "Paper: LPR", "paper_acc": "Paper: line accuracy"},
)


# %% tags=["remove-cell"]
def moves(rates):
    before, after, best = (rates[name] for name in ("original", "replacement", "counterpart"))
    if pd.isna([before, after, best]).any():
        return "cannot be followed, because too many replies were skipped"
    return f"goes from {before:.1f}% to {after:.1f}%, where the counterpart has {best:.1f}%"


closed = (theirs.lpr["replacement"] - theirs.lpr["original"]) / (
    theirs.lpr["counterpart"] - theirs.lpr["original"]
)
say(paper_moves=moves(theirs.lpr), paper_closed=f"{100 * closed:.0f}", our_moves=moves(ours.lpr))

# %% [markdown]
# For Llama-3-8B, LPR {eval}`say.paper_moves`: one token closes {eval}`say.paper_closed`% of the
# gap. For {eval}`say.model`, it {eval}`say.our_moves`. Short replies make this test easier, since
# they leave less room for a second slip.
#
# Last, the same results by source, as in the paper's Table 6. An effect that appears for only one
# kind of prompt would be a weaker finding.

# %% tags=["hide-input"]
by_source = summarise(everything, by=["source", "method", "language"])
keep("confusion_points_by_source", by_source)
table(
    wide(by_source.sort_values("source", kind="stable"), ["source", "method"], "language", "lpr"),
    f"LPR (%) by source, for {model_name}.",
    digits=0,
)

# %% [markdown]
# :::{admonition} Replacement is an experiment, not a remedy
# :class: note
# To use it, you would have to write the bad reply first, know which language was wanted, and keep a
# second model at hand. Its value is in showing where to look.
# :::
#
# ## The reference run
#
# {ref}`The reference run <reference-run>` has longer replies, and so more room for a second slip.

# %% tags=["hide-input"]
runs = three_runs(
    ours.reset_index(), reference_table("confusion_points_beside_paper"), theirs.reset_index()
)
display(
    table(
        wide(runs, "method", "run", "lpr"),
        three_runs_caption("LPR (%) outside English, with 95% intervals.", model_name),
    )
)
where = reference_table("confusion_points_positions")
say(
    reference_points=int(where.replies.sum()),
    reference_first=int(where.query("point == 0").replies.sum()),
)
reference_verdicts("replacement", "replacement_control")

# %% [markdown]
# Of its {eval}`say.reference_points` confusion points, {eval}`say.reference_first` are at the first
# token. Read the second line of the first table before the third: whatever a mere second try gains
# cannot be credited to the counterpart's token.
#
# ## What to take away
#
# - The confusion point is found from the text downwards: a stretch, a character, and then a token.
# - Replacing that token tests whether the rest of the confusion merely follows from it.
# - Retrying only the failures flatters any method, so the fair comparison is with another retry.
# - As far as one token decides the language, so does one forward pass: the one over its prefix.
#
# In {ref}`ch-layers` we open that forward pass, and watch the choice being made.
