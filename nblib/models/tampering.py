"""Notice when a loaded model is no longer the one in its files.

Students attach hooks and overwrite weights, often through ``.data``, which torch does not track. A
cached result would then be wrong, so the weights' bytes are checked before each use of the cache.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
import xxhash
from torch import nn
from torch.nn.modules import module as torch_module

# These libraries attach read-only hooks of their own on a first forward pass.
_BOOKKEEPING = ("transformers.", "transformer_lens.model_bridge.")


def weights_checksum(network: nn.Module) -> str:
    """A digest of every parameter and buffer, at the speed of memory."""
    checksum = xxhash.xxh3_128()
    for tensor in (*network.parameters(), *network.buffers()):
        bits = tensor.detach().contiguous()
        if bits.is_meta:  # offloaded by `device_map`, and read from the files for every pass
            continue
        if not bits.is_cpu and bits.ndim == 2:  # copying a GPU's matrices would take seconds
            bits = bits.view(torch.int16)
            bits = torch.cat([bits.sum(0), bits.sum(1)])
        checksum.update(bits.cpu().flatten().view(torch.uint8).numpy().data)
    return checksum.hexdigest()


def wiring(network: nn.Module) -> list[Any]:
    """What decides a forward pass, apart from hooks and the weights' values."""
    return [
        (
            type(module),
            module.training,
            vars(module).get("forward", type(module).forward),
            [id(parameter) for parameter in module.parameters(recurse=False)],
            [getattr(module, name, None) for name in ("scaling", "variance_epsilon")],
        )
        for module in network.modules()
    ]


def has_foreign_hooks(network: nn.Module, own: Iterable[int]) -> bool:
    """Whether a forward hook is attached whose handle's id is not in ``own``."""
    known = set(own)
    return any(
        handle_id not in known and not getattr(hook, "__module__", "").startswith(_BOOKKEEPING)
        for handle_id, hook in _hooks(network)
    )


def _hooks(network: nn.Module) -> Iterator[tuple[int, Any]]:
    yield from torch_module._global_forward_hooks.items()
    yield from torch_module._global_forward_pre_hooks.items()
    for module in network.modules():
        yield from module._forward_hooks.items()
        yield from module._forward_pre_hooks.items()
