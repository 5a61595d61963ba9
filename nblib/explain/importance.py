"""The neurons that most raise a token's probability: the paper's Equation 5, exactly and quickly.

At the last position, let r be a layer's residual after attention, and m·v one neuron's output. With
the final norm's scale frozen, the logits z(·) are linear, and

    importance = log softmax z(r + m·v)[w] − log softmax z(r)[w].

Scoring every neuron means unembedding every neuron. But log-softmax is concave, so the importance
is at most its first-order term, m·v · ∇ log softmax z(r)[w], and that costs one matrix-vector
product a layer. We score neurons in the order of this bound, and stop when the next bound is below
the k-th best score. No neuron left out can belong to the top k.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from nblib import cache
from nblib.errors import NblibError
from nblib.models import sites
from nblib.models.capture import capture_last, stacked
from nblib.models.linear import project
from nblib.models.model import ADDITIVE_TYPES, Model
from nblib.models.packing import Ids

_VERSION = 1
_COLUMNS = {
    "sample": int,
    "target_id": int,
    "layer": int,
    "neuron": int,
    "score": float,
    "scored": int,
}
_MOST_AT_ONCE, _FEWEST_AT_ONCE = 160, 32
# Rounding can lift a score a little above its bound.
_ROUNDING = 1e-4


@dataclass
class LastPosition:
    """What Equation 5 needs from one forward pass, in float32."""

    residuals: Tensor
    """After attention, [layers, width]."""
    activations: Tensor
    """[layers, neurons]."""
    readout: Tensor
    """The final norm's gain over its frozen scale, [width]."""


def require_equation_5(model: Model) -> None:
    """Refuse an architecture in which a neuron's output is not simply added to the residual."""
    model.require(
        ADDITIVE_TYPES,
        "Neuron importance (Equation 5)",
        "it needs each neuron's output to be added to the residual stream as it is, which a norm "
        "after the MLP or a cap on the logits prevents",
    )


def top_neurons(model: Model, token_ids: Ids, target_id: int | None, k: int = 300) -> pd.DataFrame:
    """The ``k`` neurons that most raise the probability of ``target_id`` after ``token_ids``.

    Args:
        model: The model.
        token_ids: The prefix.
        target_id: The token to explain. None means the model's own top token.
        k: How many neurons to return.

    Returns:
        A table of `layer, neuron, score`, best first.
    """
    return attribute(model, [token_ids], [target_id], k)[["layer", "neuron", "score"]]


def attribute(
    model: Model,
    sequences: Sequence[Ids],
    target_ids: Sequence[int | None] | None = None,
    k: int = 300,
) -> pd.DataFrame:
    """:func:`top_neurons` for many prefixes, each cached by itself.

    Returns:
        A table of `sample, target_id, layer, neuron, score`, and `scored`: how many neurons had to
        be scored exactly for that sample.
    """
    require_equation_5(model)
    targets = [None] * len(sequences) if target_ids is None else target_ids
    jobs = [
        ([int(token) for token in ids], None if target is None else int(target))
        for ids, target in zip(sequences, targets, strict=True)
    ]
    if k < 1 or any(not 0 <= (target or 0) < model.config.vocab_size for _, target in jobs):
        raise NblibError(f"Use k of 1 or more, and token ids below {model.config.vocab_size}.")
    model_key = model.cache_key()
    settings = cache.digest([_VERSION, model_key, k])
    results = [model_key and cache.read_json("importance", [settings, job]) for job in jobs]
    todo = [sample for sample, result in enumerate(results) if result is None]
    head = model.hf.lm_head.weight.float() if todo else torch.empty(0)
    for index, state, own_choice in last_positions(model, [jobs[sample][0] for sample in todo]):
        sample = todo[index]
        target = jobs[sample][1]
        results[sample] = _search(model, head, state, own_choice if target is None else target, k)
        if model_key:
            cache.write_json("importance", [settings, jobs[sample]], results[sample])
    tables = [pd.DataFrame(result).assign(sample=sample) for sample, result in enumerate(results)]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*_COLUMNS])
    return table[[*_COLUMNS]].astype(_COLUMNS)


