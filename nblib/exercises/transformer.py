"""Exercises on the two sums in a transformer: the residual stream, and an MLP's neurons."""

import torch
from torch import Tensor

from nblib.exercises.answers import as_tensor, made_up
from nblib.exercises.exercise import Case, Exercise


def _blocks(about: str, count: int) -> Case:
    attention, mlp = made_up(count, 4, seed=1), made_up(count, 4, seed=2)
    return Case(about, embedding=made_up(4, seed=0), attention=attention, mlp=mlp)


def _stream(embedding: Tensor, attention: Tensor, mlp: Tensor) -> Tensor:
    totals = [embedding + attention[:n].sum(0) + mlp[:n].sum(0) for n in range(len(mlp) + 1)]
    return torch.stack(totals)


RESIDUAL_STREAM = Exercise(
    "residual_stream",
    lambda: [_blocks("a model of one block", 1), _blocks("a model of three blocks", 3)],
    _stream,
    as_tensor,
    {
        "the first row is missing. It is the embedding, before any block has added to it.": (
            lambda *parts: _stream(*parts)[1:]
        ),
        "you return the final stream only. Give a row for every stage on the way.": (
            lambda *parts: _stream(*parts)[-1]
        ),
        "each block adds to the embedding, and so forgets the blocks before it. Keep a running "
        "total.": lambda h, attention, mlp: [h, *(h + attention + mlp)],
        "every row is the last. `h += ...` changes one tensor in place, and your list holds that "
        "tensor many times over. Write `h = h + ...`.": (
            lambda h, attention, mlp: [_stream(h, attention, mlp)[-1]] * (len(mlp) + 1)
        ),
    },
)


def _neurons(about: str, count: int) -> Case:
    return Case(about, m=made_up(count, seed=4), v=made_up(count, 3, seed=5))


NEURON_TERMS = Exercise(
    "neuron_terms",
    lambda: [_neurons("three neurons of width 3", 3), _neurons("five neurons of width 3", 5)],
    lambda m, v: torch.diag(m) @ v,
    as_tensor,
    {
        "you sum the terms, which gives the MLP's output. Keep a row for each neuron.": (
            lambda m, v: m @ v
        ),
        "broadcasting lines `m` up with the last axis of `v`, which is the width. Give `m` a "
        "second axis, so that it scales the rows.": lambda m, v: m * v,
        "negative activations are lost. A gated neuron can subtract its vector, so there is no "
        "ReLU here.": lambda m, v: torch.diag(m.relu()) @ v,
    },
)

EXERCISES = (RESIDUAL_STREAM, NEURON_TERMS)
