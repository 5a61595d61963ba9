"""Call a function in a process of its own, which ends as soon as nobody is waiting for it.

An executor's worker may be a thread, or a daemonic process that `multiprocessing` allows no
children. A subprocess suits both, has its own folder and environment, and gives back all its
memory. It watches its standard input, which closes however the worker dies, so an orphan never
keeps a folder's lock from the worker that takes over.
"""

import os
import pickle
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from nblib.errors import NblibError
from nblib.utils.error_messages import describe_error

_POLL_SECONDS = 0.5
_CALL, _RESULT = "call", "result"


@dataclass(frozen=True)
class Setting:
    """What the processes of one sweep share.

    Attributes:
        directory: Their working directory, so that relative paths mean what they did when typed.
        environment: Variables to set, over the worker's own.
        token: A file that exists for as long as the sweep wants its results. An executor cannot
            stop a call that has begun, and this can.
    """

    directory: Path
    environment: Mapping[str, str]
    token: Path


def call_apart(call: bytes, log: Path, setting: Setting) -> Any:
    """The result of a pickled function of no arguments, whose output is added to ``log``.

    Only the new process unpickles it, so a worker never imports what the function needs.

    Raises:
        NblibError: The function's own, or one that says how its process ended.
    """
    for path in (setting.token, setting.directory):
        if not path.exists():
            raise NblibError(
                f"A worker cannot see {path}. Workers must share this machine's files, under the "
                "same paths: start the sweep from a shared folder, and keep --out in one."
            )
    log.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="nblib-") as scratch, log.open("ab") as output:
        Path(scratch, _CALL).write_bytes(call)
        with subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", __name__, scratch],
            cwd=setting.directory,
            env={**os.environ, **setting.environment, "TMPDIR": scratch, "PYTHONUTF8": "1"},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # on Ctrl-C it ends with its kernels, as an orphan does
        ) as process:
            while process.poll() is None and setting.token.exists():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        if process.returncode:
            cause = " It was killed, perhaps for lack of memory." if process.returncode < 0 else ""
            raise NblibError(
                f"Its process ended with status {process.returncode}.{cause} See {log}"
            )
        result = pickle.loads(Path(scratch, _RESULT).read_bytes())
    if isinstance(result, NblibError):
        raise result
    return result


def _main(scratch: Path) -> None:
    threading.Thread(target=_end_with_parent, args=[scratch], daemon=True).start()
    try:
        result = pickle.loads((scratch / _CALL).read_bytes())()
    except (NblibError, OSError) as error:  # any other leaves its traceback in the log
        result = NblibError(describe_error(error))
    (scratch / _RESULT).write_bytes(pickle.dumps(result))


def _end_with_parent(scratch: Path) -> None:
    os.read(sys.stdin.fileno(), 1)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
