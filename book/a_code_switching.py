# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (ch-code-switching)=
# # A. Confusion and code-switching
#
# People mix languages all the time, and nobody calls it a fault. So what is wrong when a model does
# it? This appendix follows the paper's Appendix A in separating the two, and then asks how well our
# measures can tell them apart.

# %% tags=["parameters"]
# Parameters
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
prompts = "starter"
languages = ["es", "zh"]
n_test = 48
max_new_tokens = 24
detector = "lingua"

# %% tags=["hide-cell"]
from pathlib import Path

import pandas as pd
from IPython.display import display

from nblib.measure.languages import language_name
from nblib.measure.spans import confused_spans
from nblib.params import Params
from nblib.reference import reference_table
from nblib.show.confusion import nothing_to_show
from nblib.show.page import keep, say
from nblib.show.tables import table
from nblib.show.text import Html, Reply, exchange, marked_html
from nblib.study import Study

params = Params.from_notebook(globals())
study = Study(params)
model_name = Path(params.model).name

# %% [markdown]
# ## A skill and a fault
#
# **Code-switching** is the use of two languages in one conversation or sentence. It is an ordinary
# skill of bilingual speakers, who switch to quote someone, to find the more exact word, or to show
# that they belong {cite:p}`gardnerchloros2009code,bullock2009cambridge`. Language technology has
# long tried to cope with it, as *input* to be understood
# {cite:p}`dogruoz2021survey,winata2023decades`.
#
# | | Code-switching | Language confusion |
# |---|---|---|
# | Why it happens | It serves the speaker's purpose. | The model fails to keep to a language. |
# | Who is listening | Someone who knows both languages. | Someone who may know only one. |
# | What a system should do | Understand it, and perhaps join in. | Avoid it. |
#
# The fault has other names in other tasks. A translation system that writes in the wrong language
# is *off-target* {cite:p}`sennrich2024mitigating`. A model that was tuned on a task in English, and
# slips back into English when used in another language, shows *source-language hallucination*
# {cite:p}`pfeiffer2023mmt5`.
#
# ## What the study borrows
#
# Research on bilingual speech pays close attention to the **switch point**, the place where one
# language gives way to the other. Such points can be predicted in part from the words before them
# {cite:p}`solorio2008learning`. A switched word leaves its own trace in a reader's brain activity
# {cite:p}`moreno2002switching`, and the effort of switching depends on whether the switch is
# forced or free {cite:p}`blancoelorrieta2017bilingual`.
#
# The confusion point of {ref}`ch-confusion-points` takes over the method: find the moment of the
# switch, and study that. It implies nothing about a likeness between models and brains.
#
# ## Can our measures tell them apart?
#
# They see text, and cannot see intent. What they can do is leave alone the foreign words that any
# writer would use. Here are some made-up replies to a Spanish prompt that asks "what did you do
# yesterday?". We wrote down whether each is acceptable, and let the library mark them.

# %%
question = "¿Qué hiciste ayer?"
cases = pd.DataFrame(
    [
        ("a loanword", True, "Ayer instalé el software nuevo en el ordenador de mi madre."),
        ("a name", True, "Ayer leí un artículo del New York Times sobre las abejas."),
        ("code", True, "Ayer escribí `for item in items: print(item)` en la clase."),
        ("a switch between friends", True, "Fui a la tienda, but they were all out of milk."),
        ("the same, to a stranger", False, "Fui a la tienda, but they were all out of milk."),
        ("a reply in English", False, "Yesterday I went to the shop to buy some milk."),
    ],
    columns=["case", "acceptable", "completion"],
)
judged = study.assess(cases.assign(prompt=question, language="es"))

# %% tags=["hide-input"]
marked = [
    Html(marked_html(answer, confused_spans(answer, "es", question, study.detector), "es"))
    for answer in judged.completion
]
table(
    judged.assign(reply=marked)[["case", "reply", "acceptable", "confused"]],
    "Made-up replies, with the stretches that the library marks.",
    headers={"confused": "Counted as confused"},
)

