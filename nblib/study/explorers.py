"""Try a prompt of your own: its reply, its layers, and what an edit makes of it.

Each function is the last expression of a cell. It gives widgets in a live notebook, and a still of
the first view during a build. Whatever has to be fitted is fetched when the cell runs, from the
cache if the chapter has run. After that, a control costs a reply or two at most.
"""

from collections.abc import Mapping, Sequence

import pandas as pd

from nblib.data.prompts import load_prompts
from nblib.errors import NblibError
from nblib.explain.layers import first_late_layer
from nblib.explain.lens import Lens, top_tokens
from nblib.explain.points import locate_points, token_at
from nblib.explain.tokens import token_texts
from nblib.measure.languages import LCB_LANGUAGES, language_name
from nblib.models.edit import Edit
from nblib.show.confusion import token_strip
from nblib.show.lens_view import layer_views
from nblib.show.panel import Choice, Explorer, Panel, Slider
from nblib.show.text import Html, exchange
from nblib.study import Study
from nblib.study.editing import STRATEGIES
from nblib.study.examples import reply_card

# A model may read far more, but a laptop would take minutes over it.
_MOST_TOKENS = 600


def explore_replies(study: Study) -> Html | Panel:
    """Type a prompt, pick its language, and see the reply with its confusion point marked.

    The menu has the study's languages, and then the rest of the starter set's.
    """
    examples = _test_prompts(study, study.languages)
    for code in LCB_LANGUAGES:
        if code not in examples and code in study.detector.languages:
            examples[code] = list(load_prompts("starter", code, split="test")["prompt"])

    def views(prompt: str, language: str) -> list[Html]:
        replies = _ask(study, prompt, language, examples)
        card = reply_card(study, replies, study.model.public_name)
        ids = replies["completion_ids"][0]
        point = token_at(study.model, ids, card.spans[0].start) if card.spans else None
        caption = (
            f"No stretch is in a language other than {language_name(language)}, so there is no "
            "confusion point."
            if point is None
            else f"The confusion point, token {point}, is marked."
        )
        tokens = token_strip(token_texts(study.model, ids), point, f"{caption} {_limit(study)}")
        return [_joined(exchange(prompt, card, language=language), tokens)]

    return Explorer(
        views,
        *_opening(study, study.targets, examples),
        examples,
        "type a prompt of your own, and pick its language.",
    ).shown()


def explore_lens(study: Study) -> Html | Panel:
    """Type a prompt, and slide through the layers at the token that settles the reply's language.

    Each layer shows its ten likeliest tokens, by language, through the tuned or the logit lens.
    """
    model, examples = study.model, _test_prompts(study, study.lens_languages)
    lenses = {"tuned": study.lens, "logit": Lens(model)}

    def views(prompt: str, language: str, lens: str) -> list[Html]:
        replies = _ask(study, prompt, language, examples)
        name, prefix, where = language_name(language), replies["prompt_ids"][0], "its start"
        for found in locate_points(model, replies, study.detector).itertuples():
            [token] = token_texts(model, [found.token_id])
            what = "confusion point" if found.group == "confused" else f"first {name} token"
            # The two marks isolate the token, which may run from right to left.
            prefix, where = found.prefix_ids, f"its {what}, “\u2068{token}\u2069”"
        top = study.label(top_tokens(lenses[lens], [prefix]), language)
        caption = (
            f"The reply at {where}, through the {lens} lens. A full bar is a probability of 1."
        )
        asked = exchange(prompt, reply_card(study, replies, model.public_name), language=language)
        return [_joined(asked, layer) for layer in layer_views(top, name, caption)]

    return Explorer(
        views,
        *_opening(study, study.lens_languages, examples),
        examples,
        "type a prompt, pick a lens, and slide through the layers.",
        {"lens": Choice("Lens", {name: f"{name.capitalize()} lens" for name in lenses}, "tuned")},
        flip=Slider("Layer", model.n_layers, first_late_layer(model.n_layers)),
    ).shown()


def explore_edits(study: Study, learned: bool = True) -> Html | Panel:
    """Choose a method and a number of neurons, and see the reply beside the original's.

    Args:
        study: The study.
        learned: Offer the learned edit, as well as the paper's three and the random control. A
            smaller one is the first neurons of the study's one fit.
    """
    params, model, examples = study.params, study.model, _test_prompts(study, study.targets)
    most = max([params.n_neurons, *params.neuron_counts])
    ranked = {
        (method, code): study.edit(method, code, most)
        for method in STRATEGIES
        for code in study.targets
    }
    if learned:
        ranked |= dict.fromkeys([("learned", code) for code in study.targets], study.learned_edit())

    def edit_of(method: str, language: str, n: int) -> Edit:
        if method == "random":
            return study.random_like(edit_of("comparative", language, n))
        whole = ranked[method, language]
        return whole.model_copy(update={"neurons": whole.neurons[:n]})

    def views(prompt: str, language: str, method: str, n: int) -> list[Html]:
        edit = edit_of(method, language, n)
        original = _ask(study, prompt, language, examples)
        edited = study.edited(edit, original[["prompt", "language"]])
        label = f"{method.capitalize()}, {len(edit)} {'neuron' if len(edit) == 1 else 'neurons'}"
        cards = reply_card(study, original, "Original"), reply_card(study, edited, label)
        remarks = [f"{model.public_name}, with confused stretches marked.", _limit(study)]
        if n and not edit and method != "learned":
            name = language_name(language)
            remarks.append(f"No selection prompt was confused in {name}, so the edit is empty.")
        elif len(edit) < n:
            remarks.append("This method has no more neurons to give.")
        return [exchange(prompt, *cards, language=language, caption=" ".join(remarks))]

    methods = [*STRATEGIES, *(["learned"] if learned else []), "random"]
    return Explorer(
        views,
        *_opening(study, study.targets, examples),
        examples,
        "type a prompt, choose a method, and set the number of neurons.",
        {
            "method": Choice(
                "Method",
                {method: method.capitalize() for method in methods},
                "learned" if learned else "comparative",
            ),
            "n": Slider("Neurons", most, params.n_neurons),
        },
    ).shown()


def _test_prompts(study: Study, languages: Sequence[str]) -> dict[str, list[str]]:
    return {code: list(study.prompts("test", code)["prompt"]) for code in languages}


def _opening(
    study: Study, languages: Sequence[str], examples: Mapping[str, list[str]]
) -> tuple[str, Choice]:
    """The first confused test prompt, or else the first one, and a menu set to its language."""
    confused = ((p, code) for code in languages for p in study.confused(code)["prompt"])
    prompt, language = next(confused, (examples[languages[0]][0], languages[0]))
    return prompt, Choice("Language", {code: language_name(code) for code in examples}, language)


def _ask(
    study: Study, prompt: str, language: str, examples: Mapping[str, list[str]]
) -> pd.DataFrame:
    """The assessed reply, as a table of one row."""
    if not prompt.strip():
        raise NblibError("The prompt is empty. Type one, or press “Another example”.")
    length = len(study.model.tokenizer.encode(prompt, verbose=False))
    if length > _MOST_TOKENS and prompt not in examples[language]:
        raise NblibError(
            f"The prompt has {length:,} tokens, and an explorer takes {_MOST_TOKENS} at most. "
            "Shorten it, or pass it to nblib.generate."
        )
    return study.answer(pd.DataFrame({"prompt": [prompt], "language": [language]}))


def _limit(study: Study) -> str:
    return f"Replies stop at {study.params.max_new_tokens} tokens."


def _joined(first: Html, second: Html) -> Html:
    return Html(first.markup + second.markup, second.summary)
