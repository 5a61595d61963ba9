"""An output that is a single file. Its digest is recorded in the cache, under its path."""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nblib import cache
from nblib.utils.locking import lock_output
from nblib.utils.output_policy import OutputPolicy
from nblib.utils.staging import write_atomically

_CACHE_KIND = "outputs"


@dataclass
class OutputFile:
    """A file that a command writes under an `OutputPolicy`.

    Attributes:
        path: The file. A symbolic link is followed.
        policy: What the command may replace.
        writer: Identifies the command, or the run, that may replace the file once it is written.
            None, while that is not known yet, matches any writer.
        is_recoverable: Whether the present content exists elsewhere, such as in git. It then
            counts as unchanged.
    """

    path: Path
    policy: OutputPolicy
    writer: str | None = None
    is_recoverable: Callable[[Path], bool] = lambda _: False

    def check(self) -> None:
        """Raise `NblibError` unless the file may be written now."""
        record = self._read_record()
        self.policy.check(self.path, record["digests"])
        if self.path.exists() and self.writer not in (None, record["writer"]):
            self.policy.require_overwrite(self.path, "holds the results of another run")

    def lock(self) -> AbstractContextManager[None]:
        """Refuse other runs with this output for the duration of a ``with`` block."""
        target = self.path.resolve()
        return lock_output(self.path, target.with_name(f".{target.name}.lock"))

    def write(self, content: bytes) -> None:
        """Check the file again, and replace it atomically."""
        target = self.path.resolve()
        with write_atomically(target) as temporary:
            temporary.write_bytes(content)
            self.check()
            if target.exists():
                shutil.copymode(target, temporary)
        record = {"writer": self.writer, "digests": [cache.digest_bytes(content)]}
        with suppress(OSError):  # without the record, the next run needs --overwrite
            cache.write_json(_CACHE_KIND, str(target), record)

    def remove(self) -> None:
        """Delete the file if the policy allows it."""
        if self.policy.can_remove(self.path, self._read_record()["digests"]):
            self.path.unlink()

    def _read_record(self) -> dict[str, Any]:
        if self.path.is_file() and self.is_recoverable(self.path):
            return {"writer": self.writer, "digests": [cache.hash_file(self.path)]}
        with suppress(OSError):
            if record := cache.read_json(_CACHE_KIND, str(self.path.resolve())):
                return record
        return {"writer": None, "digests": []}
