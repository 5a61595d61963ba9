"""Progress for long work: one self-erasing line on a terminal or in a notebook."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from pathlib import Path

# A build sets this for its kernels, and shows the file's one line beside the chapter's name.
STATUS_FILE_VARIABLE = "NBLIB_STATUS_FILE"
_QUIET_SECONDS = 1.0


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that counts finished units. Work that is over in a second shows nothing."""
    done, shown_at = 0, time.monotonic()
    with _status_line() as (show, interval):

        def advance(units: int) -> None:
            nonlocal done, shown_at
            done += units
            if time.monotonic() - shown_at >= interval:
                shown_at = time.monotonic()
                show(f"{description}: {done}" + (f"/{total}" if total else ""))

        yield advance


def track[T](items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate over ``items`` while showing how many are done."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance(1)


@contextmanager
def _status_line() -> Iterator[tuple[Callable[[str], object], float]]:
    """A way to show one line, and the seconds to leave between lines."""
    if status_file := os.environ.get(STATUS_FILE_VARIABLE):
        yield Path(status_file).write_text, _QUIET_SECONDS
    elif _in_kernel():
        with _notebook_line() as show:
            yield show, _QUIET_SECONDS
    elif sys.stderr.isatty():
        try:
            yield (lambda line: print(f"\r\033[K{line}", end="", file=sys.stderr)), _QUIET_SECONDS
        finally:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
    else:
        yield (lambda line: print(line, file=sys.stderr, flush=True)), 15.0


def _in_kernel() -> bool:
    """A program may import IPython without running in it."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _notebook_line() -> Iterator[Callable[[str], object]]:
    from IPython.display import DisplayHandle, Pretty

    handle, visible = DisplayHandle(), False

    def show(line: str) -> None:
        nonlocal visible
        (handle.update if visible else handle.display)(Pretty(line))
        visible = True

    try:
        yield show
    finally:
        if visible:
            handle.update(Pretty(""))
