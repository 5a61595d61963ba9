"""Captum's integrated gradients, with the steps spent where the path is rough.

Integrated gradients add up along a path, so a path can be cut into pieces and each piece checked by
itself: its attributions must sum to the change in the output from its start to its end. We halve
the pieces that miss by most. A smooth path then costs a handful of steps, and errors of opposite
sign cannot pass for convergence.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor

from nblib.progress import progress

# From points [variants, ...] and the number of the path that each lies on, to outputs [variants].
Forward = Callable[[Tensor, Tensor], Tensor]

TOLERANCE = 0.05
"""How far a path's attributions may be from the change that they explain, as a share of it."""
_STEPS_A_PIECE, _MOST_STEPS = 4, 256
# A piece that still misses at this length holds a jump, such as one from rounding.
_SHORTEST = 2**-14


class _Piece(NamedTuple):
    path: int
    start: float
    end: float


@dataclass
class _Paths:
    """Straight lines from ``baselines`` to ``inputs``, and what is known of them so far."""

    forward: Forward
    inputs: Tensor
    baselines: Tensor
    at_once: int

    def __post_init__(self) -> None:
        self.outputs: dict[tuple[int, float], float] = {}
        self.attributions: dict[_Piece, Tensor] = {}

    def points(self, places: Sequence[tuple[int, float]]) -> Tensor:
        return torch.stack([self.baselines[n].lerp(self.inputs[n], at) for n, at in places])

    def add(self, pieces: Sequence[_Piece], advance: Callable[[int], None]) -> None:
        from captum.attr import IntegratedGradients

        ends = {(piece.path, at) for piece in pieces for at in (piece.start, piece.end)}
        new = sorted(ends - set(self.outputs))
        with torch.no_grad():
            outputs = self.forward(self.points(new), torch.tensor([path for path, _ in new]))
        self.outputs.update(zip(new, outputs.tolist(), strict=True))
        size = max(1, self.at_once // _STEPS_A_PIECE)
        for chunk in (pieces[first : first + size] for first in range(0, len(pieces), size)):
            attributions = IntegratedGradients(self.forward).attribute(
                self.points([(piece.path, piece.end) for piece in chunk]),
                self.points([(piece.path, piece.start) for piece in chunk]),
                additional_forward_args=torch.tensor([piece.path for piece in chunk]),
                n_steps=_STEPS_A_PIECE,
                internal_batch_size=self.at_once,
            )
            self.attributions.update(zip(chunk, attributions.detach().float(), strict=True))
            advance(len(chunk) * _STEPS_A_PIECE)

    def change(self, piece: _Piece) -> float:
        return self.outputs[piece.path, piece.end] - self.outputs[piece.path, piece.start]

    def errors(self, path: int) -> dict[_Piece, float]:
        """For each piece of a path, the sum of its attributions minus its change."""
        mine = (item for item in self.attributions.items() if item[0].path == path)
        return {piece: float(scores.sum()) - self.change(piece) for piece, scores in mine}


def integrate(
    forward: Forward, inputs: Tensor, baselines: Tensor, at_once: int, negligible: float
) -> tuple[Tensor, pd.DataFrame]:
    """Integrated gradients along each of several paths.

    Args:
        forward: The function to explain.
        inputs: Where the paths end, [paths, ...].
        baselines: Where they start.
        at_once: How many points to differentiate together.
        negligible: An error that is acceptable however small the change.

    Returns:
        Attributions shaped like ``inputs``; and for each path the `change` in the output, the
        `delta` by which its attributions exceed that, their `steps`, and whether they `converged`.
    """
    paths, numbers = _Paths(forward, inputs, baselines, at_once), range(len(inputs))
    wholes = [_Piece(path, 0.0, 1.0) for path in numbers]

    def allowed(path: int) -> float:
        return max(TOLERANCE * abs(paths.change(wholes[path])), negligible)

    def to_halve(path: int) -> list[_Piece]:
        """The worst pieces, until the others together are within what is allowed."""
        errors = paths.errors(path)
        misses = {p: abs(error) for p, error in errors.items() if p.end - p.start > _SHORTEST}
        room = _MOST_STEPS // _STEPS_A_PIECE - len(errors)
        worst: list[_Piece] = []
        while len(worst) < room and sum(misses.values()) > allowed(path):
            worst.append(max(misses, key=misses.__getitem__))
            del misses[worst[-1]]
        return worst

    with progress("Integrating gradients", None) as advance:
        paths.add(wholes, advance)
        while rough := [piece for path in numbers for piece in to_halve(path)]:
            halves = []
            for piece in rough:
                del paths.attributions[piece]
                middle = (piece.start + piece.end) / 2
                halves += [piece._replace(end=middle), piece._replace(start=middle)]
            paths.add(halves, advance)

    totals = torch.zeros_like(inputs)
    for piece, scores in paths.attributions.items():
        totals[piece.path] += scores
    errors = [list(paths.errors(path).values()) for path in numbers]
    return totals, pd.DataFrame(
        {
            "change": [paths.change(whole) for whole in wholes],
            "delta": [sum(error) for error in errors],
            "steps": [len(error) * _STEPS_A_PIECE for error in errors],
            "converged": [sum(map(abs, errors[path])) <= allowed(path) for path in numbers],
        }
    )
