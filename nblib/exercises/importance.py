"""Exercises on scoring neurons: the paper's Equation 5, and the bound that makes it cheap."""

import torch
from torch import Tensor

from nblib.exercises.answers import as_tensor, made_up
from nblib.exercises.exercise import Case, Exercise, Function

_HEAD = made_up(6, 4, seed=13)  # [vocabulary, width]


def _lens(h: Tensor) -> Tensor:
    return torch.as_tensor(h).float() @ _HEAD.T


def _neurons(about: str, r: Tensor, count: int, target: int) -> Case:
    m, v = made_up(count, seed=15), made_up(count, 4, seed=16)
    return Case(about, r=r, m=m, v=v, lens=_lens, target=target)


def _log_p(logits: Tensor) -> Tensor:
    return logits.log_softmax(-1)


def _rise(
    r: Tensor, m: Tensor, v: Tensor, _: Function, target: int, *, of: Function = _log_p
) -> Tensor:
    return (of(_lens(r + m[:, None] * v)) - of(_lens(r)))[:, target]


EQUATION_5 = Exercise(
    "equation_5",
    lambda: [
        _neurons("three neurons", made_up(3, 4, seed=14), 3, target=2),
        _neurons("five neurons and another token", made_up(5, 4, seed=17), 5, target=0),
    ],
    _rise,
    as_tensor,
    {
        "this is the rise in the token's logit. A neuron that lifts every logit alike would score "
        "well and change nothing. Take the log-softmax first.": (
            lambda *case: _rise(*case, of=lambda logits: logits)
        ),
        "this is the rise in probability. The score is the rise in its logarithm.": (
            lambda *case: _rise(*case, of=lambda logits: logits.softmax(-1))
        ),
        "you do not subtract the log-probability without the neuron, so every neuron of a layer "
        "that already favours the token would look important.": (
            lambda r, m, v, _, target: _log_p(_lens(r + m[:, None] * v))[:, target]
        ),
        "the activation is missing, so a silent neuron would score as much as a loud one.": (
            lambda r, m, *rest: _rise(r, torch.ones_like(m), *rest)
        ),
        "you take the neuron's output away. `r` is the stream before the MLP, which does not hold "
        "it yet: add it.": lambda r, m, *rest: -_rise(r, -m, *rest),
    },
)


def _tangent(r: Tensor, m: Tensor, v: Tensor, _: Function, target: int) -> Tensor:
    return m * (v @ (_HEAD[target] - _lens(r).softmax(-1) @ _HEAD))


UPPER_BOUND = Exercise(
    "upper_bound",
    lambda: [
        _neurons("a layer of three neurons", made_up(4, seed=14), 3, target=2),
        _neurons("five neurons and another token", made_up(4, seed=17), 5, target=0),
    ],
    _tangent,
    lambda bounds: as_tensor(bounds).detach(),
    {
        "you take the gradient of the logit. That misses a neuron which helps by lowering the "
        "rivals, so it is no bound. Take the gradient of the log-softmax.": (
            lambda r, m, v, _, target: m * (v @ _HEAD[target])
        ),
        "you take the gradient of the probability, and not of its logarithm.": (
            lambda r, m, v, _, target: _tangent(r, m, v, _, target) * _lens(r).softmax(-1)[target]
        ),
        "the activation is missing. A neuron moves the stream by `m[k] * v[k]`.": (
            lambda r, m, *rest: _tangent(r, torch.ones_like(m), *rest)
        ),
        "these are the exact scores, which take a softmax for each neuron. That is the cost that "
        "the bound is meant to spare us: call `lens` once, on `r` alone.": _rise,
    },
)

EXERCISES = (EQUATION_5, UPPER_BOUND)
