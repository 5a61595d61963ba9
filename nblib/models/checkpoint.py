"""A model's files: where they are, and a fingerprint of the weights in them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
import xxhash
from huggingface_hub import constants, snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from safetensors import SafetensorError, safe_open
from transformers.utils import logging

from nblib import cache
from nblib.errors import NblibError
from nblib.models.files import list_settings_files, list_weight_files
from nblib.progress import track
from nblib.utils.error_messages import STORAGE_ERROR_CODES

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_OTHER_FORMATS = ["*/*", "consolidated*"]


def locate(name: str, revision: str | None = None, *, weights: bool = True) -> Path:
    """The folder that holds a model, downloaded if ``name`` is a Hugging Face id.

    Args:
        name: A folder or a Hugging Face id.
        revision: A commit, tag or branch.
        weights: False fetches only the configuration and tokenizer, which is quick.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise NblibError(f"{name} has no config.json. Name a folder from `save_pretrained`.")
        if weights and {path.suffix for path in list_weight_files(folder)} != {".safetensors"}:
            raise NblibError(
                f"{name} has no .safetensors weights. Pickled weights can run code and are not "
                "opened: save the model again with `save_pretrained`."
            )
        return folder
    with without_progress_bars():
        folder = _download(name, revision, _SMALL_FILES)
    # Some older models, XGLM among them, have only the second format. Only its tensors are read.
    for pattern in ("*.safetensors", "pytorch_model*.bin"):
        if weights and not _has_weights(folder):
            folder = _download(name, revision, [*_SMALL_FILES, pattern])
    if not (folder / "config.json").is_file() or (weights and not _has_weights(folder)):
        raise NblibError(f"{name} has no config.json and weights that transformers can load.")
    return folder


@contextmanager
def without_progress_bars() -> Iterator[None]:
    """Hide Hugging Face's bars for steps that take a moment: they would end up in the pages."""
    if not logging.is_progress_bar_enabled():
        yield
        return
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.enable_progress_bar()


def _has_weights(folder: Path) -> bool:
    files = list_weight_files(folder)
    return bool(files) and all(path.is_file() for path in files)


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    try:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=patterns, ignore_patterns=_OTHER_FORMATS
            )
        )
    except GatedRepoError:
        problem = f"is gated. Request access at https://huggingface.co/{name}; run `hf auth login`"
    except RevisionNotFoundError:
        problem = f"has no revision {revision!r}. Give a commit, tag or branch that it has"
    except (RepositoryNotFoundError, HFValidationError):
        problem = (
            "is no folder, and no model on Hugging Face that you can read. Check the spelling; "
            "for a private model, run `hf auth login`"
        )
    except OSError as error:
        if error.errno in STORAGE_ERROR_CODES:
            raise NblibError(
                f"Cannot save {name} in {constants.HF_HUB_CACHE}: {error.strerror}. Set HF_HOME "
                "to a writable directory with free space."
            ) from None
        problem = (
            f"could not be downloaded from Hugging Face ({type(error).__name__}). Check the name, "
            "your connection and your access, or name a folder that holds the model"
        )
        if constants.HF_HUB_OFFLINE:
            problem = (
                "is not among the models at hand, and downloads are off, by HF_HUB_OFFLINE or by "
                "a workshop's first cell. Turn them on, or name a folder that holds the model"
            )
    raise NblibError(f"{name} {problem}.")


def file_stamps(folder: Path) -> list[list[object]]:
    """What changes whenever a weight file is rewritten or replaced."""
    stats = ((path.resolve(), path.stat()) for path in list_weight_files(folder))
    return [[str(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns] for path, s in stats]


def settings_digests(folder: Path) -> dict[str, str]:
    """A digest of each file that configures a model or its tokenizer, by name."""
    # `Model.tokenizer_key` has the loaded chat template, which a user can change in memory.
    paths = [path for path in list_settings_files(folder) if path.suffix != ".jinja"]
    return {path.name: cache.hash_file(path) for path in paths}


def fingerprint(folder: Path) -> str:
    """A digest of the weights' values, whatever their path, sharding or storage type."""

    def compute() -> str:
        digests = {
            name: xxhash.xxh3_128_hexdigest(tensor.float().contiguous().numpy().data)
            for name, tensor in track(_tensors(folder), "Fingerprinting the weights")
        }
        # A tied head is stored by some tools and left out by others.
        if list(digests.values()).count(digests.get("lm_head.weight", "")) > 1:
            del digests["lm_head.weight"]
        return cache.digest(digests)

    try:
        return cache.remember("fingerprints", file_stamps(folder), compute)
    except (SafetensorError, FileNotFoundError) as error:
        raise NblibError(
            f"The weights in {folder} are damaged ({error}). Copy them again."
        ) from None


def count_weights(folder: Path) -> int:
    """Roughly how many numbers the checkpoint holds, from the files' headers."""
    total = 0
    for path in list_weight_files(folder):
        if path.suffix != ".safetensors":
            total += path.stat().st_size // 2
            continue
        with safe_open(path, "pt") as file:
            total += sum(math.prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118
    return total


def _tensors(folder: Path) -> Iterator[tuple[str, torch.Tensor]]:
    for path in list_weight_files(folder):
        if path.suffix == ".safetensors":
            with safe_open(path, "pt") as file:
                yield from ((name, file.get_tensor(name)) for name in file.keys())  # noqa: SIM118
        else:
            yield from torch.load(path, map_location="cpu", weights_only=True).items()