def last_positions(
    model: Model, sequences: Sequence[Ids]
) -> Iterator[tuple[int, LastPosition, int]]:
    """For each sequence, in any order: its index, its last position and the model's top token."""
    layers = range(model.n_layers)
    mids, acts = [sites.residual(n, "mid") for n in layers], [sites.neurons(n) for n in layers]
    names = [*mids, *acts, sites.FINAL_SCALE, sites.LOGITS]
    for rows, captured in capture_last(model, sequences, names, "Scoring neurons"):
        device = model.hf.lm_head.weight.device
        residuals, activations = stacked(captured, mids, device), stacked(captured, acts, device)
        readouts = (model.hf.model.norm.weight.float() / captured[sites.FINAL_SCALE]).to(device)
        choices = captured[sites.LOGITS].argmax(-1).tolist()
        for index, row in enumerate(rows):
            state = LastPosition(residuals[index], activations[index], readouts[index])
            yield row, state, choices[index]


def output_vectors(model: Model, layers: Tensor, neurons: Tensor) -> Tensor:
    """The vectors that these neurons write to the residual stream, [neurons, width] in float32."""
    vectors = torch.empty(len(layers), model.config.hidden_size, device=layers.device)
    for layer in layers.unique().tolist():
        down = model.hf.model.layers[layer].mlp.down_proj.weight
        here = layers == layer
        vectors[here] = down[:, neurons[here].to(down.device)].T.to(vectors)
    return vectors


@torch.no_grad()
def _search(model: Model, head: Tensor, state: LastPosition, target: int, k: int) -> dict:
    log_p = project(state.residuals * state.readout, head).log_softmax(-1)  # [layers, vocabulary]
    gradients = (head[target] - _without_denormals(log_p) @ head) * state.readout
    downs = [block.mlp.down_proj.weight for block in model.hf.model.layers]
    slopes = [
        (g.to(w.device) @ w.float()).to(g.device) for g, w in zip(gradients, downs, strict=True)
    ]
    bounds, order = (torch.stack(slopes) * state.activations).flatten().sort(descending=True)
    k = min(k, len(order))
    scores = bounds.new_empty(0)
    while len(scores) < len(order):
        if len(scores) < k:
            wanted = k - len(scores)
        else:
            kth = scores.topk(k).values[-1]
            contenders = int((bounds[len(scores) :] + _ROUNDING * (1 + kth.abs()) >= kth).sum())
            if not contenders:
                break
            # The k-th best rises as we go, so most contenders drop out before their turn.
            wanted = min(contenders, max(_FEWEST_AT_ONCE, len(scores) - k))
        chosen = order[len(scores) : len(scores) + min(wanted, _MOST_AT_ONCE)]
        layers, neurons = chosen // model.n_neurons, chosen % model.n_neurons
        outputs = output_vectors(model, layers, neurons) * state.activations[layers, neurons, None]
        moved = project(outputs * state.readout, head)
        gain = moved[:, target].clone()
        for row, layer in enumerate(layers.tolist()):
            moved[row] += log_p[layer]
        # Subtracting the log-sum-exp, by way of one fused pass over the logits.
        log_total = moved[:, target] - moved.log_softmax(-1)[:, target]
        scores = torch.cat([scores, gain - log_total])
    best = scores.topk(k)
    return {
        "target_id": target,
        "layer": (order[best.indices] // model.n_neurons).tolist(),
        "neuron": (order[best.indices] % model.n_neurons).tolist(),
        "score": best.values.tolist(),
        "scored": len(scores),
    }


def _without_denormals(log_p: Tensor) -> Tensor:
    """Probabilities, with those too small to matter raised: denormal floats slow a CPU down."""
    return log_p.clamp(min=-60).exp()
