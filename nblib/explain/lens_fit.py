"""Fit a tuned lens's translators: by regression first, then optionally by KL descent.

Training on the KL divergence unembeds every token at every layer, which is far too slow from a cold
start on a CPU. Ridge regression from each layer to the final residual needs no unembedding, only
sums of outer products, so its memory does not grow with the text.
"""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from nblib.models.capture import pack_residuals, residual_batches
from nblib.models.memo import memoised
from nblib.models.model import Model
from nblib.models.packing import Ids, pack
from nblib.progress import track

# Shrinks each translator towards the identity, in units of rows of text for each dimension.
_RIDGE = 0.3
_KL_TOKENS = 128
_KL_LEARNING_RATE = 1e-4


def unembed(model: Model, residuals: Tensor) -> Tensor:
    """The model's own last step, from residuals to logits: the final norm, then the head."""
    hf = model.hf
    return hf.lm_head(hf.model.norm(residuals.to(hf.model.norm.weight))).float()


def kl_divergence(final_logits: Tensor, logits: Tensor) -> Tensor:
    """KL(final ‖ lens) in nats, for each row."""
    final = final_logits.log_softmax(-1)
    return (final.exp() * (final - logits.log_softmax(-1))).sum(-1)


@memoised(version=1)
def regress_translators(model: Model, sequences: Sequence[Ids]) -> dict[str, Tensor]:
    """`weight` [layers, width, width] and `bias` [layers, width] such that h + Wh + b ≈ final h."""
    layers, width = model.n_layers, model.config.hidden_size
    device = model.hf.lm_head.weight.device
    gram = torch.zeros(layers, width + 1, width + 1, device=device)
    cross = torch.zeros(layers, width + 1, width, device=device)
    for residuals in residual_batches(model, sequences, "Fitting the lens"):
        inputs, final = residuals[:, :-1].transpose(0, 1), residuals[:, -1]
        # A padding token's embedding can be zero. Such a row is left out.
        weights = (1 / inputs.norm(dim=-1, keepdim=True)).nan_to_num(posinf=0.0)
        rows = torch.nn.functional.pad(inputs, (0, 1), value=1.0) * weights
        gram.baddbmm_(rows.mT, rows)
        cross.baddbmm_(rows.mT, (final - inputs) * weights)
    # Weighted rows have length 1, whatever the layer, so one penalty suits all. The bias goes free.
    penalty = torch.full((width + 1,), _RIDGE, dtype=torch.float64, device=device)
    penalty[-1] = 1e-12
    for layer in range(layers):
        cross[layer] = torch.linalg.solve(
            gram[layer].double() + penalty.diag(), cross[layer].double()
        )
    return {"weight": cross[:, :-1].mT.contiguous().cpu(), "bias": cross[:, -1].contiguous().cpu()}


@memoised(version=1)
def refine_translators(
    model: Model,
    start: dict[str, Tensor],
    sequences: Sequence[Ids],
    steps: int,
    seed: int = 0,
    learning_rate: float = _KL_LEARNING_RATE,
) -> dict[str, Tensor]:
    """Descend on the KL divergence from ``start``, one layer's logits in memory at a time."""
    network, share = model.network(hookable=True)
    device = model.hf.lm_head.weight.device
    weights, biases = (
        [part.to(device, copy=True).requires_grad_() for part in start[name]]
        for name in ("weight", "bias")
    )
    optimiser = torch.optim.Adam([*weights, *biases], lr=learning_rate)
    rng = random.Random(seed)
    for _ in track(range(steps), "Refining the lens"):
        chosen = pack(model, rng.sample(list(sequences), min(3, len(sequences))), share=share)
        residuals = torch.cat([pack_residuals(model, network, one) for one in chosen])
        residuals = residuals[rng.sample(range(len(residuals)), min(_KL_TOKENS, len(residuals)))]
        final_logits = unembed(model, residuals[:, -1])
        for layer, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
            hidden = residuals[:, layer]
            logits = unembed(model, hidden + hidden @ weight.T + bias)
            kl_divergence(final_logits, logits).mean().backward()
        optimiser.step()
        optimiser.zero_grad()
    return {
        "weight": torch.stack(weights).detach().cpu(),
        "bias": torch.stack(biases).detach().cpu(),
    }
