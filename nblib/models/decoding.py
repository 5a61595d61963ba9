"""Continue many sequences at once, around the model's own forward pass.

Prompts are read in packs, without padding. Then each step feeds one token of every unfinished row.
Keys and values go into storage that is allocated once, and rows of similar length share a block of
it, so a long prompt does not make the short ones attend over padding.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, DynamicCache

from nblib.models.model import Model
from nblib.models.packing import Ids, attention_span, pack

# From logits [rows, vocabulary] and the requests that they belong to, to a token for each.
Choose = Callable[[Tensor, Sequence["Request"]], list[int]]

_ATTENTION_NAME = "nblib_blocks"
_CPU_BYTES, _GPU_BYTES = 2**30, 6 * 2**30
_CPU_ROWS, _GPU_ROWS = 128, 512
# A block takes rows up to this much longer than its shortest.
_BLOCK_SPREAD = 1.2


@dataclass(eq=False)
class Request:
    """A sequence to continue, and its reply so far."""

    ids: Ids
    limit: int
    reply: list[int]
    generator: torch.Generator | None = None
    stopped: bool = False

    @property
    def done(self) -> bool:
        return self.stopped or len(self.reply) >= self.limit

    @property
    def size(self) -> int:
        return len(self.ids) + self.limit


class _Block:
    """Keys and values of rows of similar length, aligned at their prompts' ends."""

    def __init__(self, requests: list[Request]) -> None:
        self.requests = requests
        self.filled = max(len(request.ids) for request in requests)
        self.capacity = self.filled + max(request.limit for request in requests)
        padding = torch.tensor([self.filled - len(request.ids) for request in requests])
        self.visible = (torch.arange(self.capacity) >= padding[:, None])[:, None, None]
        self.layers: dict[int, Tensor] = {}  # [keys and values, rows, heads, capacity, width]

    def store(self, cache: Any, paths: dict[Request, list[int]]) -> None:
        """Take over this block's rows from the cache of one pack."""
        places = [
            (row, self.filled - len(paths[request]) + offset, source)
            for row, request in enumerate(self.requests)
            for offset, source in enumerate(paths.get(request, []))
        ]
        if not places:
            return
        rows, columns, sources = torch.tensor(places).T
        for index, layer in enumerate(cache.layers):
            both = torch.cat([layer.keys, layer.values])
            if index not in self.layers:
                _, heads, _, width = both.shape
                shape = (2, len(self.requests), heads, self.capacity, width)
                self.layers[index] = both.new_zeros(shape)
                self.visible = self.visible.to(both.device)
            self.layers[index][:, rows, :, columns] = both[:, :, sources].permute(2, 0, 1, 3)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        keys, values = self.layers[layer][:, : len(self.requests), :, : self.filled + 1]
        keys[:, :, -1:], values[:, :, -1:] = key, value
        # Query heads that share a key head stand in for positions, so no key is repeated.
        grouped = query.reshape(len(query), keys.shape[1], -1, query.shape[-1])
        mask = self.visible[: len(query), ..., : self.filled + 1].to(query.device)
        return torch.nn.functional.scaled_dot_product_attention(
            grouped, keys, values, attn_mask=mask, scale=scale
        )

    def drop_finished(self) -> None:
        """Fill each finished row's place with the last row, which copies no other."""
        for row in reversed(range(len(self.requests))):
            if self.requests[row].done:
                moved, last = self.requests.pop(), len(self.requests)
                if row < last:
                    self.requests[row], self.visible[row] = moved, self.visible[last]
                    for stored in self.layers.values():
                        stored[:, row, :, : self.filled] = stored[:, last, :, : self.filled]


