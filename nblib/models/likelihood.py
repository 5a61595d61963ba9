"""How likely a model finds given tokens, and which it would choose."""

from collections.abc import Sequence

import pandas as pd
import torch
from torch import Tensor

from nblib.models.memo import memoised
from nblib.models.model import Model
from nblib.models.packing import Ids, Pack, packed


def predicting_places(pack: Pack, starts: Sequence[int]) -> list[list[int]]:
    """For each sequence in ``pack``, the places that predict its tokens from ``starts[row]`` on."""
    return [path[starts[row] - 1 : -1] for row, path in zip(pack.rows, pack.paths, strict=True)]


def token_losses(
    network: object, pack: Pack, sequences: Sequence[Ids], starts: Sequence[int]
) -> list[Tensor]:
    """The cross-entropy of each token from ``starts[row]`` on, for each sequence in ``pack``."""
    places = predicting_places(pack, starts)
    logits = pack.run(network, [place for row in places for place in row])
    targets = [token for row in pack.rows for token in sequences[row][starts[row] :]]
    losses = torch.nn.functional.cross_entropy(
        logits, torch.tensor(targets, dtype=torch.long, device=logits.device), reduction="none"
    )
    return list(losses.split([len(row) for row in places]))


@memoised(version=1)
def sequence_losses(model: Model, sequences: Sequence[Ids], starts: Sequence[int]) -> pd.DataFrame:
    """The summed `loss`, in nats, of each sequence's `tokens` from its start (1 or more) on."""
    totals = [0.0] * len(sequences)
    with torch.no_grad():
        for network, pack in packed(model, sequences, "Scoring texts"):
            for row, losses in zip(
                pack.rows, token_losses(network, pack, sequences, starts), strict=True
            ):
                totals[row] = float(losses.sum())
    tokens = [len(ids) - start for ids, start in zip(sequences, starts, strict=True)]
    return pd.DataFrame({"loss": pd.Series(totals, dtype=float), "tokens": tokens})


@memoised(version=1)
def next_tokens(model: Model, sequences: Sequence[Ids], k: int = 10) -> pd.DataFrame:
    """The ``k`` likeliest tokens after each sequence: `sample, rank, token_id, probability`."""
    rows: list[tuple[int, int, int, float]] = []
    with torch.no_grad():
        for network, pack in packed(model, sequences, "Predicting next tokens"):
            top = pack.run(network, pack.ends).softmax(-1).topk(k)
            for sample, ids, values in zip(pack.rows, top.indices, top.values, strict=True):
                rows += zip([sample] * k, range(k), ids.tolist(), values.tolist(), strict=True)
    return pd.DataFrame(sorted(rows), columns=["sample", "rank", "token_id", "probability"])
