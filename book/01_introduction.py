# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-introduction)=
# # Asked in Spanish, answered in English
#
# You put a question to a chat model in your own language. It understands you well enough to answer,
# and then it answers in English. This is **language confusion**: the model writes in a language
# that the user did not want {cite:p}`marchisio2024understanding`. It is common in models that were
# trained mostly on English, and it falls on the people who can least work around it.
#
# Somewhere between reading the prompt and writing the first wrong word, the model chose a language.
# Where was that choice made, and can we change it? {cite:t}`nie2025mechanistic` asked this of
# Llama-3-8B, and this book repeats their study step by step. We call their work *the paper*.
#
# :::{admonition} In this chapter
# :class: tip
# You will learn to
#
# - catch a real model in the act;
# - tell apart three sizes of confusion: a reply, a line and a word;
# - count how often it happens, with English prompts as the control;
# - follow the argument that the rest of the book tests.
#
# **Time:** about 15 minutes, of which the exercises take 7.
# :::
#
# Every chapter is a notebook, and opens with the parameters that matter to it. The replies, plots
# and figures below were computed with these values, down to the numbers in the sentences.
#
# In each exercise you write one short function, and the chapter then uses it on the real model. A
# check tries it on made-up data first, and says what went wrong. If you are only reading, you can
# pass over the exercises.

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"  # a Hugging Face id or a folder
prompts = "starter"  # "starter", "lcb", or a file of your own
languages = ["es", "zh"]  # English is always added as a control
n_test = 48  # prompts a language, at most
max_new_tokens = 24  # replies are cut off here

# %% tags=["hide-cell"]
from pathlib import Path

import pandas as pd
from IPython.display import display

from nblib.exercises import check
from nblib.measure.languages import language_name
from nblib.measure.metrics import summarise
from nblib.measure.outcomes import outcome_shares, outcomes
from nblib.measure.spans import confused_spans
from nblib.models.generation import generate
from nblib.paper import paper_table
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.confusion import nothing_to_show, outcome_bars
from nblib.show.page import figure, keep, say
from nblib.show.style import use_style
from nblib.show.text import Reply, exchange
from nblib.study import Study
from nblib.study.beside import named, reference_caption, setting, weak_languages

params = Params.from_notebook(globals())
study = Study(params)
use_style()
model_name = Path(params.model).name

# %% [markdown]
# ## See it happen
#
# We take ordinary prompts in each language, none of which says what language to answer in, and let
# the model reply. `study` holds the model and the data that the parameters name.

# %%
llm = study.model
replies = generate(llm, study.prompts("test"), **study.decoding)
replies = study.assess(replies)  # adds a verdict on each reply, such as `confused`

# %% tags=["remove-cell"]
say(
    model=model_name,
    n_replies=len(replies),
    names=[language_name(code) for code in study.languages],
    limit=params.max_new_tokens,
)

# %% [markdown]
# That gives us {eval}`say.n_replies` replies from {eval}`say.model`, to prompts in
# {eval}`say.names`. Each stops after at most {eval}`say.limit` tokens, often in mid-sentence.
#
# It would be easy to hunt for a striking failure. Throughout the book we pick examples by a rule
# instead. Here it is the first confused reply in each language, for up to three languages.
# `confused_spans` finds the stretches that are in the wrong language, and we mark them.

# %%
foreign = replies[replies.language != "en"]
examples = foreign[foreign.confused].groupby("language").head(1).head(3)

for reply in examples.itertuples():
    spans = confused_spans(reply.completion, reply.language, reply.prompt, study.detector)
    remark = f"Expected {language_name(reply.language)}; marked: {language_name(spans[0].language)}"
    answer = Reply(reply.completion, spans, model_name, remark)
    display(exchange(reply.prompt, answer, language=reply.language))
if examples.empty:
    display(nothing_to_show("No reply was confused in this run. Try other languages or prompts."))

# %% [markdown]
# This is the paper's Figure 1a, made live. In the paper's example, Llama-3-8B is asked in Arabic
# about two kinds of chapter in the Quran, and gives a well-organised answer in English.
#
# When you read a confused reply, ask whether it is *about the right thing*. If it is, the model
# read the prompt and lost only the language. That suggests that what to say and which language to
# say it in are settled by partly separate machinery, and that we might repair one and leave the
# other alone.
#
# ## Three sizes of confusion
#
# The wrong language may take over a whole reply, or one line, or a single word. One number tells
# these apart: how much of the reply is marked.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 1.1: How much is confused? (4 minutes)
# :class: important
# Given a reply and the stretches that `confused_spans` found in it, return the share of its
# *letters* that lie inside a stretch. Spaces, digits and punctuation belong to no language, so they
# do not count. The stretches never overlap.
# :::


