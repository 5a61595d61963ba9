"""Read each layer's residual as a prediction of the next token.

The logit lens unembeds a residual as it is. The tuned lens first passes it through an affine
translator, fitted so that the result matches the model's final prediction. Layer *l* here is the
input of block *l*, and layer *L* is the output of the last block: the model's own prediction.
"""

import pickle
import weakref
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from nblib.errors import NblibError
from nblib.explain.lens_fit import (
    kl_divergence,
    refine_translators,
    regress_translators,
    unembed,
)
from nblib.models.capture import capture_last, residual_batches, residual_sites, stacked
from nblib.models.memo import describe, memoised
from nblib.models.model import ADDITIVE_TYPES, Model
from nblib.models.packing import Ids

_TOP_COLUMNS = ["layer", "rank", "token_id", "probability"]


class Lens:
    """A model's logit lens or, given translators, its tuned lens."""

    def __init__(self, model: Model, translators: dict[str, Tensor] | None = None) -> None:
        model.require(ADDITIVE_TYPES, "The lens", "its logits are more than a norm and a head")
        self.model, self.translators = model, translators

    def __repr__(self) -> str:
        return f"Lens({'tuned' if self.translators else 'logit'}, {self.model.name})"

    def cache_key(self) -> Any:
        key = self.model.cache_key()
        return key and [key, describe(self.translators)]

    @cached_property
    def _tuned(self) -> Any:
        """The tuned-lens library's module, on our translators."""
        from tuned_lens.nn.lenses import TunedLens, TunedLensConfig

        assert self.translators is not None
        config = TunedLensConfig(
            self.model.name, self.model.config.hidden_size, self.model.n_layers
        )
        lens = TunedLens(_shared_unembed(self.model), config)
        for layer, translator in enumerate(lens):
            parts = {name: tensor[layer] for name, tensor in self.translators.items()}
            translator.load_state_dict(parts, assign=True)  # shares memory, so changes are seen
        return lens.requires_grad_(False)

    def logits(self, residuals: Tensor, layer: int) -> Tensor:
        """What ``residuals`` [..., width], taken at ``layer``, predict: [..., vocabulary]."""
        if self.translators and layer < self.model.n_layers:
            residuals = self._tuned.transform_hidden(residuals.float().cpu(), layer)
        return unembed(self.model, residuals)


def _shared_unembed(model: Model) -> Any:
    """tuned-lens's own constructor copies the head, and does not know today's model classes."""
    from tuned_lens.nn.unembed import Unembed

    class SharedUnembed(Unembed):
        def __init__(self) -> None:
            torch.nn.Module.__init__(self)
            self._head = weakref.ref(model.hf.lm_head)  # a lens must not keep a model in memory

        @property
        def unembedding(self) -> Any:
            return self._head()

        def forward(self, h: Tensor) -> Tensor:
            return unembed(model, h)

    return SharedUnembed()


def fit_lens(model: Model, sequences: Sequence[Ids], steps: int = 0, seed: int = 0) -> Lens:
    """Fit a tuned lens on ``sequences``. Make them multilingual, or it will lean to English.

    Args:
        model: The model.
        sequences: Token ids of selection text.
        steps: Steps of KL descent after the regression.
        seed: Picks the text for those steps.
    """
    lens = Lens(model)
    lens.translators = regress_translators(model, sequences)
    if steps:
        lens.translators = refine_translators(model, lens.translators, sequences, steps, seed)
    return lens


def load_lens(model: Model, name: str) -> Lens:
    """A published tuned lens, by its name in the tuned-lens collection or by its folder."""
    from tuned_lens.nn.lenses import TunedLens

    lens = Lens(model)
    try:
        published = TunedLens.from_unembed_and_pretrained(
            _shared_unembed(model), name, weights_only=True, map_location="cpu"
        )
    except (OSError, ValueError, RuntimeError, pickle.UnpicklingError) as error:
        raise NblibError(
            f"The lens {name} does not load ({type(error).__name__}). Check its name, or set "
            "`lens` to `fitted`."
        ) from None
    if (len(published), published.config.d_model) != (model.n_layers, model.config.hidden_size):
        raise NblibError(f"The lens {name} is for a model of another shape than {model.name}.")
    lens.translators = {
        part: torch.stack([getattr(layer, part).detach().float() for layer in published])
        for part in ("weight", "bias")
    }
    return lens


def _top_rows(lens: Lens, residuals: Tensor, labels: Sequence[int], k: int) -> list[tuple]:
    rows: list[tuple] = []
    for layer in range(residuals.shape[1]):
        top = lens.logits(residuals[:, layer], layer).softmax(-1).topk(k)
        for label, ids, values in zip(
            labels, top.indices.tolist(), top.values.tolist(), strict=True
        ):
            rows += zip([label] * k, [layer] * k, range(k), ids, values, strict=True)
    return rows


@memoised(version=1)
def top_tokens(lens: Lens, sequences: Sequence[Ids], k: int = 10) -> pd.DataFrame:
    """Each layer's ``k`` likeliest tokens after each sequence.

    Returns:
        A table of `sample, layer, rank, token_id, probability`.
    """
    names, rows = residual_sites(lens.model), []
    for samples, captured in capture_last(lens.model, sequences, names, "Reading the lens"):
        rows += _top_rows(lens, stacked(captured, names, torch.device("cpu")), samples, k)
    table = pd.DataFrame(sorted(rows), columns=["sample", *_TOP_COLUMNS])
    # Stated, so that an empty table does not spoil the types of those that it is joined to.
    return table.astype(dict.fromkeys(table, int) | {"probability": float})


def lens_grid(lens: Lens, ids: Ids, positions: Sequence[int]) -> pd.DataFrame:
    """Each layer's likeliest next token at several ``positions`` of one sequence.

    Returns:
        A table of `position, layer, input_id, token_id, probability`.
    """
    top = top_tokens(lens, [ids[: position + 1] for position in positions], k=1)
    at = [positions[sample] for sample in top["sample"]]
    top = top.assign(position=at, input_id=[ids[position] for position in at])
    return top[["position", "layer", "input_id", "token_id", "probability"]]


@memoised(version=1)
def held_out_kl(lens: Lens, sequences: Sequence[Ids], every: int = 8) -> pd.DataFrame:
    """The mean `kl`, in nats, from the model's prediction to the lens's, at each `layer`.

    Args:
        lens: The lens.
        sequences: Token ids of text that it was not fitted on.
        every: Read one token in so many, since each costs an unembedding at every layer.
    """
    layers = range(lens.model.n_layers + 1)
    totals, count = torch.zeros(len(layers)), 0
    for residuals in residual_batches(lens.model, sequences, "Checking the lens"):
        residuals = residuals[::every]
        final = unembed(lens.model, residuals[:, -1])
        for layer in layers:
            totals[layer] += (
                kl_divergence(final, lens.logits(residuals[:, layer], layer)).sum().cpu()
            )
        count += len(residuals)
    return pd.DataFrame({"layer": layers, "kl": (totals / count).tolist()})
