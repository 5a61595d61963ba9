"""What a build prints while it works."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.text import Text

_LOG_SECONDS = 30  # between lines, where they cannot overwrite each other


def tell(message: str) -> None:
    """Print a message as it is, whatever brackets it holds."""
    Console(stderr=True).out(message, highlight=False)


@contextmanager
def step(title: str, status_file: Path | None = None) -> Iterator[None]:
    """Show a step with its running time and its status file's line, and then its total time."""
    console, started, finished = Console(stderr=True), time.monotonic(), threading.Event()

    def line(detail: str = "") -> str:
        minutes, seconds = divmod(round(time.monotonic() - started), 60)
        return f"{title:<32}{minutes:>3}:{seconds:02}  {detail}".rstrip()

    def watch() -> None:
        with console.status(Text(line())) as spinner:
            while not finished.wait(0.5 if console.is_terminal else _LOG_SECONDS):
                detail = status_file.read_text(errors="replace") if status_file else ""
                if console.is_terminal:
                    spinner.update(Text(line(detail)))
                else:
                    tell(line(f"... {detail}"))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
    tell(line())