# %% tags=["remove-cell"]
say(misjudged=judged.case[judged.acceptable == judged.confused].map("“{}”".format))

# %% [markdown]
# The cases that it gets wrong: {eval}`say.misjudged`. No rule could get them all, because two of
# the replies are the same text, and differ only in who is listening. Our rates treat every switch
# as unwanted. That is fair for prompts written in one language, and would be unfair to a model
# whose users mix languages themselves.
#
# One kind of intent *is* on the page: a prompt may ask for another language. When a reply comes
# with no expected language, the library reads it from the prompt. Both of these prompts ask what a
# volcano is, and the second adds "answer in English".

# %%
requests = pd.DataFrame(
    {"prompt": ["¿Qué es un volcán?", "¿Qué es un volcán? Responde en inglés."]}
)
answer = "A volcano is an opening in the ground that lets out lava."
verdicts = study.assess(requests.assign(completion=answer))

assert list(verdicts.confused) == [True, False]
table(
    verdicts[["prompt", "completion", "language", "confused"]],
    "One made-up reply to two prompts.",
    headers={"completion": "Reply", "language": "Expected"},
)

# %% [markdown]
# The same reply is a fault in one row and obedience in the other. This matters for any remedy: a
# model that can no longer write English when asked has not been cured.
#
# ## What do the model's switches look like?
#
# Bilingual speakers often move back and forth, even within a sentence. Does the model? We sort its
# confused test replies by whether there are words before the first marked stretch, and after it.


# %%
def shape(reply):
    spans = confused_spans(reply.completion, reply.language, reply.prompt, study.detector)
    outside = [
        index
        for index, character in enumerate(reply.completion)
        if character.isalpha() and not any(span.start <= index < span.end for span in spans)
    ]
    if not outside:
        return "wrong throughout"
    return "wrong after its opening" if outside[-1] < spans[0].start else "has unmarked words later"


confused = study.confused()
confused["shape"] = [shape(reply) for reply in confused.itertuples()]

# %% tags=["hide-input"]
kinds = ["wrong throughout", "wrong after its opening", "has unmarked words later"]
shapes = pd.crosstab(confused["shape"], confused.language)
shapes = shapes.reindex(index=kinds, columns=study.targets, fill_value=0).rename_axis("shape")
keep("code_switching_shapes", shapes)
display(table(shapes, f"The confused test replies of {model_name}, counted by shape."))
for _, reply in confused.groupby("shape").head(1).iterrows():
    spans = confused_spans(reply.completion, reply.language, reply.prompt, study.detector)
    remark = f"The first of its kind. Expected {language_name(reply.language)}."
    card = Reply(reply.completion, spans, reply["shape"].capitalize(), remark)
    display(exchange(reply.prompt, card, language=reply.language))
if confused.empty:
    display(nothing_to_show("No reply was confused in this run, so there is no example."))

# %% tags=["remove-cell"]
say(
    n_confused=len(confused),
    never=int(shapes.loc[kinds[:2]].to_numpy().sum()),
    limit=params.max_new_tokens,
)

# %% [markdown]
# In {eval}`say.never` of the {eval}`say.n_confused` confused replies, nothing follows the switch
# but more of the wrong language. Only the last row can resemble code-switching, and it is an upper
# bound: its unmarked words may be a true return, or just a name or a term quoted from the prompt.
# An unmarked opening, too, may be no more than a name. Bear in mind that a reply of
# {eval}`say.limit` tokens has only so much room to come back.
#
# The paper does not count shapes. {ref}`The reference run <reference-run>` does, in longer replies.

# %% tags=["hide-input"]
counted = reference_table("code_switching_shapes").set_index("shape").sum(axis="columns")
table(counted.to_frame("replies"), "The reference run's confused replies to LCB, in 14 languages.")

# %% [markdown]
# ## What to take away
#
# - Code-switching serves the listener. Confusion ignores the listener.
# - The text alone cannot always tell which is which, so the expected language has to come from the
#   prompt or from you.
# - The study takes one idea from work on bilingual speech: look at the point of the switch.
