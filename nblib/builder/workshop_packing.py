"""Which files a workshop needs in order to run elsewhere, and their places in its folder."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from nblib.builder.workshop_recording import Use
from nblib.errors import NblibError
from nblib.exercises.offline import CACHE, DATA, FILES, HUB
from nblib.measure.addresses import is_hosted
from nblib.models.files import list_model_files
from nblib.params import LOCATIONS, Params

Files = dict[str, Path | bytes]
"""A file to copy, or its content, by its path in the workshop's folder."""

_LENS_FILES = ("config.json", "params.pt")


def for_laptops(params: Params) -> Params:
    """The parameters as they will hold offline on any machine, or an error if they cannot."""
    if params.judge or any(map(is_hosted, params.further_models)):
        raise NblibError(
            "A workshop runs with no network, so it cannot use a hosted model. Add --set judge= "
            "and take any NAME@URL out of `further_models`."
        )
    if params.lens != "fitted" and not Path(params.lens).expanduser().is_dir():
        raise NblibError(
            f"A workshop runs with no network, so it cannot fetch the lens {params.lens}. Download "
            "it and name its folder, or add --set lens=fitted."
        )
    if params.device not in ("auto", "cpu"):
        raise NblibError(
            "Results are cached by kind of device, and a workshop's are for the students' CPUs. "
            "Add --set device=cpu."
        )
    # With `auto`, a teacher or a student who has a GPU would miss the other's cache.
    return params.model_copy(update={"device": "cpu"})


@dataclass(frozen=True)
class OwnFiles:
    """The files that a teacher's parameters name.

    Attributes:
        values: The parameters, naming the copies in place of the teacher's paths.
        files: Those copies.
    """

    values: dict[str, Any]
    files: dict[str, Path]

    def digests(self) -> dict[str, str]:
        """A digest of each file's content."""
        return {name: _file_digest(path) for name, path in self.files.items()}


def own_files(params: Params) -> OwnFiles:
    """Find them. A copy keeps its original's name, which tables and captions show."""
    values, files, places = params.model_dump(mode="json"), {}, dict[Path, str]()

    def moved(key: str, name: str) -> str:
        path = Path(name).expanduser()
        if not name or name in LOCATIONS[key] or not path.exists():
            return name
        last_part = path.name if path.is_file() else path.resolve().name
        place = places.setdefault(path.absolute(), f"{FILES}/{len(places) + 1}/{last_part}")
        if path.is_file():
            files[place] = path
        else:
            parts = (
                [path / part for part in _LENS_FILES] if key == "lens" else list_model_files(path)
            )
            files.update({f"{place}/{part.relative_to(path).as_posix()}": part for part in parts})
        return place

    for key in LOCATIONS:
        value = values[key]
        values[key] = [moved(key, v) for v in value] if type(value) is list else moved(key, value)
    return OwnFiles(values, files)


def used_files(uses: Iterable[Use]) -> Files:
    """The files behind what a chapter used, apart from the teacher's own."""
    return {name: source for use in uses for name, source in _files_of(use)}


def _files_of(use: Use) -> Iterator[tuple[str, Path | bytes]]:
    path = Path(use.path)
    if use.kind == "data":
        yield f"{DATA}/{use.name}", path
    elif use.kind == "model" and not Path(use.name).expanduser().is_dir():
        # Hugging Face's layout, with real files where it has links to blobs.
        repository, commit = f"{HUB}/{path.parent.parent.name}", path.name
        for file in list_model_files(path):
            yield f"{repository}/snapshots/{commit}/{file.relative_to(path).as_posix()}", file
        yield f"{repository}/refs/{use.revision or 'main'}", commit.encode()
    elif use.kind == "entry" and use.name != "fingerprints":  # those are keyed by path
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            yield f"{CACHE}/{use.name}/{file.relative_to(path.parent).as_posix()}", file


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]
