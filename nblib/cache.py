"""Results on disk, named by a digest of everything that shaped them.

Entries are JSON, Parquet or safetensors, never pickles, because workshops pass caches around. Each
is written under a temporary name and renamed into place, so a reader sees a whole entry or none,
whoever else is writing and however a writer dies. A killed writer's litter goes after a day.
"""

import functools
import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from nblib.errors import NblibError

_ABANDONED_SECONDS = 24 * 60 * 60


def cache_root() -> Path:
    """The cache's folder: ``NBLIB_CACHE``, or the user's usual cache folder."""
    return Path(os.environ.get("NBLIB_CACHE") or platformdirs.user_cache_dir("nblib")).expanduser()


def digest(key: Any) -> str:
    """A name for any JSON-able value."""
    return digest_bytes(json.dumps(key, sort_keys=True).encode())


def digest_bytes(content: Any) -> str:
    """A name for the bytes in a buffer."""
    return hashlib.sha256(content).hexdigest()[:32]


def hash_file(path: Path) -> str:
    """The `digest_bytes` of a file's content, read in chunks."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def check_cache_writable() -> None:
    """Raise `OSError` if no entry can be written, so that a run fails before its long work."""
    write_json("probes", 0, 0)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside the entry ``path``, and rename it if the block succeeds.

    The block may make a file or a folder there. A folder never replaces one that has content.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary, started = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part"), time.time()
    _clear_abandoned(path.parent)
    try:
        yield temporary
        # Another process may have cleared some of this one's files, and the rest is no entry.
        if time.time() - started > _ABANDONED_SECONDS:
            raise NblibError(f"Writing {path} was held up for over a day. Run this again.")
        temporary.replace(path)
    except OSError as error:
        if error.errno:  # a failed write() names no file, and a failed open() the temporary one
            error.filename = os.fspath(path.parent)
        raise
    finally:
        with suppress(OSError):  # on a read-only file system, even a missing file gives EROFS
            _remove(temporary)


@functools.cache  # once a process, since a folder may hold a great many entries
def _clear_abandoned(folder: Path) -> None:
    """Delete what killed writers left. Age is the only sign that holds between machines."""
    for part in folder.glob(f".*.{'[0-9a-f]' * 32}.part"):
        with suppress(OSError):  # it has just been renamed into place, or is another user's
            if time.time() - part.stat().st_mtime > _ABANDONED_SECONDS:
                _remove(part)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)


def read_json(kind: str, key: Any) -> Any:
    """The value stored under ``key``, or None."""
    try:
        return json.loads(entry_path(kind, key, ".json").read_bytes())
    except (FileNotFoundError, ValueError):  # a half-copied cache is a miss
        return None


def write_json(kind: str, key: Any, value: Any) -> None:
    """Store a JSON-able value under ``key``."""
    with replacing(entry_path(kind, key, ".json")) as temporary:
        temporary.write_text(json.dumps(value))


def remember(kind: str, key: Any, compute: Callable[[], Any]) -> Any:
    """The JSON-able result of ``compute``, from the cache if it is there."""
    if (value := read_json(kind, key)) is None:
        write_json(kind, key, value := compute())
    return value


def entry_path(kind: str, key: Any, suffix: str = "") -> Path:
    """Where the entry of this kind and key lies, whether or not it exists yet."""
    return cache_root() / kind / f"{digest(key)}{suffix}"
