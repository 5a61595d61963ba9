"""Run many sequences in one row, with no padding and with shared prefixes computed once.

The sequences are merged into a prefix tree, whose nodes are laid side by side. Each token keeps its
own position, and the attention mask lets it see only its ancestors, so the model's ordinary forward
pass gives exactly what it would give each sequence alone. A chat preamble, or a question with
several candidate answers, is then paid for once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from nblib.errors import NblibError
from nblib.models.model import Model
from nblib.progress import progress

Ids = Sequence[int]

# Attention is quadratic in the row, so on a CPU a longer one wastes more than it saves.
_CPU_TOKENS, _GPU_TOKENS = 448, 2048


@dataclass
class Pack:
    """One row of tokens."""

    ids: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    """Which of the caller's sequences are here."""
    paths: list[list[int]] = field(default_factory=list)
    """For each of them, where in the row its tokens are."""

    def add(self, row: int, ids: Ids, shared: int) -> None:
        """Add a sequence whose first ``shared`` tokens are those of the one before."""
        start = len(self.ids)
        self.ids += [int(token) for token in ids[shared:]]
        self.positions += range(shared, len(ids))
        self.rows.append(row)
        self.paths.append(
            [*(self.paths[-1][:shared] if shared else []), *range(start, len(self.ids))]
        )

    @property
    def ends(self) -> list[int]:
        """Where each sequence's last token is."""
        return [path[-1] for path in self.paths]

    def mask(self, dtype: torch.dtype) -> Tensor:
        """The additive attention mask, [1, 1, tokens, tokens]."""
        visible = torch.zeros(len(self.ids), len(self.ids), dtype=torch.bool)
        for path in map(torch.tensor, self.paths):
            visible[path[:, None], path] = True
        blocked = torch.full(visible.shape, torch.finfo(dtype).min, dtype=dtype)
        return blocked.masked_fill_(visible.tril_(), 0)[None, None]

    def run(self, network: Any, read: Sequence[int], **options: Any) -> Tensor:
        """Run the row, and return the logits at the places ``read``: [len(read), vocabulary]."""
        device = network.device
        if len(self.paths) > 1:
            options["attention_mask"] = self.mask(network.dtype).to(device)
            options["position_ids"] = torch.tensor([self.positions], device=device)
        output = network(
            input_ids=torch.tensor([self.ids], device=device),
            logits_to_keep=torch.tensor(read, dtype=torch.long),
            use_cache="past_key_values" in options,
            **options,
        )
        return output.logits[0].float()


def row_tokens(model: Model) -> int:
    """How many tokens to put in a row."""
    return min(_CPU_TOKENS if model.on_cpu else _GPU_TOKENS, attention_span(model))


def attention_span(model: Model) -> int:
    """The length up to which every token sees all that precede it, as a pack's mask assumes."""
    return getattr(model.config, "sliding_window", None) or model.context_length


def pack(model: Model, sequences: Sequence[Ids], *, share: bool = True) -> list[Pack]:
    """Spread ``sequences`` over rows. One that is longer than a row gets its own."""
    for row, ids in enumerate(sequences):
        check_length(model, ids, f"Sequence {row}")
    listed = [[int(token) for token in ids] for ids in sequences]
    budget = row_tokens(model) if share else 0
    packs: list[Pack] = []
    previous: list[int] = []
    for row in sorted(range(len(listed)), key=listed.__getitem__):
        ids = listed[row]
        shared = common_prefix(previous, ids)
        if not packs or len(packs[-1].ids) + len(ids) - shared > budget:
            packs.append(Pack())
            shared = 0
        packs[-1].add(row, ids, shared)
        previous = ids
    return packs


def packed(
    model: Model, sequences: Sequence[Ids], description: str, *, hookable: bool = False
) -> Iterator[tuple[Any, Pack]]:
    """Each pack of ``sequences``, with the network to run it on, while showing progress."""
    if len(sequences) == 0:
        return
    network, share = model.network(hookable=hookable)
    with progress(description, len(sequences)) as advance:
        for one in pack(model, sequences, share=share):
            yield network, one
            advance(len(one.rows))


def branches(ids: Ids, shared: int, copies: int) -> Pack:
    """Copies of one sequence that share its first tokens, so that a hook can vary the rest."""
    result = Pack()
    for row in range(copies):
        result.add(row, ids, shared if row else 0)
    return result


def common_prefix(first: Ids, second: Ids) -> int:
    """How many tokens two sequences start with in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def check_length(model: Model, ids: Ids, name: str, new_tokens: int = 0) -> None:
    """Refuse what the model cannot read, rather than cut it."""
    if len(ids) == 0:
        raise NblibError(f"{name} is empty. Remove it.")
    if len(ids) + new_tokens > model.context_length:
        more = f" and {new_tokens} more for the reply" if new_tokens else ""
        raise NblibError(
            f"{name} needs {len(ids)} tokens{more}, but {model.name} reads at most "
            f"{model.context_length}. Shorten it or leave it out."
        )
