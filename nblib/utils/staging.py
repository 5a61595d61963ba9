"""Write outputs in a staging directory on the same file system, then rename them."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock

_STAGING_PREFIX = ".writing-nblib-"
_LOCK_NAME = "lock"


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yield an empty directory under ``parent``, which is deleted at the end of the block.

    Its writer holds a lock in it. After SIGKILL the lock is free, and the next call with the same
    ``parent`` deletes the directory.
    """
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned_staging(parent)
    with _exit_on_sigterm():
        root = Path(mkdtemp(prefix=_STAGING_PREFIX, dir=parent))
        try:
            with FileLock(root / _LOCK_NAME):
                (root / "files").mkdir()
                yield root / "files"
        except OSError as error:
            # A failed write() names no file, and a failed copy names its source first.
            if error.errno and (not error.filename or error.filename2):
                error.filename = os.fspath(parent)
            raise
        finally:
            shutil.rmtree(root, ignore_errors=True)


def remove_abandoned_staging(parent: Path) -> None:
    """Delete the staging directories in ``parent`` whose writer has been killed."""
    for root in parent.glob(f"{_STAGING_PREFIX}*"):
        # filelock's Timeout, for a live writer, is an OSError.
        with suppress(OSError), FileLock(root / _LOCK_NAME, blocking=False):
            shutil.rmtree(root)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to ``path`` if the block succeeds.

    The block creates a file or a directory there. A directory cannot replace a non-empty one.
    """
    with create_staging_directory(path.parent) as staging:
        yield staging / path.name
        (staging / path.name).replace(path)


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM, which by default skips ``finally`` blocks, into `SystemExit`."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
