"""Exclusive file locks on outputs, between processes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nblib.errors import NblibError


@contextmanager
def lock_output(output: Path, lock_path: Path, *, wait: bool = False) -> Iterator[None]:
    """Hold an exclusive lock for the duration of a ``with`` block.

    Args:
        output: The file or directory that the lock protects, for messages.
        lock_path: The lock file, which is deleted on release.
        wait: Block until the lock is free, instead of raising `NblibError`.
    """
    lock = FileLock(lock_path)
    try:
        lock_path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise NblibError(
                f"Another run is writing to {output}. Wait for it, or choose another path."
            ) from None
        logging.getLogger("nblib").warning("Waiting for another run to release %s", output)
        lock.acquire()
    except OSError as error:
        raise NblibError(f"Cannot write {output}: {error.strerror}. Choose another path.") from None
    try:
        yield
    finally:
        # Unlink while locked: a waiter that acquires the unlinked inode retries. On Windows the
        # unlink fails, and filelock deletes the file.
        with suppress(OSError):
            lock_path.unlink()
        lock.release()
