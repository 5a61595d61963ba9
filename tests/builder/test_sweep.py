import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from nblib.builder.book import build_tables
from nblib.builder.output import lock_build_directory
from nblib.builder.sweep import run_sweep
from nblib.builder.sweep_grid import combinations
from nblib.errors import NblibError
from nblib.params import Params

pytestmark = pytest.mark.slow

# The chapter notes each start, and obeys files in its working directory. It writes its table
# without pandas, whose import would be most of these tests' time.
CHAPTER = """
# %%
import os, pathlib, time

worker = os.environ.get("WORKER", "local")
with open("starts", "a") as starts:
    print(worker, params.seed, os.getpid(), file=starts)
turn = len(pathlib.Path("starts").read_text().splitlines())
while os.path.exists(f"hold-start-{turn}"):
    time.sleep(0.05)
assert not os.path.exists(f"fail-{params.seed}"), "told to fail"

def keep(name, text):
    pathlib.Path(os.environ["NBLIB_RESULTS"], f"{name}.csv").write_text(text)

keep("methods", f"method,score\\na,{params.seed}\\nb,{params.seed * params.n_neurons}\\n")
cache, threads = os.environ["NBLIB_CACHE"], os.environ.get("OMP_NUM_THREADS")
keep("setting", f"cache,threads\\n{cache},{threads}\\n");
"""


