"""Summaries of neuron importance, and what single neurons write."""

from collections.abc import Sequence

import pandas as pd
import torch

from nblib.errors import NblibError
from nblib.explain.importance import output_vectors, require_equation_5
from nblib.models import sites
from nblib.models.capture import capture_last, stacked
from nblib.models.memo import memoised
from nblib.models.model import Model
from nblib.models.packing import Ids

KEY = ["layer", "neuron"]


def check_neurons(model: Model, neurons: pd.DataFrame) -> None:
    """Refuse a table that names a neuron which ``model`` does not have."""
    for column, count in zip(KEY, (model.n_layers, model.n_neurons), strict=True):
        if column not in neurons or not neurons[column].isin(range(count)).all():
            raise NblibError(f"The table needs a `{column}` column, from 0 to {count - 1}.")


def aggregate(importance: pd.DataFrame) -> pd.DataFrame:
    """Each neuron's `frequency` in the samples' top lists, summed `score`, and `rank` by that."""
    totals = importance.groupby(KEY, as_index=False).agg(
        frequency=("score", "size"), score=("score", "sum")
    )
    totals = totals.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return totals.assign(rank=totals.index + 1)


def by_layer(importance: pd.DataFrame, n_layers: int) -> pd.DataFrame:
    """For each `sample` and each `layer`, its `count` of listed neurons and their summed `score`.

    A layer without a listed neuron gets zeros, so that means over the samples are right.
    """
    totals = importance.groupby(["sample", "layer"])["score"].agg(count="size", score="sum")
    grid = pd.MultiIndex.from_product(
        [importance["sample"].unique(), range(n_layers)], names=["sample", "layer"]
    )
    return totals.reindex(grid, fill_value=0).reset_index()


def compare(original: pd.DataFrame, counterpart: pd.DataFrame) -> pd.DataFrame:
    """The original's neurons, with their `counterpart_score`, `counterpart_rank` and `drop`.

    A neuron in none of the counterpart's top lists scores zero there, and has no rank.
    """
    theirs = aggregate(counterpart)[[*KEY, "score", "rank"]]
    theirs = theirs.rename(columns={"score": "counterpart_score", "rank": "counterpart_rank"})
    both = aggregate(original).merge(theirs, on=KEY, how="left").fillna({"counterpart_score": 0.0})
    return both.assign(drop=both["score"] - both["counterpart_score"])


@memoised(version=1)
def promoted_tokens(model: Model, neurons: pd.DataFrame, k: int = 8) -> pd.DataFrame:
    """The ``k`` tokens whose logits each neuron raises most.

    A gated neuron's activation can be negative, and it then promotes the opposite tokens.

    Args:
        model: The model.
        neurons: A table with `layer`, `neuron`, and perhaps an `activation` that gives the sign.
        k: Tokens for each neuron.

    Returns:
        A table of `layer, neuron, rank, token_id, logit`, the last for an activation of size 1.
    """
    require_equation_5(model)
    check_neurons(model, neurons)
    head, rows = model.hf.lm_head.weight, []
    signs = neurons.get("activation", pd.Series(1.0, neurons.index)).ge(0).map({True: 1, False: -1})
    for layer, neuron, sign in zip(neurons["layer"], neurons["neuron"], signs, strict=True):
        vector = output_vectors(model, *torch.tensor([[layer], [neuron]], device=head.device))[0]
        logits = (head @ (sign * vector * model.hf.model.norm.weight.to(vector)).to(head)).float()
        top = (logits - logits.mean()).topk(k)
        pairs = zip(top.indices.tolist(), top.values.tolist(), strict=True)
        rows += [(layer, neuron, rank, *pair) for rank, pair in enumerate(pairs)]
    return pd.DataFrame(rows, columns=[*KEY, "rank", "token_id", "logit"])


@memoised(version=1)
def mean_activations(model: Model, neurons: pd.DataFrame, sequences: Sequence[Ids]) -> pd.DataFrame:
    """``neurons`` with their mean `activation` at the last token of ``sequences``."""
    check_neurons(model, neurons)
    names = [sites.neurons(layer) for layer in range(model.n_layers)]
    total = torch.zeros(model.n_layers, model.n_neurons)
    for _, captured in capture_last(model, sequences, names, "Reading neurons"):
        total += stacked(captured, names, total.device).sum(0)
    means = total[neurons["layer"].tolist(), neurons["neuron"].tolist()] / len(sequences)
    return neurons.assign(activation=means.tolist())
