"""Run the same build for each combination of parameters, and gather the tables.

A run hands its tables back as its call's result, and nothing is collected from disk. So a run
counts once however often it was tried, and nothing that an earlier sweep left is gathered.
"""

import pickle
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from nblib.builder.book import build_tables
from nblib.builder.chapters import find_chapters
from nblib.builder.console import step, tell
from nblib.builder.output import lock_build_directory, open_build_directory
from nblib.builder.sweep_executors import dask_executor, run_environment, thread_share
from nblib.builder.sweep_grid import Run, explain_problems
from nblib.builder.sweep_process import Setting, call_apart
from nblib.builder.sweep_tables import MAIN_FILE, OWNER, gather
from nblib.errors import NblibError
from nblib.params import Params
from nblib.show.plain import printable
from nblib.utils.output_directory import OutputDirectory
from nblib.utils.output_policy import OutputPolicy

LOG = "nblib-sweep.log"
_TOKEN_PREFIX = ".nblib-sweep-"
_POLL_SECONDS = 1


def run_sweep(
    root: Path,
    runs: Sequence[Run],
    out: Path,
    only: Sequence[str] = (),
    check: Callable[[Params], object] | None = None,
    *,
    site: bool = False,
    resume: bool = False,
    scheduler: str | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    policy: OutputPolicy = OutputPolicy(),
) -> None:
    """Build each run in ``out/runs``, and gather their tables into ``out``.

    Args:
        root: The directory of the book's sources.
        runs: The combinations.
        out: The sweep's directory.
        only: The chapters to execute, if not all.
        check: Refuses parameters that cannot succeed. It is called for every run before any
            begins, on a worker, so it must be importable there.
        site: Render each run's book too.
        resume: Leave alone the chapters that a run has already finished.
        scheduler: A Dask scheduler's address. Without one, the runs are made on this machine.
        jobs: The most runs at a time. By default one here, and all that a cluster takes.
        threads: Threads for each run. By default its share of this machine, or the worker's own.
        policy: Which existing files in ``out`` may be replaced.

    Raises:
        NblibError: At the end, if a run failed. The others' tables are gathered first.
    """
    root, out = root.absolute(), out.absolute()
    chapters = find_chapters(root, only)
    if not site and not any(b"keep(" in chapter.source.read_bytes() for chapter in chapters):
        raise NblibError("No chapter chosen keeps a table. Choose another, or add --site.")
    if scheduler is None:
        jobs = min(jobs or 1, len(runs))
        threads = threads or thread_share(jobs)
    with (
        ThreadPoolExecutor(jobs) if scheduler is None else dask_executor(scheduler) as executor,
        lock_build_directory(out, policy) as directory,
        _token(out) as token,
    ):
        _check_directories(directory, runs)
        setting = Setting(Path.cwd(), run_environment(threads), token)
        if check:
            checking = _Task("all runs", partial(_check_runs, check, runs), out / LOG)
            for _, outcome in _outcomes(executor, [checking], 1, setting):
                if isinstance(outcome, NblibError):
                    raise outcome
        build = partial(build_tables, root, only=only, site=site, resume=resume, policy=policy)
        tasks = [
            _Task(run.label, partial(build, run.params, place), place / LOG)
            for run in runs
            for place in [_run_directory(out, run)]
        ]
        tell(f"Starting {len(runs)} runs in {out / 'runs'}")
        finished: dict[str, Mapping[str, bytes]] = {}
        failed: dict[str, NblibError] = {}
        try:
            for name, outcome in _outcomes(executor, tasks, jobs or len(runs), setting):
                (failed if isinstance(outcome, NblibError) else finished)[name] = outcome
                verdict = "failed" if name in failed else "finished"
                tell(f"Run {len(finished) + len(failed)} of {len(runs)} {verdict}: {name}")
        finally:  # after Ctrl-C too
            _report(runs, finished, directory)
    if failed:
        labels = [run.label for run in runs if run.label in failed]
        details = [f"{label}: {failed[label]}" for label in labels]
        summary = (
            f"{len(failed)} of {len(runs)} runs failed, and have no rows in the tables: "
            f"{'; '.join(labels)}. To run just what failed, repeat the command with --resume."
        )
        raise NblibError("\n\n".join([*details, summary]))


