"""A chat model whose weights load when first needed, and which knows what has been done to it.

One set of weights stands behind two views. ``model.hf`` is the transformers model, which generates
and trains at full speed. ``model.bridge`` is the TransformerLens one, with a hook point at every
step. Edits reach both, and a hook that a user puts on either is honoured by the library.
"""

import copy
import gc
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch.utils.hooks import RemovableHandle
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from nblib import cache
from nblib.errors import NblibError
from nblib.models import checkpoint, linear, sites, tampering

# Pre-norm decoders whose MLP output joins the residual stream as it is.
ADDITIVE_TYPES = ("llama", "mistral", "qwen2", "qwen3")
# Decoders with that layout, and perhaps more norms. Any other runs one sequence at a time.
EDITABLE_TYPES = (*ADDITIVE_TYPES, "gemma2", "gemma3_text")

_LARGE_BYTES = 3 * 2**30
_resident: "weakref.WeakSet[Model]" = weakref.WeakSet()


@dataclass(eq=False)
class _Intervention:
    key: Any
    changes: Mapping[str, sites.Change]
    handles: list[RemovableHandle] = field(default_factory=list)


class Model:
    """A checkpoint, its tokenizer and the interventions now in force. See :func:`load_model`."""

    def __init__(self, name: str, folder: Path, dtype: torch.dtype, device: str) -> None:
        self.name, self.folder, self.dtype, self.placement = name, folder, dtype, device
        self.config = read_config(name, folder)
        self.fingerprint = checkpoint.fingerprint(folder)
        self._stamps = checkpoint.file_stamps(folder)
        self._hf: Any = None
        self._bridge: Any = None
        self._wiring: dict[str, list[Any]] = {}
        self._checksum = ""
        self._interventions: list[_Intervention] = []

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {self.dtype_name})"

    @property
    def dtype_name(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def revision(self) -> str:
        """The Hugging Face commit, or nothing for a plain folder."""
        return self.folder.name if self.folder.parent.name == "snapshots" else ""

    @property
    def public_name(self) -> str:
        """The name for files that get passed around: a local model's has no path."""
        return (
            Path(self.name).resolve().name if Path(self.name).expanduser().is_dir() else self.name
        )

    @property
    def n_layers(self) -> int:
        return self.config.num_hidden_layers

    @property
    def n_neurons(self) -> int:
        """MLP neurons in each layer."""
        return self.config.intermediate_size

    @property
    def context_length(self) -> int:
        """The most tokens that one sequence may have."""
        return getattr(self.config, "max_position_embeddings", None) or 2**31

    @property
    def on_cpu(self) -> bool:
        return self.placement == "cpu"

    @cached_property
    def tokenizer(self) -> Any:
        try:
            return AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise NblibError(f"The tokenizer of {self.name} does not load: {error}") from None

    @cached_property
    def stop_ids(self) -> frozenset[int]:
        """The tokens that end a reply."""
        has_settings = (self.folder / "generation_config.json").is_file()
        settings = GenerationConfig.from_pretrained(self.folder) if has_settings else self.config
        ids = settings.eos_token_id
        ids = [*ids] if isinstance(ids, list) else [ids]
        return frozenset(i for i in [*ids, self.tokenizer.eos_token_id] if i is not None)

    def encode(self, prompt: str, system_prompt: str = "", chat_template: bool = True) -> list[int]:
        """The token ids that the model continues when it replies to ``prompt``."""
        if not chat_template:
            return self.tokenizer.encode(
                f"{system_prompt}\n\n{prompt}" if system_prompt else prompt
            )
        if not self.tokenizer.chat_template:
            raise NblibError(f"{self.name} has no chat template. Set `chat_template` to false.")
        messages = [{"role": "system", "content": system_prompt}] if system_prompt else []
        messages.append({"role": "user", "content": prompt})
        return self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=False
        )

    def decode(self, ids: Sequence[int]) -> str:
        """The text of ``ids``, without special tokens."""
        return self.tokenizer.decode(
            list(ids), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )

    def require(self, types: Sequence[str], method: str, reason: str) -> None:
        """Refuse a method whose assumptions this architecture does not meet."""
        if self.config.model_type not in types:
            raise NblibError(
                f"{method} is not available for {self.name}, a {self.config.model_type} model: "
                f"{reason}. It holds for {', '.join(types)}."
            )

    def require_editable(self, method: str) -> None:
        """Refuse a method that hooks neurons, if this architecture has them elsewhere."""
        self.require(EDITABLE_TYPES, method, "it needs one gated MLP in each block")

    @property
    def hf(self) -> Any:
        """The transformers model."""
        if self._hf is None:
            self._make_room()
            self._hf = self.load_copy()
            self._wiring["hf"] = tampering.wiring(self._hf)
            self._checksum = self._measure()
            _resident.add(self)
            for intervention in self._interventions:
                self._attach(intervention, to_bridge=False)
        return self._hf

    @property
    def bridge(self) -> Any:
        """The TransformerLens model, on the same weights."""
        if self._bridge is None:
            from transformer_lens.model_bridge import TransformerBridge

            # The bridge rebuilds the modules that it is given, so it gets copies without hooks.
            shared: dict[int, Any] = {id(t): t for t in (*self.hf.parameters(), *self.hf.buffers())}
            for module in self.hf.modules():
                for hooks in (module._forward_hooks, module._forward_pre_hooks):
                    shared[id(hooks)] = type(hooks)()
            self._bridge = TransformerBridge.boot_transformers(
                str(self.folder),
                hf_model=copy.deepcopy(self.hf, shared),
                tokenizer=copy.deepcopy(self.tokenizer),  # it changes the tokenizer's settings too
                device=None if hasattr(self.hf, "hf_device_map") else str(self.hf.device),
                dtype=self.dtype,
            )
            self._wiring["bridge"] = tampering.wiring(self._bridge.original_model)
            for intervention in self._interventions:
                self._attach(intervention, to_bridge=True)
        return self._bridge

    def load_copy(self, dtype: torch.dtype | None = None) -> Any:
        """A transformers model fresh from the files, which shares nothing with this one."""
        if checkpoint.file_stamps(self.folder) != self._stamps:
            raise NblibError(f"The files of {self.name} have changed. Call `load_model` again.")
        with checkpoint.without_progress_bars():
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                self.folder,
                dtype=dtype or self.dtype,
                device_map=None if self.on_cpu else self.placement,
                trust_remote_code=False,
                output_loading_info=True,
            )
        hf, report = loaded
        if missing := sorted(report["missing_keys"]):  # transformers would fill them at random
            raise NblibError(f"{self.name} lacks weights, such as {missing[0]}. Save it again.")
        if self.on_cpu:
            linear.speed_up(hf)
        return hf.eval().requires_grad_(False)

    def release(self) -> None:
        """Free the weights until they are next needed, unless that would lose a user's changes."""
        if self._hf is None or self._tampered():
            return
        self._hf = self._bridge = None
        self._wiring.clear()
        for intervention in self._interventions:
            intervention.handles.clear()
        _resident.discard(self)
        gc.collect()
        torch.cuda.empty_cache()

    @contextmanager
    def intervening(self, changes: Mapping[str, sites.Change], key: Any = None) -> Iterator[None]:
        """Change activations for the length of a ``with`` block.

        Args:
            changes: For each site, a function from its activations to new ones. Many sequences may
                share a row, so it must treat all positions alike.
            key: A JSON-able description of the effect. Without one the cache is not used.
        """
        self.require_editable("Changing activations")
        intervention = _Intervention(key, changes)
        self._interventions.append(intervention)
        try:
            if self._hf is not None:
                self._attach(intervention, to_bridge=False)
            if self._bridge is not None:
                self._attach(intervention, to_bridge=True)
            yield
        finally:
            self._interventions.remove(intervention)
            for handle in intervention.handles:
                handle.remove()

    def network(self, *, hookable: bool = False) -> tuple[Any, bool]:
        """The view to run, and whether sequences may share a row in it.

        A user's hook expects one sequence in a row, and must not be left out of the pass.

        Args:
            hookable: Whether the caller needs TransformerLens's hook points.
        """
        on_plain, on_bridge = self._foreign_hooks()
        if on_plain and (on_bridge or hookable):
            raise NblibError(
                "This runs on `model.bridge`, which would miss the hook that is on `model.hf`. "
                "Attach it with `model.bridge.add_hook` instead."
            )
        network = self.bridge.original_model if hookable or on_bridge else self.hf
        return network, self.config.model_type in EDITABLE_TYPES and not (on_plain or on_bridge)

    def cache_key(self) -> dict[str, Any] | None:
        """Everything about this model that shapes a result, or None if we cannot know."""
        if any(i.key is None for i in self._interventions) or self._tampered():
            return None
        return {
            "weights": self.fingerprint,
            "settings": self.tokenizer_key(),
            "dtype": self.dtype_name,
            "on_cpu": self.on_cpu,
            "interventions": [intervention.key for intervention in self._interventions],
        }

    def tokenizer_key(self) -> list[Any]:
        """The settings' and tokenizer's files, and what users change in a loaded tokenizer."""
        return [self._settings_digest, self.tokenizer.chat_template, len(self.tokenizer)]

    @cached_property
    def _settings_digest(self) -> str:
        return cache.digest(checkpoint.settings_digests(self.folder))

    def _views(self) -> dict[str, Any]:
        return {"hf": self._hf, "bridge": self._bridge and self._bridge.original_model}

    def _foreign_hooks(self) -> list[bool]:
        own = [handle.id for i in self._interventions for handle in i.handles]
        return [
            view is not None and tampering.has_foreign_hooks(view, own)
            for view in self._views().values()
        ]

    def _measure(self) -> str:
        return tampering.weights_checksum(self._hf) + self._hf.config.to_json_string(use_diff=False)

    def _tampered(self) -> bool:
        return self._hf is not None and (
            any(self._foreign_hooks())
            or any(tampering.wiring(self._views()[n]) != was for n, was in self._wiring.items())
            or self._measure() != self._checksum
        )

    def _attach(self, intervention: _Intervention, *, to_bridge: bool) -> None:
        attach = sites.attach_to_bridge if to_bridge else sites.attach_to_plain
        for site, change in intervention.changes.items():
            intervention.handles.append(
                attach(self._bridge if to_bridge else self._hf, site, change)
            )

    @cached_property
    def _is_large(self) -> bool:
        return checkpoint.count_weights(self.folder) * self.dtype.itemsize > _LARGE_BYTES

    def _make_room(self) -> None:
        """Only one large model is in memory at a time."""
        for other in list(_resident):
            if self._is_large and other._is_large:
                other.release()


