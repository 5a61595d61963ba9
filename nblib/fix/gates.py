"""Choose the neurons to zero by gradient descent on a gate for each.

A neuron's activation is multiplied by 1 − c, where its closure c lies in [0, 1]. The closures share
a budget, Σc ≤ n, which only the neurons that do most for the loss can afford. In the later steps a
growing force drives each closure to 0 or 1, a few at a time, while the others make up for it, so
that the edit that is returned is the one that was trained.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from nblib.fix.lessons import Lesson
from nblib.models import sites
from nblib.models.model import Model
from nblib.models.packing import Pack, pack
from nblib.progress import track


@dataclass(frozen=True)
class Share:
    """A kind of lesson's part in every step."""

    lessons: int
    weight: float
    hardest_first: bool = False
    """Draw lessons by their latest loss, and not in turn. Most are soon learned."""


_LEARNING_RATE = 0.17
_MOMENTUM, _SCALE_MEMORY = 0.9, 0.99
_ROUNDING_FROM = 0.45
_UNSEEN_LOSS = 10.0
# The first token settles a reply's language far more often than any other.
_FIRST_TOKEN_WEIGHT = 3.0
# A hundred neurons cannot copy a teacher exactly. What matters most is that the tokens it rejects
# lose, by a margin in log-odds; its exact distribution keeps the reply sensible.
_MARGIN, _TEACHER_KL_WEIGHT = 2.5, 0.3


class _Skip(nn.Module):
    def forward(self, hidden_states: Tensor, *_: Any, **__: Any) -> Tensor:
        return hidden_states


def _gates(closures: Tensor, first_layer: int) -> dict[str, sites.Change]:
    def gate(row: int, activations: Tensor) -> Tensor:
        return activations * (1 - closures[row]).to(activations)

    return {sites.neurons(first_layer + row): partial(gate, row) for row in range(len(closures))}


@contextmanager
def _gated(model: Model, closures: Tensor, first_layer: int) -> Iterator[None]:
    """Gate the upper layers, and skip the lower, whose output the lessons already hold."""
    blocks = model.hf.model.layers
    with ExitStack() as stack:
        for layer, block in enumerate(list(blocks[:first_layer])):
            blocks[layer] = _Skip()
            stack.callback(blocks.__setitem__, layer, block)
        for site, gate in _gates(closures, first_layer).items():
            stack.enter_context(sites.attach_to_plain(model.hf, site, gate))
        yield


def _losses(model: Model, lessons: Sequence[Lesson], one: Pack, first_layer: int) -> list[Tensor]:
    """Each of the pack's lessons' loss."""
    here = [lessons[row] for row in one.rows]
    residuals = here[0].residuals.new_zeros(1, len(one.ids), model.config.hidden_size)
    for lesson, path in zip(here, one.paths, strict=True):
        residuals[0, path] = lesson.residuals
    places = [path[lesson.start - 1 :] for lesson, path in zip(here, one.paths, strict=True)]
    with sites.attach_to_plain(model.hf, sites.residual(first_layer), lambda _: residuals):
        logits = one.run(model.hf, [place for row in places for place in row])
    parts = logits.log_softmax(-1).split([len(row) for row in places])
    return [_loss(lesson, log_q) for lesson, log_q in zip(here, parts, strict=True)]


def _loss(lesson: Lesson, log_q: Tensor) -> Tensor:
    """KL(wanted ‖ edited), and any teacher's margin, summed over positions."""
    p, log_top = lesson.top_probabilities, log_q.gather(-1, lesson.top_ids)
    rest_p, rest_q = ((1 - part.sum(-1)).clamp(min=1e-6) for part in (p, log_top.exp()))
    losses = (torch.xlogy(p, p) - p * log_top).sum(-1) + rest_p * (rest_p / rest_q).log()
    if lesson.teacher is not None:
        q, shares = log_q.clamp(min=-40).exp(), lesson.teacher.accepted_shares.to(log_q)
        accepted, rejected = (q @ torch.cat([shares, 1 - shares]).T).T.unflatten(0, (2, 2))
        odds = ((rejected + 1e-9) / (accepted + 1e-9)).log()
        odds = torch.cat([odds[0, :1], odds[1, 1:]]) if lesson.opens_reply else odds[1]
        losses = _TEACHER_KL_WEIGHT * losses + nn.functional.softplus(odds + _MARGIN)
    return losses.sum() + (_FIRST_TOKEN_WEIGHT - 1) * lesson.opens_reply * losses[0]


