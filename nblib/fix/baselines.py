"""What a practitioner would try first, each with a few settings to choose from.

All three need to know the language of each request, which an edit of the weights does not.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial

import pandas as pd

from nblib.fix.checkup import Answer
from nblib.fix.steering import steered, steering_vector
from nblib.fix.system_prompts import system_prompts
from nblib.fix.teacher import biased, logit_bias
from nblib.measure.guards import recites
from nblib.models.model import Model

BASELINES = ("system prompt", "logit bias", "steering")

Setting = Callable[[pd.DataFrame, Answer], pd.DataFrame]
"""From prompts, and a way to answer them, to the replies under one setting of a baseline."""

_BIAS_STRENGTHS = (1.0, 2.0, 4.0)
_DEPTHS_AND_STRENGTHS = ((2 / 3, 0.5), (2 / 3, 1.0), (2 / 3, 2.0), (5 / 6, 1.0))


def settings(
    model: Model,
    method: str,
    language: str,
    target_text: Sequence[str],
    english_text: Sequence[str],
) -> dict[str, Setting]:
    """A baseline's settings by name, mildest first. Only steering reads the two texts."""
    if method == "system prompt":
        wordings = system_prompts(language)
        return {name: partial(_with_system_prompt, text) for name, text in wordings.items()}
    if method == "logit bias":
        return {
            f"strength {strength:g}": partial(
                _within, partial(biased, model, logit_bias(model, language, strength=strength))
            )
            for strength in _BIAS_STRENGTHS
        }
    texts = [list(map(model.tokenizer.encode, text)) for text in (target_text, english_text)]
    found: dict[str, Setting] = {}
    for depth, strength in _DEPTHS_AND_STRENGTHS:
        layer = int(depth * model.n_layers)
        vector = strength * steering_vector(model, texts[0], texts[1], layer)
        found[f"layer {layer}, strength {strength:g}"] = partial(
            _within, partial(steered, model, vector, layer)
        )
    return found


def _with_system_prompt(text: str, prompts: pd.DataFrame, answer: Answer) -> pd.DataFrame:
    """A small model often recites its system prompt, which is as much an echo as the question."""
    replies = answer(prompts.assign(system_prompt=text))
    recited = replies["completion"].map(partial(recites, instruction=text)).astype(bool)
    return replies.assign(echo=replies["echo"] | recited, clean=replies["clean"] & ~recited)


def _within(
    change: Callable[[], AbstractContextManager[None]], prompts: pd.DataFrame, answer: Answer
) -> pd.DataFrame:
    with change():
        return answer(prompts)
