"""Exercises on reading layers: the two lenses, and the language of a token."""

import torch
from torch import Tensor

from nblib.exercises.answers import as_tensor, as_text, made_up
from nblib.exercises.exercise import Case, Exercise, Function
from nblib.explain.tokens import ENGLISH, NEITHER, TARGET


def _norm(h: Tensor) -> Tensor:
    return torch.nn.functional.rms_norm(torch.as_tensor(h), [4], torch.tensor([1, 0.5, 0.8, 0.3]))


def _layers(about: str, count: int) -> Case:
    return Case(about, h=3 * made_up(count, 4, seed=8), norm=_norm, W_U=made_up(5, 4, seed=9))


def _logits(h: Tensor, norm: Function, head: Tensor) -> Tensor:
    return torch.nn.functional.linear(norm(h), head)


UNEMBED = Exercise(
    "unembed",
    lambda: [_layers("three layers and five tokens", 3), _layers("a single layer", 1)],
    lambda *case: _logits(*case).softmax(-1),
    as_tensor,
    {
        "the final norm is missing. The stream grows from layer to layer, and the unembedding was "
        "trained to read it only after that norm.": (
            lambda h, _, head: _logits(h, lambda x: x, head).softmax(-1)
        ),
        "these are logits. A softmax turns them into probabilities.": _logits,
        "your softmax runs over the layers. Each layer's probabilities must sum to 1 over the "
        "vocabulary, which is the last axis.": lambda *case: _logits(*case).softmax(0),
    },
)


def _translators(about: str, scale: float) -> Case:
    maps, shifts = scale * made_up(2, 3, 3, seed=11), scale * made_up(2, 3, seed=12)
    return Case(about, h=made_up(2, 3, seed=10), A=maps, b=shifts)


def _translated(h: Tensor, maps: Tensor, shifts: Tensor) -> Tensor:
    return h + (maps @ h[..., None])[..., 0] + shifts


TRANSLATE = Exercise(
    "translate",
    lambda: [_translators("translators of zeros", 0), _translators("two layers of width 3", 1)],
    _translated,
    as_tensor,
    {
        "the stream itself is missing. A translator guesses what is still to be added, so one of "
        "zeros must leave `h` as it is.": lambda h, *rest: _translated(h, *rest) - h,
        "the matrices are transposed. Row `i` of `A[l]` gives element `i` of the result: `A[l] @ "
        "h[l]`, not `h[l] @ A[l]`.": lambda h, maps, shifts: _translated(h, maps.mT, shifts),
        "the bias is missing.": lambda h, maps, shifts: _translated(h, maps, 0 * shifts),
    },
)


def _kind(in_target: float, in_english: float, odds: float = 9) -> str:
    if in_target > odds * in_english:
        return TARGET
    return ENGLISH if in_english > odds * in_target else NEITHER


TOKEN_KIND = Exercise(
    "token_kind",
    lambda: [
        Case("a token like “ que”", in_target=2e-2, in_english=1e-6),
        Case("a token like “ the”", in_target=5e-5, in_english=5e-2),
        Case("a token a little commoner in the target language", in_target=8e-3, in_english=1e-3),
        Case("a token a little commoner in English", in_target=1e-3, in_english=8e-3),
        Case("a rare token of the target language", in_target=9.5e-7, in_english=1e-7),
        Case("a rare English token", in_target=1e-7, in_english=9.5e-7),
        Case("a token that neither language uses", in_target=1e-8, in_english=1e-8),
    ],
    _kind,
    as_text,
    {
        "the commoner side always wins. A token that both languages use often tells us little, so "
        "ask for 0.9 or 0.1.": lambda target, english: _kind(target, english, odds=1),
        "you hold a frequency against the thresholds. Even the commonest token is far below 0.1: "
        "divide by the sum of the two first.": lambda *_: ENGLISH,
        "the two languages are swapped.": lambda target, english: _kind(english, target),
    },
)

EXERCISES = (UNEMBED, TRANSLATE, TOKEN_KIND)