def _within_budget(closures: Tensor, rates: Tensor, budget: int) -> Tensor:
    """Lower each closure by a common price times its rate, until all in [0, 1] fit ``budget``."""
    low, high = 0.0, float((closures / rates).max().clamp(min=0))
    for _ in range(40):
        price = (low + high) / 2
        too_many = (closures - price * rates).clamp(0, 1).sum() > budget
        low, high = (price, high) if too_many else (low, price)
    return (closures - high * rates).clamp(0, 1)


class GateFit:
    """A descent of so many steps, which may be taken in several runs on different lessons.

    Attributes:
        closures: [layers from ``first_layer`` up, neurons].
        worth: Each neuron's mean closure over the steps, which ranks it.
    """

    def __init__(
        self, model: Model, first_layer: int, n_neurons: int, steps: int, seed: int
    ) -> None:
        self._model, self._first_layer, self._budget = model, first_layer, n_neurons
        self._steps, self._step, self._rng = steps, 0, random.Random(seed)
        self._latest: dict[Lesson, float] = {}
        self.closures = torch.zeros(model.n_layers - first_layer, model.n_neurons)
        self._mean, self._square, self.worth = torch.zeros(3, *self.closures.shape)

    def applied(self) -> AbstractContextManager[None]:
        """Gate the whole model as the closures now stand, for the length of a ``with`` block."""
        return self._model.intervening(_gates(self.closures, self._first_layer))

    def train(self, lessons: Sequence[Lesson], shares: Mapping[str, Share], until: float) -> None:
        """Descend until this part of all the steps is done."""
        model, first_layer = self._model, self._first_layer
        pools = {kind: [lesson for lesson in lessons if lesson.kind == kind] for kind in shares}
        streams = {kind: self._stream(pool, shares[kind]) for kind, pool in pools.items() if pool}
        for _ in track(range(self._step, round(until * self._steps)), "Learning the edit"):
            batch = [next(streams[kind]) for kind in streams for _ in range(shares[kind].lessons)]
            closures = self.closures.clone().requires_grad_()
            with _gated(model, closures, first_layer), torch.enable_grad():
                for one in pack(model, [lesson.ids for lesson in batch]):
                    total = torch.zeros(())
                    losses = _losses(model, batch, one, first_layer)
                    for row, loss in zip(one.rows, losses, strict=True):
                        share, self._latest[batch[row]] = shares[batch[row].kind], loss.item()
                        total = total + loss * share.weight / share.lessons
                    total.backward()
            assert closures.grad is not None
            self._descend(closures.grad)

    def _stream(self, pool: list[Lesson], share: Share) -> Iterator[Lesson]:
        while True:
            if not share.hardest_first:
                yield from self._rng.sample(pool, len(pool))
                continue
            # A long lesson must be that much harder to be worth its time.
            odds = [self._latest.get(one, _UNSEEN_LOSS) ** 2 / len(one.ids) + 1e-9 for one in pool]
            yield self._rng.choices(pool, odds)[0]

    def _descend(self, gradient: Tensor) -> None:
        """Adam, by hand, because the budget needs its step sizes."""
        step = self._step = self._step + 1
        rate = max(_LEARNING_RATE, 2 / self._steps)  # a very short fit must still close a gate
        self._mean.lerp_(gradient, 1 - _MOMENTUM)
        self._square.lerp_(gradient.square(), 1 - _SCALE_MEMORY)
        rates = rate / ((self._square / (1 - _SCALE_MEMORY**step)).sqrt() + 1e-8)
        moved = self.closures - rates * self._mean / (1 - _MOMENTUM**step)
        lateness = max(0.0, (step / self._steps - _ROUNDING_FROM) / (1 - _ROUNDING_FROM))
        moved += rate * lateness * (2 * self.closures - 1)
        # Pricing by `rates` would favour large effects, however noisy, and a flat price steady
        # ones, however small. The square root lies between.
        self.closures = _within_budget(moved, rates.sqrt(), self._budget)
        self.worth += self.closures / self._steps
