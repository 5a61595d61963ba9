"""Where a sweep runs: this machine or a Dask cluster, each as a `concurrent.futures` executor."""

import asyncio
import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

import psutil

from nblib.builder.console import tell
from nblib.errors import NblibError

_TIMEOUT_SETTING = "distributed.comm.timeouts.connect"


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on a running scheduler, which gives a dead worker's calls to another."""
    try:
        from distributed import Client
    except ImportError:
        raise NblibError(
            "--scheduler needs Dask distributed. Install the `cluster` extra: in a clone, "
            "pip install -c constraints.txt '.[cluster]'."
        ) from None
    advice = "Give --scheduler the address that `dask scheduler` prints, like tcp://HOST:8786."
    if not address.strip():  # with no address, Dask would start a cluster of its own
        raise NblibError(advice)
    tell(f"Connecting to {address}")
    try:
        asyncio.run(_greet(address))
        client = Client(address, set_as_default=False)
    except Exception as error:  # another kind of server makes Dask raise almost anything
        cause = str(error) or "timed out"
        raise NblibError(f"No Dask scheduler answers at {address} ({cause}). {advice}") from None
    with client:
        if not client.nthreads():
            tell("The scheduler has no workers yet. The sweep starts when one joins.")
        yield client.get_executor(pure=False)


async def _greet(address: str) -> None:
    """Connect within Dask's time limit. A client alone waits for ever on an open, silent port."""
    import dask.config
    from dask.utils import parse_timedelta
    from distributed import Security
    from distributed.comm import connect

    async with asyncio.timeout(parse_timedelta(dask.config.get(_TIMEOUT_SETTING))):
        connection = await connect(address, **Security().get_connection_args("client"))
        await connection.close()


def thread_share(jobs: int) -> int | None:
    """Threads for each of ``jobs`` runs on this machine, or None to leave that to torch.

    Each would otherwise take every core, and they would spend their time waiting for each other.
    """
    if jobs == 1 or os.environ.get("OMP_NUM_THREADS"):
        return None
    # A batch job has only some of its node's cores.
    cores = min(psutil.cpu_count(logical=False) or 1, os.process_cpu_count() or 1)
    return max(1, cores // jobs)


def run_environment(threads: int | None) -> dict[str, str]:
    """The variables that go with each run. Keys are not among them: Dask sends in the clear."""
    variables = {
        name: str(Path(folder).expanduser().absolute())
        for name in ("NBLIB_CACHE", "NBLIB_DATA")
        if (folder := os.environ.get(name))
    }
    if threads:  # a Dask worker sets all three to 1
        variables |= {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "MKL", "OPENBLAS")}
    return variables
