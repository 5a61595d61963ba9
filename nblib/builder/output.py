"""The output directory of a build or a sweep."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nblib.utils.output_directory import OutputDirectory
from nblib.utils.output_policy import OutputPolicy, check_path_writable

MANIFEST = "nblib-build.json"
_SUBDIRECTORIES = ("html", "notebooks", "results")


def open_build_directory(path: Path, policy: OutputPolicy) -> OutputDirectory:
    """Read a build's manifest. A directory without one must not have a build's subdirectories.

    The names of the files in those are known only after the work, too late for a refusal.
    """
    directory = OutputDirectory(path, MANIFEST, policy)
    for subdirectory in (path / name for name in _SUBDIRECTORIES):
        check_path_writable(subdirectory / MANIFEST)
        if not directory.manifest_path.exists() and any(subdirectory.glob("*")):
            policy.require_overwrite(subdirectory, "was not written by a build")
    return directory


@contextmanager
def lock_build_directory(
    path: Path, policy: OutputPolicy = OutputPolicy(), *, wait: bool = False
) -> Iterator[OutputDirectory]:
    """Open a directory for one build at a time. A second is refused, unless it is to ``wait``."""
    with open_build_directory(path, policy).lock(wait=wait) as directory:
        yield directory