# %% tags=["stub"]
def confused_share(text, spans):
    """The share of the letters in the wrong language, from 0 to 1.

    Each span marks the stretch text[span.start : span.end].
    """
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# `character.isalpha()` is true of a letter in any script, and `sum` counts true values. Count once
# in the stretches and once in the whole text.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def confused_share(text, spans):
    marked = "".join(text[span.start : span.end] for span in spans)
    return sum(map(str.isalpha, marked)) / sum(map(str.isalpha, text))


# %% tags=["check"]
check("confused_share", globals())

# %% [markdown]
# The three replies below are made up, to show one of each size. The marks are not: they come from
# the same function as before.

# %%
question = "¿Por qué es azul el cielo?"
made_up = {
    "A whole reply": "The sky is blue because the air scatters blue light the most.",
    "A line": "El aire dispersa la luz del sol.\nBlue light is scattered more than red light.",
    "A word": "El cielo es azul porque el aire 散射 más la luz azul que la roja.",
}
cards = []
for size, answer in made_up.items():
    spans = confused_spans(answer, "es", question, study.detector)
    cards.append(Reply(answer, spans, size, f"{confused_share(answer, spans):.0%} of its letters"))

assert all(card.spans for card in cards)
exchange(question, *cards, language="es", caption="The prompt asks why the sky is blue.")

# %% [markdown]
# Large or small, each has a first wrong token, which is called the **confusion point**. Much of
# this book is a close look at the one step of computation that produces it.
#
# Not every foreign word is a mistake. Names, code and quotations belong in any language, and
# bilingual people mix languages on purpose. {ref}`ch-code-switching` draws that line.
#
# ## How often?
#
# One example shows that a thing can happen. To see whether it matters, we sort all the replies. A
# small model has other ways to fail, so there are four outcomes: a reply is **confused**; or it is
# an **echo**, which only repeats the prompt; or it **loops** or is empty; or else it is **clean**.

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise 1.2: One outcome for each reply (3 minutes)
# :class: important
# A reply can have several faults at once, such as an English sentence repeated over and over. It
# must still land in exactly one part of the bar. Confusion is what we study, so no other fault may
# hide it. After that, an echo comes before a loop.
# :::


# %% tags=["stub"]
def outcome(confused, echo, loop, empty):
    """From four booleans to "confused", "echo", "loop or empty" or "clean"."""
    raise NotImplementedError


# %% [markdown] tags=["hint"]
# :::{admonition} Hint
# :class: hint dropdown
# A chain of `if` statements that each return will do. Their order is the whole exercise.
# :::


# %% tags=["solution", "hide-input"]
# Solution from the book
def outcome(confused, echo, loop, empty):
    if confused:
        return "confused"
    if echo:
        return "echo"
    return "loop or empty" if loop or empty else "clean"


# %% tags=["check"]
check("outcome", globals())

# %% [markdown]
# The library must sort every real reply in the same way. Then we count.

# %%
faults = replies[["confused", "echo", "loop", "empty"]].to_numpy().tolist()
assert [outcome(*flags) for flags in faults] == list(outcomes(replies))

shares = outcome_shares(replies, by=["language"])
keep("introduction_outcomes", shares)

# %% tags=["hide-input"]
wrong = shares[shares.outcome == "confused"].set_index("language").share
figure(
    outcome_bars(shares),
    caption=f"What became of the replies of {model_name}, by the language of the prompt.",
    alt="Stacked bars of clean, echoed, looping and confused replies. Confused: "
    + ", ".join(f"{language_name(code)} {share:.0f}%" for code, share in wrong.items()),
)

# %% tags=["remove-cell"]
english = replies[replies.language == "en"]
lpr = summarise(foreign, by=[]).lpr[0]
printed = paper_table("table2").query("method == 'original'").set_index("language").lpr
say(
    confused=f"{foreign.confused.sum()} of the {len(foreign)}",
    confused_english=f"{english.confused.sum()} of the {len(english)}",
    idle=int(outcomes(foreign).isin(["echo", "loop or empty"]).sum()),
    paper_failing=f"{100 - printed.drop('en').mean():.0f}",
    paper_english=100 - printed["en"],
    our_failing="unknown, as every reply is too short" if pd.isna(lpr) else f"{100 - lpr:.0f}%",
)

