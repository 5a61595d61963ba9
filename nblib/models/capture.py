"""Read activations through TransformerLens's hook points."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nblib.models import sites
from nblib.models.model import Model
from nblib.models.packing import Ids, Pack, packed


@torch.no_grad()
def capture_pack(
    model: Model, network: Any, pack: Pack, names: Sequence[str], places: Sequence[int]
) -> dict[str, Tensor]:
    """The activations at ``places`` in one pack, as float32 [len(places), width] for each site."""
    captured: dict[str, Tensor] = {}

    def keep(name: str, _point: Any, _inputs: Any, activations: Tensor) -> None:
        captured[name] = activations[0, list(places)].float()

    # Holding our own handles lets us leave a user's hooks on the same points in place.
    points = model.bridge.hook_dict
    hooked = [name for name in names if name != sites.LOGITS]
    handles = [points[name].register_forward_hook(partial(keep, name)) for name in hooked]
    try:
        logits = pack.run(network, places if sites.LOGITS in names else places[:1])
    finally:
        for handle in handles:
            handle.remove()
    return captured | ({sites.LOGITS: logits} if sites.LOGITS in names else {})


def capture_last(
    model: Model, sequences: Sequence[Ids], names: Sequence[str], description: str
) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
    """The activations at the last token of each sequence, a few sequences at a time.

    Yields:
        Which sequences these are, and for each site their activations, [sequences, width].
    """
    model.require_editable("Reading activations")
    for network, pack in packed(model, sequences, description, hookable=True):
        yield pack.rows, capture_pack(model, network, pack, names, pack.ends)


def residual_sites(model: Model) -> list[str]:
    """The input of every block, then the output of the last."""
    inputs = [sites.residual(layer) for layer in range(model.n_layers)]
    return [*inputs, sites.residual(model.n_layers - 1, "post")]


def stacked(captured: dict[str, Tensor], names: Sequence[str], device: torch.device) -> Tensor:
    """Several sites as one tensor on one device: [places, sites, width]."""
    return torch.stack([captured[name].to(device) for name in names], dim=1)


def pack_residuals(model: Model, network: object, one: Pack) -> Tensor:
    """[tokens, layers + 1, width], without first tokens, whose huge residuals would rule a fit."""
    names = residual_sites(model)
    places = [place for place, position in enumerate(one.positions) if position > 0]
    return stacked(
        capture_pack(model, network, one, names, places), names, model.hf.lm_head.weight.device
    )


def residual_batches(model: Model, sequences: Sequence[Ids], description: str) -> Iterator[Tensor]:
    """The residuals of all of ``sequences``, a pack at a time."""
    for network, one in packed(model, sequences, description, hookable=True):
        yield pack_residuals(model, network, one)
