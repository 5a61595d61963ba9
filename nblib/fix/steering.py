"""The steering baseline: add the difference between two languages' mean residuals."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import torch
from torch import Tensor

from nblib.models import sites
from nblib.models.capture import residual_batches
from nblib.models.memo import describe, memoised
from nblib.models.model import Model
from nblib.models.packing import Ids


@memoised(version=1)
def mean_residuals(model: Model, sequences: Sequence[Ids]) -> dict[str, Tensor]:
    """The `mean` input of every block over the tokens of ``sequences``: [layers + 1, width]."""
    total, count = torch.zeros(model.n_layers + 1, model.config.hidden_size), 0
    for residuals in residual_batches(model, sequences, "Averaging residuals"):
        total, count = total + residuals.sum(0).cpu(), count + len(residuals)
    return {"mean": total / count}


def steering_vector(
    model: Model, target: Sequence[Ids], english: Sequence[Ids], layer: int
) -> Tensor:
    """The direction from English text to target-language text, at the input of ``layer``."""
    return (mean_residuals(model, target)["mean"] - mean_residuals(model, english)["mean"])[layer]


def steered(model: Model, vector: Tensor, layer: int) -> AbstractContextManager[None]:
    """Add ``vector`` to the input of ``layer``, at every position, for a ``with`` block."""
    return model.intervening(
        {sites.residual(layer): lambda residuals: residuals + vector.to(residuals)},
        key={"steer": describe(vector), "layer": layer},
    )