@pytest.fixture
def root(make_root, chapter_writer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root = make_root()
    chapter_writer(root, "02_second", CHAPTER)
    return root


def sweep(root, seeds, **options):
    runs = combinations("laptop", {}, [f"seed={seeds}"], 100)
    run_sweep(root, runs, Path("out"), ["second"], **options)


def starts():
    """The worker, seed and kernel's process id of each time that the chapter began."""
    lines = Path("starts").read_text().splitlines() if Path("starts").exists() else []
    return [(worker, int(seed), int(pid)) for worker, seed, pid in map(str.split, lines)]


def gathered():
    return pd.read_csv("out/sweep.csv").values.tolist()


def rows_of(*seeds):
    return [row for seed in seeds for row in ([seed, "a", seed], [seed, "b", seed * 100])]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_failed_run_loses_no_other_and_a_resumed_sweep_makes_only_that(root, capsys):
    Path("fail-2").touch()
    with pytest.raises(NblibError, match="(?s)told to fail.*1 of 2 runs failed.*: seed=2\\."):
        sweep(root, "2,1", jobs=2, threads=3)
    assert gathered() == rows_of(1)
    assert pd.read_csv("out/results/setting.csv").threads.tolist() == [3]
    assert "seed=1 | [1/1] 02_second" in capsys.readouterr().err
    assert not list(Path("out").rglob("html"))

    Path("fail-2").unlink()
    sweep(root, "2,1", jobs=2, resume=True)
    assert gathered() == rows_of(2, 1)
    assert sorted(seed for _, seed, _ in starts()) == [1, 2, 2]

    # Both folders now hold good tables. One run is not asked for, and the other fails.
    Path("fail-2").touch()
    with pytest.raises(NblibError, match="1 of 1 runs failed"):
        sweep(root, "2")
    assert Path("out/runs/seed=2/results/methods.csv").exists()
    assert not [*Path("out").glob("*.csv"), *Path("out").glob("results/*")]


def test_resuming_trusts_only_a_faultless_run_of_the_same_source_and_parameters(
    root, chapter_writer, monkeypatch
):
    out, params = Path("out"), Params(seed=1)
    tables = build_tables(root, params, out, ["second"])
    assert set(tables) == {"methods", "setting"}
    with lock_build_directory(out) as folder:
        folder.replace("01_first", {"results/stale.csv": Path("starts")})
    assert build_tables(root, params, out, ["second"], resume=True) == tables
    assert len(starts()) == 1

    def refuse(*_):
        raise InterruptedError

    def runs_again(params=params, change=lambda out: None):
        shutil.rmtree("copy", ignore_errors=True)
        change(copy := Path(shutil.copytree(out, "copy")))
        try:
            return not build_tables(root, params, copy, ["second"], resume=True)
        except InterruptedError:
            return True

    def fail(out):
        with lock_build_directory(out) as folder:
            folder.replace("02_second (failed)", {"notebooks/x.failed.ipynb": Path("starts")})

    with monkeypatch.context() as patch:
        patch.setattr("nblib.builder.book.Kernel", refuse)
        assert not runs_again()
        assert runs_again(Params(seed=1, n_test=5))
        assert runs_again(change=lambda out: (out / "results" / "methods.csv").unlink())
        assert runs_again(change=fail)
        with pytest.raises(NblibError, match="methods.csv has changed"):
            runs_again(change=lambda out: (out / "results" / "methods.csv").write_text("a,9"))
        chapter_writer(root, "02_second", CHAPTER + "import warnings; warnings.warn('loud')\n")
        assert runs_again()
    with pytest.raises(NblibError, match="02_second warned"):
        build_tables(root, params, out, ["second"], resume=True)
    monkeypatch.setattr("nblib.builder.book.Kernel", refuse)
    assert runs_again()


def test_a_site_is_rendered_on_request_and_never_outlives_its_run(root, chapter_writer):
    chapter_writer(root, "01_first", "\n# %% [markdown]\n# $$ a $$ (sum)\n")
    sweep(root, "7", site=True)
    out = Path("out/runs/seed=7")
    assert "seed" in (out / "html" / "book" / "02_second.html").read_text("utf-8")
    build_tables(root, Params(seed=7, n_test=5), out, ["second"])
    assert not list(out.rglob("*.html"))


def test_every_run_is_checked_before_any_begins(root, tmp_path, monkeypatch):
    (tmp_path / "odd_check.py").write_text(
        "from nblib.errors import NblibError\n"
        "def check(params):\n"
        "    if params.seed % 2: raise NblibError('It is odd.')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(NblibError, match="^With seed=1; seed=3:\nIt is odd.$"):
        sweep(root, "0,1,3", check=__import__("odd_check").check)
    assert not Path("out/runs").exists()


def test_ctrl_c_stops_the_kernels_and_gathers_what_has_finished(root):
    def interrupt():
        until(lambda: len(starts()) == 2)
        os.kill(os.getpid(), signal.SIGINT)

    Path("hold-start-2").touch()
    with ExitStack() as stack:
        # A shell starts its background jobs with SIGINT ignored.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGINT, before)
        stack.enter_context(ThreadPoolExecutor(1)).submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            sweep(root, "1,2,3")
    assert gathered() == rows_of(1)
    until(lambda: has_ended(starts()[1][2]))
    assert len(starts()) == 2


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler's address, and a way to start its workers: elsewhere, and with another cache."""
    folder = tmp_path_factory.mktemp("cluster")
    contact = folder / "scheduler.json"
    common = ["--scheduler-file", contact, "--host", "127.0.0.1", "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    processes = []

    def start(name, *arguments):
        with (folder / f"{name}.log").open("w") as log:
            process = psutil.Popen(
                [sys.executable, "-m", "dask", *arguments, *common],
                cwd=folder,
                env={**os.environ, "WORKER": name, "NBLIB_CACHE": str(folder)},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        processes.append(process)
        return process

    def start_worker(name, *arguments):
        return start(name, "worker", "--nthreads", "1", "--local-directory", folder, *arguments)

    try:
        start("scheduler", "scheduler", "--port", "0")
        until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        yield json.loads(contact.read_text())["address"], start_worker
    finally:
        for process in reversed(processes):
            with suppress(psutil.NoSuchProcess):
                for member in [process, *process.children(recursive=True)]:
                    member.kill()
            process.wait()


def test_a_worker_killed_midway_loses_nothing_and_doubles_nothing(root, cluster, cache_folder):
    """One worker finishes a run and is killed in its next. The other, a daemon, takes that over."""
    address, start_worker = cluster
    Path("hold-start-2").touch()
    doomed = start_worker("doomed", "--no-nanny")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(sweep, root, "1,2,3", scheduler=address, threads=2)
        try:
            until(lambda: running.done() or len(starts()) == 2)
            start_worker("survivor")
            until(lambda: running.done() or len(starts()) == 3)
            doomed.kill()
            # Its build is still held, so only the loss of the worker can have ended it.
            until(lambda: has_ended(starts()[1][2]))
        finally:
            Path("hold-start-2").unlink()
        running.result(120)
    workers, seeds, _ = zip(*starts(), strict=True)
    assert workers == ("doomed", "doomed", "survivor", "survivor")
    assert sorted(seeds[:3]) == [1, 2, 3]
    assert seeds[3] == seeds[1]
    assert gathered() == rows_of(1, 2, 3)
    settings = pd.read_csv("out/results/setting.csv").values.tolist()
    assert settings == [[seed, str(cache_folder), 2] for seed in (1, 2, 3)]
