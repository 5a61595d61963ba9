"""The places where we read or change a forward pass, by their TransformerLens names."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.utils.hooks import RemovableHandle

Change = Callable[[Tensor], Tensor]

EMBEDDINGS = "hook_embed"
LOGITS = "unembed.hook_out"
FINAL_SCALE = "ln_final.hook_scale"


def neurons(layer: int) -> str:
    """The MLP's activations: the input of its down projection."""
    return f"blocks.{layer}.mlp.hook_post"


def residual(layer: int, where: str = "pre") -> str:
    """The residual stream before a block (`pre`), after attention (`mid`) or after it (`post`)."""
    return f"blocks.{layer}.hook_resid_{where}"


def attach_to_bridge(bridge: Any, site: str, change: Change) -> RemovableHandle:
    """Hook a TransformerLens hook point, ahead of its readers and safe from `reset_hooks`."""
    point = bridge.hook_dict[site]
    return point.register_forward_hook(lambda _, __, output: change(output), prepend=True)


def attach_to_plain(hf: Any, site: str, change: Change) -> RemovableHandle:
    """Hook the same place in a transformers model."""
    if site in (EMBEDDINGS, LOGITS):
        module = hf.get_input_embeddings() if site == EMBEDDINGS else hf.get_output_embeddings()
        return module.register_forward_hook(lambda _, __, output: change(output))
    _, layer, place = site.split(".", 2)
    block = hf.model.layers[int(layer)]
    module = {"mlp.hook_post": block.mlp.down_proj, "hook_resid_pre": block}[place]
    return module.register_forward_pre_hook(lambda _, inputs: (change(inputs[0]), *inputs[1:]))