@dataclass
class _Task:
    """A call for a worker, and how much of its log has been shown."""

    name: str
    call: Callable[[], Any]
    log: Path
    shown: int = 0

    def show_progress(self) -> None:
        """Print the lines that the log has gained, under the task's name."""
        written = self.log.read_bytes() if self.log.exists() else b""
        *lines, _unfinished = written[self.shown :].split(b"\n")
        for line in lines:
            self.shown += len(line) + 1
            last_drawn = line.decode(errors="replace").rstrip().rpartition("\r")[-1]
            tell(f"{self.name} | {printable(last_drawn)}")


def _outcomes(
    executor: Executor, tasks: Sequence[_Task], at_once: int, setting: Setting
) -> Iterator[tuple[str, Any]]:
    """Yield each task's name as it ends, with its result or the `NblibError` that it ended in."""
    waiting = list(tasks)
    # Dask would run a finished task again, to replace the result that a dead worker held, for as
    # long as its future is alive. So this is the only lasting reference to one.
    running: dict[Future[Any], _Task] = {}
    while waiting or running:
        while waiting and len(running) < at_once:
            task = waiting.pop(0)
            running[_submit(executor, task, setting)] = task
        wait(running, _POLL_SECONDS, FIRST_COMPLETED)
        yield from _take_ended(running)


def _submit(executor: Executor, task: _Task, setting: Setting) -> Future[Any]:
    try:
        task.log.unlink(missing_ok=True)
        return executor.submit(call_apart, pickle.dumps(task.call), task.log, setting)
    except Exception as error:  # such as a lost scheduler, which is this run's failure too
        refused: Future[Any] = Future()
        refused.set_exception(error)
        return refused


def _take_ended(running: dict[Future[Any], _Task]) -> Iterator[tuple[str, Any]]:
    for future, task in list(running.items()):
        has_ended = future.done()
        task.show_progress()
        if has_ended:
            del running[future]
            yield task.name, _outcome(future)


def _outcome(future: Future[Any]) -> Any:
    if future.cancelled():
        return NblibError("The scheduler cancelled it, or the connection to it was lost.")
    if (error := future.exception()) is None:
        return future.result()
    # A new error, because a traceback would keep the future alive.
    kind = "" if isinstance(error, NblibError) else f"{type(error).__name__}: "
    return NblibError(f"{kind}{error}")


def _check_runs(check: Callable[[Params], object], runs: Sequence[Run]) -> None:
    """Check every run in one process, which imports torch and downloads each model once."""
    problems: dict[str, list[str]] = {}
    with step("Checking models and data"):
        for run in runs:
            try:
                check(run.params)
            except NblibError as error:
                problems.setdefault(str(error), []).append(run.label)
    if problems:
        raise NblibError(explain_problems(problems, len(runs)))


def _check_directories(directory: OutputDirectory, runs: Sequence[Run]) -> None:
    if directory.records.keys() - {OWNER}:
        raise NblibError(f"{directory.path} holds a build, not a sweep. Choose another --out.")
    directory.check([MAIN_FILE, *directory.list_files(OWNER)])
    for run in runs:
        open_build_directory(_run_directory(directory.path, run), directory.policy)


def _run_directory(out: Path, run: Run) -> Path:
    return out / "runs" / run.name


@contextmanager
def _token(out: Path) -> Iterator[Path]:
    """The file whose removal stops this sweep's runs. It takes the place of a killed sweep's."""
    for earlier in out.glob(f"{_TOKEN_PREFIX}*"):
        earlier.unlink()
    token = out / f"{_TOKEN_PREFIX}{uuid.uuid4().hex}"
    token.touch()
    try:
        yield token
    finally:
        token.unlink(missing_ok=True)


def _report(
    runs: Sequence[Run], finished: Mapping[str, Mapping[str, bytes]], directory: OutputDirectory
) -> None:
    results = [(run.swept, finished[run.label]) for run in runs if run.label in finished]
    if names := gather(results, directory):
        tell(f"`{names[0]}`, from {len(results)} of {len(runs)} runs: {directory.path / MAIN_FILE}")
        tell(f"Every table ({len(names)}) is gathered in {directory.path / 'results'}")
    else:
        tell("No run has given a table.")