def read_config(name: str, folder: Path) -> Any:
    """The model's configuration, without running any code that comes with it."""
    try:
        return AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise NblibError(
            f"{name} is not an architecture that transformers has built in, and code that comes "
            f"with a model is never run. ({str(error).splitlines()[0]})"
        ) from None


def load_model(
    name: str | Path, revision: str | None = None, dtype: str = "auto", device: str = "auto"
) -> Model:
    """Open a chat model. Its weights load when first needed, so a cache hit loads none.

    Args:
        name: A Hugging Face id or a folder.
        revision: A commit, tag or branch to pin.
        dtype: `float32`, `bfloat16`, or `auto`: float32 on a CPU and bfloat16 on a GPU.
        device: `cpu`, `cuda`, `cuda:1`, or `auto`, which spreads the model over any GPUs.
    """
    if dtype not in ("auto", "float32", "bfloat16"):
        raise NblibError(f"dtype must be auto, float32 or bfloat16, not {dtype!r}.")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    devices = ["auto", "cpu", *(["cuda", *gpus] if gpus else [])]
    if device not in devices:
        raise NblibError(f"This machine has no device {device!r}. Use {' or '.join(devices)}.")
    device = device if gpus else "cpu"
    if dtype == "auto":
        dtype = "float32" if device == "cpu" else "bfloat16"
    folder = checkpoint.locate(str(name), revision or None)
    return Model(str(name), folder, getattr(torch, dtype), device)