# %% [markdown]
# Outside English, {eval}`say.confused` replies are confused. The English bar is the control. It
# tells us how often the model, or our way of marking it, goes wrong when nothing pulls towards
# another language: {eval}`say.confused_english` replies.
#
# Look at the middle of each bar too. Another {eval}`say.idle` of the replies outside English stay
# in their language and say nothing. A model that cannot write a language can still copy it, so
# little confusion does not always mean much skill. We will have to keep this in mind whenever a
# method claims to have cured confusion.
#
# Nor is confusion only a fault of tiny models. In the paper, {eval}`say.paper_failing`% of
# Llama-3-8B's replies have a line in the wrong language, on average over 14 languages, against
# {eval}`say.paper_english`% in English. By the same rule, which counts a little differently from
# our bars, the figure for {eval}`say.model` outside English is {eval}`say.our_failing`.
#
# (reference-run)=
# ## Three runs
#
# A few dozen short replies in two languages are quick to make, and too few to settle much. So each
# chapter sets three things side by side, always under these names:
#
# This run
# : What the page computed, with the parameters at its top. Change them, and it changes.
#
# The reference run
# : The same code, run once for some hours on the benchmark that the paper uses, in all 15 of its
#   languages. Its tables come with the book, and {ref}`its set-up <setup-reference>` is recorded.
#
# The paper
# : The figures that its authors print for Llama-3-8B-Instruct.

# %% tags=["hide-input"]
figure(
    outcome_bars(named("introduction_outcomes")),
    caption=reference_caption(
        f"What became of {setting('n_test')} replies a language, of up to "
        f"{setting('max_new_tokens')} tokens."
    ),
    alt="Stacked bars of clean, echoed, looping and confused replies in 15 languages. Only English "
    "is nearly all clean.",
)
by_model = reference_table("benchmark_average").set_index("method")
say(
    reference_failing=f"{100 - by_model.lpr['original']:.0f}",
    reference_clean=f"{by_model.clean['original']:.0f}",
    n_weak=len(weak_languages()),
)

# %% [markdown]
# In the reference run, {eval}`say.reference_failing`% of the replies outside English have a line in
# the wrong language, and just {eval}`say.reference_clean`% are clean. In {eval}`say.n_weak`
# languages, marked † throughout the book, the model so often hands the question back that it has
# little chance to stray. Read its replies there, and even the *clean* ones are mostly the
# question's own words in a new order. In Arabic, Hindi, Korean and the other scripts that its
# tokenizer spells byte by byte, the token limit also leaves room for only a dozen words or so.
#
# ## The argument that we will test
#
# The paper's account is a chain, in which each link narrows the search for the next. These are
# its answers, not yet ours.
#
# 1. **How bad is it?** Severe in Llama-3-8B, and multilingual tuning all but removes it. We measure
#    this in {ref}`ch-benchmark`.
# 2. **Where in the reply?** At one token. Replace it, and much of the confusion goes
#    ({ref}`ch-confusion-points`).
# 3. **Where in the model?** In the last layers, which fail to turn to the target language
#    ({ref}`ch-layers`).
# 4. **Which parts of those layers?** A small set of neurons that recurs from prompt to prompt
#    ({ref}`ch-neurons`).
# 5. **Can we use that?** Switching off 100 neurons removes much of the confusion
#    ({ref}`ch-editing`).
# 6. **At what cost?** Little, in fluency or in other skills ({ref}`ch-robustness`).
# 7. **Why not just tune the model?** The edit comes close in many languages, with tidier replies
#    ({ref}`ch-against-tuning`).
#
# After that we go beyond the paper, to look for an edit that needs no second model
# ({ref}`ch-better-edit`) and to apply the tools to a model of your own ({ref}`ch-your-model`).
#
# :::{admonition} A small model is its own experiment
# :class: note
# By default the book studies SmolLM2-135M-Instruct {cite:p}`allal2025smollm2`, which runs on a
# laptop and is about a sixtieth of the size of Llama-3-8B {cite:p}`grattafiori2024llama`. Some
# links of the chain may not hold for it. Where one breaks, we say so. That tells us about the model
# that we ran, and does not refute the paper's result for a larger one.
# :::
#
# ## What to take away
#
# - Language confusion is a reply, a line or a word in a language that the user did not want.
# - It starts at one token, the confusion point, which gives us a definite place to look.
# - Staying in the right language is not enough. An echo does that too.
#
# Next, {ref}`ch-background` opens the model and introduces the two ideas that we need to look
# inside.