def _attend_in_blocks(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    blocks: list[_Block] = options["blocks"]
    sizes = [len(block.requests) for block in blocks]
    parts = zip(blocks, query.split(sizes), key.split(sizes), value.split(sizes), strict=True)
    outputs = [b.attend(module.layer_idx, q, k, v, options["scaling"]) for b, q, k, v in parts]
    return torch.cat(outputs).reshape(len(query), 1, -1, query.shape[-1]), None


AttentionInterface.register(_ATTENTION_NAME, _attend_in_blocks)


def decode(
    model: Model, requests: Sequence[Request], choose: Choose, advance: Callable[[int], None]
) -> Iterator[Request]:
    """Fill in each request's reply, and yield it as soon as its batch is done.

    Args:
        model: The model, with any interventions in force.
        requests: What to continue.
        choose: Picks the next tokens.
        advance: Told how many of the tokens asked for are accounted for.
    """
    network, share = model.network()

    def extend(logits: Tensor, rows: Sequence[Request]) -> None:
        for request, token in zip(rows, choose(logits, rows), strict=True):
            request.stopped = token in model.stop_ids
            request.reply += [] if request.stopped else [token]
            advance(request.limit - len(request.reply) if request.stopped else 1)

    batched = [request for request in requests if share and request.size <= attention_span(model)]
    for batch in _batches(model, batched):
        _decode_batch(model, network, batch, extend)
        yield from batch
    for request in requests:
        if not request.done:
            _decode_alone(network, request, extend)
            yield request


def _batches(model: Model, requests: list[Request]) -> Iterator[list[Request]]:
    """Batches of similar length, as even as a budget for their keys and values allows."""
    if not requests:
        return
    config = model.config
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    token_bytes = 2 * model.n_layers * config.num_key_value_heads * width * model.dtype.itemsize
    budget, most = (_CPU_BYTES, _CPU_ROWS) if model.on_cpu else (_GPU_BYTES, _GPU_ROWS)
    most = -(-len(requests) // -(-len(requests) // most))
    batch: list[Request] = []
    used = 0
    for request in sorted(requests, key=lambda request: len(request.ids)):
        if batch and (len(batch) == most or used + request.size * token_bytes > budget):
            yield batch
            batch, used = [], 0
        batch.append(request)
        used += request.size * token_bytes
    yield batch


def _blocks(batch: list[Request]) -> list[_Block]:
    groups = [[batch[0]]]
    for request in batch[1:]:
        shortest = groups[-1][0]
        if len(request.ids) - len(shortest.ids) > (_BLOCK_SPREAD - 1) * shortest.size:
            groups.append([])
        groups[-1].append(request)
    return [_Block(group) for group in groups]


@torch.inference_mode()
def _decode_batch(
    model: Model, network: Any, batch: list[Request], extend: Callable[..., None]
) -> None:
    blocks = _blocks(batch)
    for one in pack(model, [request.ids for request in batch]):
        cache, rows = DynamicCache(), [batch[row] for row in one.rows]
        extend(one.run(network, one.ends, past_key_values=cache), rows)
        for block in blocks:
            block.store(cache, dict(zip(rows, one.paths, strict=True)))
    with _attention_in_blocks(network):
        while True:
            for block in blocks:
                block.drop_finished()
            if not (blocks := [block for block in blocks if block.requests]):
                return
            rows = [request for block in blocks for request in block.requests]
            last = [[r.reply[-1], len(r.ids) + len(r.reply) - 1] for r in rows]
            ids, positions = torch.tensor(last, device=network.device).split(1, dim=1)
            output = network(input_ids=ids, position_ids=positions, use_cache=False, blocks=blocks)
            extend(output.logits[:, 0], rows)
            for block in blocks:
                block.filled += 1


@contextmanager
def _attention_in_blocks(network: Any) -> Iterator[None]:
    usual, network.config._attn_implementation = (
        network.config._attn_implementation,
        _ATTENTION_NAME,
    )
    try:
        yield
    finally:
        network.config._attn_implementation = usual


@torch.no_grad()
def _decode_alone(network: Any, request: Request, extend: Callable[..., None]) -> None:
    """The plain loop: for users' hooks, unusual architectures and sliding windows."""
    ids, cache = list(request.ids), None
    while not request.done:
        inputs = torch.tensor([ids], device=network.device)
        output = network(input_ids=inputs, past_key_values=cache, use_cache=True, logits_to_keep=1)
        extend(output.logits[:, -1], [request])
        cache = getattr(output, "past_key_values", None)
        ids = request.reply[-1:] if cache is not None else [*request.ids, *request.reply]
