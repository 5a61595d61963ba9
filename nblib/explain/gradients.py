"""Integrated gradients on neurons and on input tokens, and real ablations to check them against.

Both vary the end of one sequence many times over. The variants go side by side in one row, as
branches of the unchanged start, so that start is computed once a row instead of once a variant.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import pandas as pd
import torch
from torch import Tensor

from nblib.errors import NblibError
from nblib.explain.integration import integrate
from nblib.explain.neurons import check_neurons
from nblib.explain.points import token_at
from nblib.models import sites
from nblib.models.memo import memoised
from nblib.models.model import Model
from nblib.models.packing import Ids, branches, check_length, row_tokens
from nblib.progress import track

# From activations [variants, tail tokens, width], with each variant's input and path, to new ones.
Vary = Callable[[Tensor, Tensor, Tensor], Tensor]

_MOST_VARIANTS = 128
# An error in nats that never matters, and the size of a large logit, whose rounding is one too.
_NEGLIGIBLE, _LARGE_LOGIT = 0.02, 32


@dataclass
class _Variants:
    """log p(target) after ``ids``, as a function of what ``varies`` do from ``shared`` on."""

    model: Model
    ids: Ids
    target_id: int
    shared: int
    varies: Mapping[str, Vary]

    def __post_init__(self) -> None:
        model = self.model
        model.require_editable("Varying activations")
        check_length(model, self.ids, "The prefix")
        if not 0 <= self.target_id < model.config.vocab_size:
            raise NblibError(f"Use token ids from 0 to {model.config.vocab_size - 1}.")
        self.network, may_share = model.network(hookable=True)
        fitting = (row_tokens(model) - self.shared) // (len(self.ids) - self.shared)
        self.at_once = max(1, min(_MOST_VARIANTS, fitting)) if may_share else 1

    def __call__(self, inputs: Tensor, paths: Tensor) -> Tensor:
        rows = zip(inputs.split(self.at_once), paths.split(self.at_once), strict=True)
        return torch.cat([self._row(*row) for row in rows])

    def _row(self, inputs: Tensor, paths: Tensor) -> Tensor:
        row = branches(self.ids, self.shared, len(inputs))

        def change(vary: Vary, activations: Tensor) -> Tensor:
            start, tails = activations[0, : self.shared], activations[0, self.shared :]
            tails = tails.unflatten(0, (len(inputs), -1))
            varied = vary(tails, inputs.to(tails.device), paths.to(tails.device)).to(tails.dtype)
            return torch.cat([start, varied.flatten(0, 1)])[None]

        with ExitStack() as hooks:
            for site, vary in self.varies.items():
                handle = sites.attach_to_bridge(self.model.bridge, site, partial(change, vary))
                hooks.enter_context(handle)
            return row.run(self.network, row.ends).log_softmax(-1)[:, self.target_id].cpu()

    def integrate(self, inputs: Tensor, baselines: Tensor) -> tuple[Tensor, pd.DataFrame]:
        negligible = max(_NEGLIGIBLE, _LARGE_LOGIT * torch.finfo(self.model.dtype).eps)
        return integrate(self, inputs, baselines, self.at_once, negligible)

    @torch.no_grad()
    def falls(self, inputs: Tensor, baseline: Tensor, places: list[tuple[int, int]]) -> list[float]:
        """How far the output falls when, on a path, one entry alone is set to the baseline."""
        falls: list[float] = []
        size = max(1, self.at_once - 1)
        for first in track(range(0, len(places), size), "Ablating"):
            paths, entries = torch.tensor(places[first : first + size]).T
            # The last variant stays intact, so that it is rounded as the others are.
            variants = inputs.expand(len(paths) + 1, *inputs.shape).clone()
            variants[range(len(paths)), entries] = baseline[entries]
            outputs = self(variants, torch.cat([paths, paths[:1]]))
            falls += (outputs[-1] - outputs[:-1]).tolist()
        return falls


def _gated(model: Model, ids: Ids, target_id: int) -> _Variants:
    """Each variant multiplies the neurons of one layer, its path, by gates at the last position.

    The layers above are left to respond, which is how indirect effects are counted.
    """

    def gate(layer: int, activations: Tensor, gates: Tensor, layers: Tensor) -> Tensor:
        return activations * torch.where((layers == layer)[:, None], gates, 1.0)[:, None]

    varies = {sites.neurons(layer): partial(gate, layer) for layer in range(model.n_layers)}
    return _Variants(model, ids, target_id, len(ids) - 1, varies)


@memoised(version=2)
def neuron_gradients(model: Model, token_ids: Ids, target_id: int) -> pd.DataFrame:
    """Each neuron's share of what its layer's MLP, at the last position, adds to log p(target).

    Each layer has its own path, from its neurons off to on, with the rest of the model intact.
    Turning all layers down at once leads through states so unlike real ones that the gradients
    there are chaotic, and the integral does not converge.

    Returns:
        A table of `layer, neuron, score`; with the layer's `change` in log-probability that its
        scores should sum to, their `delta` from it, the `steps` taken, and `converged`.
    """
    on = torch.ones(model.n_layers, model.n_neurons)
    scores, checks = _gated(model, token_ids, target_id).integrate(on, 0 * on)
    index = pd.MultiIndex.from_product(map(range, on.shape), names=["layer", "neuron"])
    table = pd.DataFrame({"score": scores.flatten().tolist()}, index).reset_index()
    return table.join(checks, on="layer")


@memoised(version=2)
def ablate_neurons(
    model: Model, token_ids: Ids, target_id: int, neurons: pd.DataFrame
) -> pd.DataFrame:
    """``neurons`` with `ablation`: the fall in log p(target) when each alone is zeroed.

    Like Equation 5 and :func:`neuron_gradients`, this concerns the last position only.
    """
    check_neurons(model, neurons)
    on = torch.ones(model.n_neurons)
    places = list(zip(neurons["layer"], neurons["neuron"], strict=True))
    return neurons.assign(ablation=_gated(model, token_ids, target_id).falls(on, 0 * on, places))


@memoised(version=2)
def input_gradients(
    model: Model, token_ids: Ids, target_id: int, start: int, stop: int
) -> pd.DataFrame:
    """The share of log p(target) that is due to each of ``token_ids[start:stop]``.

    The baseline puts the mean embedding in place of those tokens and keeps the rest, such as the
    chat template. A zero baseline converges badly, because the first norm undoes any scaling.

    Returns:
        A table of `position, token_id, score` and `ablation`, the fall when that token alone is set
        to the baseline; and `change, delta, steps, converged` as in :func:`neuron_gradients`.
    """
    if not 0 <= start < stop <= len(token_ids):
        raise NblibError(f"Choose start and stop with 0 <= start < stop <= {len(token_ids)}.")
    varies: dict[str, Vary] = {sites.EMBEDDINGS: lambda _, inputs, __: inputs}
    variants = _Variants(model, token_ids, target_id, start, varies)
    table = model.hf.get_input_embeddings()
    embeddings = table(torch.tensor(token_ids[start:], device=table.weight.device)).float().cpu()
    baseline, length = embeddings.clone(), stop - start
    baseline[:length] = table.weight.mean(0, dtype=torch.float32).cpu()
    scores, checks = variants.integrate(embeddings[None], baseline[None])
    return pd.DataFrame(
        {
            "position": range(start, stop),
            "token_id": list(token_ids[start:stop]),
            "score": scores[0, :length].sum(-1).tolist(),
            "ablation": variants.falls(embeddings, baseline, [(0, n) for n in range(length)]),
        }
    ).merge(checks, how="cross")


def prompt_span(model: Model, prompt_ids: Ids, prompt: str) -> tuple[int, int]:
    """Where the user's own words lie in ``prompt_ids``, inside the chat template."""
    text = model.decode(prompt_ids)
    if model.tokenizer.chat_template:  # a short prompt may recur in the words that follow it
        text = text.removesuffix(model.decode(model.encode("@")).rpartition("@")[2])
    first = text.rfind(prompt.strip())
    if first < 0:  # a tokenizer that normalises text gives it back changed
        return 1, len(prompt_ids)
    last = first + len(prompt.strip())
    reached = (
        n
        for n in range(len(prompt_ids) + 1)
        if model.decode(prompt_ids[:n]).startswith(text[:last])
    )
    return max(1, token_at(model, prompt_ids, first)), next(reached)
