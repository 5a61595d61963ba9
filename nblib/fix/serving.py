"""Run `transformers serve` on a checkpoint, on this machine only."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nblib.errors import NblibError

_HOST = "127.0.0.1"
_PATIENCE = 600  # seconds, for a busy machine to import torch and load a model


@contextmanager
def serving(folder: str | Path, dtype: str = "float32") -> Iterator[str]:
    """Yield the URL of an OpenAI-compatible server, whose model is named ``str(folder)``."""
    with socket.socket() as finder:
        finder.bind((_HOST, 0))
        port = finder.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", str(folder)]
    command += ["--host", _HOST, "--port", str(port), "--dtype", dtype]
    offline = {"HF_HUB_DISABLE_UPDATE_CHECK": "1", "HF_HUB_OFFLINE": "1"}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=os.environ | offline, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + _PATIENCE
            while not _listens(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise NblibError(f"`transformers serve` did not start:\n{log.read()}")
                time.sleep(0.2)
            yield f"http://{_HOST}:{port}/v1"
        finally:
            server.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
