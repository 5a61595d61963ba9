"""The one rule for existing files, which every command applies before its work and when it writes.

1. An input of the command is never replaced or removed.
2. A file that the command wrote, and that has not changed since, may be replaced or removed.
3. Any other file is replaced only with ``--overwrite``, and is never removed.
"""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from nblib.cache import hash_file
from nblib.errors import NblibError


class OutputExistsError(NblibError):
    """Writing would replace a file, and only ``--overwrite`` allows that."""


@dataclass(frozen=True)
class OutputPolicy:
    """What one run of a command may replace.

    Attributes:
        overwrite: The value of ``--overwrite``.
        inputs: The files that the run reads.
    """

    overwrite: bool = False
    inputs: Sequence[Path] = ()

    def check(self, path: Path, digests: Collection[str] = ()) -> None:
        """Raise `NblibError` unless ``path`` may be written.

        Args:
            path: An output file, which need not exist.
            digests: The digests that were recorded when nblib wrote ``path``.
        """
        check_path_writable(path)
        if self.is_input(path):
            raise NblibError(f"{path} is an input of this run. Choose another output path.")
        if path.exists() and not (self.overwrite or is_unchanged(path, digests)):
            self.require_overwrite(
                path, "has changed since nblib wrote it" if digests else "already exists"
            )

    def require_overwrite(self, path: Path, reason: str) -> None:
        """Raise `OutputExistsError` with ``reason``, unless ``overwrite`` is set."""
        if not self.overwrite:
            raise OutputExistsError(
                f"{path} {reason}. Move it, choose another output path, or add --overwrite."
            )

    def can_remove(self, path: Path, digests: Collection[str]) -> bool:
        """Whether an earlier output that this run does not write again may be deleted."""
        return not self.is_input(path) and is_unchanged(path, digests)

    def is_input(self, path: Path) -> bool:
        """Whether ``path`` names one of ``inputs``, also through a link or in another case."""
        if path.exists():
            return any(other.exists() and path.samefile(other) for other in self.inputs)
        return any(path.resolve() == other.resolve() for other in self.inputs)


def is_unchanged(path: Path, digests: Collection[str]) -> bool:
    """Whether ``path`` is a file whose content has one of ``digests``."""
    return bool(digests) and path.is_file() and hash_file(path) in digests


def check_path_writable(path: Path) -> None:
    """Raise `NblibError` unless a regular file can be created at ``path``."""
    parent = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise NblibError(f"Cannot write {path}: {parent} is not a writable directory.")
    if path.exists() and not path.is_file():
        raise NblibError(f"Cannot write {path}: it exists and is not a regular file.")
