"""Exercises on what else to measure: the lean to a language, debris, relevance and a judge."""

import re
from itertools import product

import pandas as pd

from nblib.exercises.answers import as_floats, as_text
from nblib.exercises.exercise import Case, Exercise, Function
from nblib.explain.tokens import ENGLISH, NEITHER, TARGET, language_shares
from nblib.measure.artefacts import artefacts


def _top(about: str, *samples: list[str]) -> Case:
    rows = [
        (sample, kind, (0.5 - 0.1 * sample) / 2**rank)
        for sample, kinds in enumerate(samples)
        for rank, kind in enumerate(kinds)
    ]
    return Case(about, top=pd.DataFrame(rows, columns=["sample", "kind", "probability"]))


def _summed(top: pd.DataFrame, column: str = "probability") -> pd.Series:
    shares = language_shares(top, ["sample"])
    return shares.loc[shares["kind"] == TARGET, column]


TARGET_PROBABILITY = Exercise(
    "target_probability",
    lambda: [
        _top("two prefixes", [TARGET, ENGLISH, TARGET], [ENGLISH, TARGET, ENGLISH]),
        _top("tokens of neither language", [NEITHER, TARGET, ENGLISH], [TARGET, TARGET, NEITHER]),
        _top("a prefix with no target token", [ENGLISH] * 3, [TARGET, ENGLISH, ENGLISH]),
    ],
    _summed,
    as_floats,
    {
        "a prefix with no target token drops out of your result. Those are the most confused ones, "
        "so the mean would flatter the model. Give them 0.": (
            lambda top: _summed(top[top["kind"] == TARGET])
        ),
        "you count whatever is not English. Punctuation and shared tokens belong to neither "
        "language.": lambda top: _summed(top.replace({"kind": {NEITHER: TARGET}})),
        "you count the tokens. Sum their probabilities.": lambda top: _summed(top, "count"),
    },
)


def _text(about: str, reply: str) -> Case:
    return Case(f"{about}: “{reply}”", reply=reply)


HAS_LINK = Exercise(
    "has_link",
    lambda: [
        _text("a plain sentence", "Un volcán es una abertura."),
        _text("a bare address", "https://example.org/volcan"),
        _text("an address in a sentence", "Lee https://example.org para saber más."),
        _text("an address without the s", "http://example.org"),
        _text("an address without a scheme", "www.example.org tiene más."),
        _text("a sentence about the web", "El protocolo http mueve la www desde 1991."),
        _text("a missing space", "Es lava.Sale del cráter."),
    ],
    lambda reply: artefacts([reply])["link"][0],
    bool,
    {
        "you look at the start of the reply only, as `re.match` does. `re.search` looks "
        "everywhere.": lambda reply: re.match(r"https?://|www\.", reply),
        "the letters alone set your rule off. A link has `://` after its scheme, or a real dot "
        "after `www`, which is `\\.` in a pattern.": lambda reply: re.search("http|www", reply),
        "you miss an address that starts with `www.`.": lambda reply: re.search("https?://", reply),
    },
)

_PROMPTS = {
    "es": ["¿Qué es un río?", "¿Qué es el sol?", "¿Qué es un mapa?"],
    "zh": ["什么是河？", "什么是太阳？"],
}
_LANGUAGE_OF = {prompt: code for code in _PROMPTS for prompt in _PROMPTS[code]}


def _asked(about: str, *places: int) -> Case:
    prompts = [list(_LANGUAGE_OF)[place] for place in places]
    return Case(about, prompts=prompts, languages=[_LANGUAGE_OF[p] for p in prompts])


def _fault_of_pairing(function: Function, prompts: list[str], languages: list[str]) -> str:
    """Any pairing will do. It is tried many times, since a random one may be right by luck."""
    tries = [function(prompts, languages) for _ in range(20)]
    pairs = [pair for new in tries for pair in zip(prompts, new, strict=False)]
    faults = {
        "not one prompt for each reply": any(len(new) != len(prompts) for new in tries),
        "a prompt in another language": any(
            _LANGUAGE_OF.get(new) != _LANGUAGE_OF[old] for old, new in pairs
        ),
        "a reply that keeps its own prompt": any(old == new for old, new in pairs),
    }
    return next((fault for fault, is_there in faults.items() if is_there), "a fair control")


MISMATCHED = Exercise(
    "mismatched",
    lambda: [
        _asked("three prompts in one language", 0, 1, 2),
        _asked("two languages", 0, 1, 2, 3, 4),
        _asked("two languages in no order", 3, 0, 4, 1),
    ],
    lambda prompts, _: [
        next(other for other in _PROMPTS[_LANGUAGE_OF[p]] if other != p) for p in prompts
    ],
    lambda prompts: [as_text(prompt) for prompt in prompts],
    {
        "some replies get a prompt in another language. The control would then differ from the "
        "real pairs in two ways, and we could not tell which one lowers its score.": (
            lambda prompts, _: [*prompts[1:], prompts[0]]
        ),
        "some replies keep their own prompt, as happens in a plain shuffle. Those are real pairs, "
        "and they lift the floor.": lambda prompts, _: prompts,
    },
    _fault_of_pairing,
)

_FORWARD = {"A": "first", "B": "second", "tie": "tie"}
_SWAPPED = {"A": "B", "B": "A", "tie": "tie"}


def _winner(forward: str, backward: str) -> str:
    return _FORWARD[forward] if forward == _SWAPPED[backward] else "order-dependent"


WINNER = Exercise(
    "winner",
    lambda: [
        Case(f"the verdicts {forward} and then {backward}", forward=forward, backward=backward)
        for forward, backward in product(_FORWARD, ("B", "A", "tie"))
    ],
    _winner,
    as_text,
    {
        "you take the same letter twice for agreement. The replies change places, so A twice "
        "means that the judge chose the position, and not a reply.": (
            lambda forward, backward: _winner(forward, _SWAPPED[backward])
        ),
        "the second verdict plays no part, so a judge that always says A would look decisive.": (
            lambda forward, _: _FORWARD[forward]
        ),
        "you call a flipped verdict a tie. Count it apart: many of them mean that the judge is "
        "unfit, and not that the replies are alike.": (
            lambda *verdicts: _winner(*verdicts).replace("order-dependent", "tie")
        ),
    },
)

EXERCISES = (TARGET_PROBABILITY, HAS_LINK, MISMATCHED, WINNER)
