"""The jobs: build the book or just its tables, render the committed notebooks, or refresh them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from nbformat import NotebookNode

from nblib.builder.chapters import (
    DEFAULTS,
    Chapter,
    content_digest,
    find_chapters,
    with_parameters,
)
from nblib.builder.console import step, tell
from nblib.builder.kernels import Kernel, Outcome, describe_cell
from nblib.builder.output import MANIFEST, lock_build_directory
from nblib.builder.prose import with_gaps
from nblib.builder.repository import is_committed
from nblib.builder.site import render, with_notice
from nblib.errors import NblibError
from nblib.params import Params
from nblib.utils.output_directory import OutputDirectory
from nblib.utils.output_file import OutputFile
from nblib.utils.output_policy import OutputPolicy

_NOT_RUN = "This chapter has not been executed here, so its results are missing."


def build(
    root: Path,
    params: Params,
    out: Path,
    only: Sequence[str] = (),
    check: Callable[[], object] = lambda: None,
    inputs: Callable[[], str | None] = lambda: None,
    policy: OutputPolicy = OutputPolicy(),
) -> None:
    """Execute chapters, and render the whole book into ``out/html``.

    Chapters are independent, so one that fails does not stop the others.

    Args:
        root: The directory of the book's sources, which are only read.
        params: The run's parameters.
        out: The directory for the site, the executed notebooks and the tables of results.
        only: The chapters to execute, if not all.
        check: Called before the first chapter, to refuse a run that cannot succeed.
        inputs: Names all else that shapes a page. A chapter that has run in ``out`` with the same
            source, parameters and inputs is left as it is. None executes every chapter.
        policy: Which existing files in ``out`` may be replaced.

    Raises:
        NblibError: At the end, if a chapter failed or anything gave a warning.
    """
    values = params.model_dump(mode="json")
    chosen = find_chapters(root, only)
    with lock_build_directory(out, policy) as directory:
        _check_outputs(chosen, directory)
        with step("Checking models and data"):
            check()
            state = inputs()
        # A chapter that someone has edited may read what `inputs` knows nothing of.
        done = [c for c in chosen if state and _is_finished(c, values, directory, inputs=state)]
        done = [chapter for chapter in done if chapter.published()]
        if done:
            tell(f"{len(done)} of {len(chosen)} chapters are up to date (--rerun executes them).")
        due = [chapter for chapter in chosen if chapter not in done]
        failed, problems = _execute(due, values, directory, inputs=state)
        pages = _pages(root, values, directory, failed)
        if failed:
            again = " ".join(f"--only {chapter.name}" for chapter in failed)
            problems.append(f"Finished work is kept. To run just what failed, add: {again}")
        _publish(root, pages, directory, problems)


def build_tables(
    root: Path,
    params: Params,
    out: Path,
    only: Sequence[str] = (),
    *,
    site: bool = False,
    resume: bool = False,
    policy: OutputPolicy = OutputPolicy(),
) -> dict[str, bytes]:
    """Build for a sweep, and return the CSV of each table that the chosen chapters keep, by name.

    This waits for the directory's lock: a worker that Dask considers lost may still hold it.

    Args:
        root: As for `build`.
        params: As for `build`.
        out: As for `build`.
        only: As for `build`.
        site: Render the book too.
        resume: Leave alone each chapter that has already run here, faultlessly and as it would now.
        policy: As for `build`.

    Raises:
        NblibError: At the end, if a chapter failed or anything gave a warning.
    """
    values = params.model_dump(mode="json")
    chosen = find_chapters(root, only)
    with lock_build_directory(out, policy, wait=True) as directory:
        _check_outputs(chosen, directory)
        due = [c for c in chosen if not (resume and _is_finished(c, values, directory))]
        if due and directory.list_files("site"):
            directory.replace("site", {})  # its pages would show an earlier run
        failed, problems = _execute(due, values, directory)
        if site:
            _publish(root, _pages(root, values, directory, failed), directory, problems)
        elif problems:
            raise _errors(problems)
        return {
            Path(name).stem: (out / name).read_bytes()
            for chapter in chosen
            for name in directory.list_files(chapter.name)
            if name.startswith("results/")
        }


def read(root: Path, out: Path, policy: OutputPolicy = OutputPolicy()) -> None:
    """Render the committed notebooks into ``out/html``, executing nothing."""
    with lock_build_directory(out, policy) as directory:
        _check_outputs([], directory)
        pages = {c.name: c.published() or _blank(c, _NOT_RUN) for c in find_chapters(root)}
        _publish(root, pages, directory, [])


def refresh(
    root: Path,
    out: Path,
    only: Sequence[str] = (),
    check: Callable[[], object] = lambda: None,
    policy: OutputPolicy = OutputPolicy(),
) -> None:
    """Build with the default parameters, and if that is faultless, update the paired notebooks."""
    outputs = {c: _make_paired_output(c, policy) for c in find_chapters(root, only)}
    for output in outputs.values():
        output.check()
    build(root, Params.checked(DEFAULTS), out, only, check, policy=policy)
    for chapter, output in outputs.items():
        executed = out / _notebook_name(chapter)
        if content_digest(nbformat.read(executed, 4)) != content_digest(chapter.notebook()):
            raise NblibError(
                f"{chapter.source} changed during the build, or its parameters cell does not hold "
                "the defaults. Mend it, and refresh again."
            )
        output.write(executed.read_bytes())
        tell(f"Updated book/{chapter.paired.name}")


def _make_paired_output(chapter: Chapter, policy: OutputPolicy) -> OutputFile:
    """A chapter's paired notebook. It may be replaced if its cells are in the source or in git."""
    return OutputFile(
        chapter.paired,
        policy,
        is_recoverable=lambda p: bool(chapter.published()) or is_committed(p),
    )


def _check_outputs(chapters: Sequence[Chapter], directory: OutputDirectory) -> None:
    """Refuse a build that could not replace the site or the files of ``chapters``."""
    groups = ["site", *(group for c in chapters for group in (c.name, _failed_owner(c)))]
    recorded = [name for group in groups for name in directory.list_files(group)]
    directory.check(dict.fromkeys([*map(_notebook_name, chapters), *recorded]))


def _execute(
    chapters: list[Chapter], values: Mapping[str, Any], directory: OutputDirectory, **facts: Any
) -> tuple[list[Chapter], list[str]]:
    """Run chapters, saving each with ``facts``. Returns those that failed, and every problem."""
    sources = [chapter.notebook() for chapter in chapters]
    digests = [content_digest(source) for source in sources]
    notebooks = [with_parameters(source, values) for source in sources]

    failed, problems = [], []
    keepers: dict[str, str] = {}
    with TemporaryDirectory(prefix="nblib-run-") as scratch, ExitStack() as cleanup:
        for index, kernel in enumerate(_one_ahead(notebooks, Path(scratch), cleanup)):
            chapter = chapters[index]
            with step(f"[{index + 1}/{len(chapters)}] {chapter.name}", kernel.status_file):
                outcome = kernel.run()
            saved = Path(scratch) / "saved.ipynb"
            nbformat.write(outcome.notebook, saved)
            failure_name = f"notebooks/{chapter.name}.failed.ipynb"
            directory.replace(
                _failed_owner(chapter), {failure_name: saved} if outcome.failure else {}
            )
            if outcome.failure:
                tell(f"{chapter.name} failed: {outcome.failure.splitlines()[-1]}")
                failed.append(chapter)
                problems.append(
                    f"{chapter.name} failed in {outcome.failure}\n"
                    f"The traceback is in {directory.path / failure_name}"
                )
                continue
            tables = {f"results/{path.name}": path for path in kernel.results.iterdir()}
            faults = list(_warnings(chapter, outcome))
            for name in tables:
                if keepers.setdefault(name, chapter.name) != chapter.name:
                    faults.append(f"{keepers[name]} and {chapter.name} both keep {name}.")
            files = {_notebook_name(chapter): saved, **tables}
            made = {"parameters": values, "content": digests[index], "faultless": not faults}
            directory.replace(chapter.name, files, **made, **facts)
            problems += faults
    return failed, problems


def _is_finished(
    chapter: Chapter, values: Mapping[str, Any], directory: OutputDirectory, **facts: Any
) -> bool:
    """Whether the chapter's last run here was faultless, with this source and these values."""
    wanted = {
        "parameters": values,
        "content": content_digest(chapter.notebook()),
        "faultless": True,
        **facts,
    }
    return (
        wanted.items() <= directory.records.get(chapter.name, {}).items()
        and not directory.list_files(_failed_owner(chapter))
        and all(map(directory.is_unchanged, directory.list_files(chapter.name)))
    )


def _one_ahead(
    notebooks: list[NotebookNode], scratch: Path, cleanup: ExitStack
) -> Iterator[Kernel]:
    """Yield a kernel for each notebook, with the next one already starting."""
    kernels: list[Kernel] = []
    for index in range(len(notebooks)):
        for notebook in notebooks[len(kernels) : index + 2]:
            kernels.append(Kernel(notebook, scratch / str(len(kernels))))
            cleanup.callback(kernels[-1].close)
        yield kernels[index]
        kernels[index].close()


def _warnings(chapter: Chapter, outcome: Outcome) -> Iterator[str]:
    for index, cell in enumerate(outcome.notebook.cells):
        if text := "".join(o.text for o in cell.get("outputs", []) if o.get("name") == "stderr"):
            where = describe_cell(outcome.notebook, index)
            yield f"{chapter.name} warned in {where}\n{text.strip()}"


def _pages(
    root: Path, values: Mapping[str, Any], directory: OutputDirectory, failed: list[Chapter]
) -> dict[str, NotebookNode]:
    return {
        chapter.name: _blank(chapter, "This chapter failed, so its results are missing.")
        if chapter in failed
        else _page(chapter, values, directory)
        for chapter in find_chapters(root)
    }


def _page(chapter: Chapter, values: Mapping[str, Any], directory: OutputDirectory) -> NotebookNode:
    """The best notebook there is for a chapter. It says so if other parameters made it."""
    record, path = directory.records.get(chapter.name), directory.path / _notebook_name(chapter)
    if record and record["parameters"] != values:
        tell(
            f"Note: {chapter.name} last ran under other parameters: see {directory.path / MANIFEST}"
        )
    if record and record["content"] == content_digest(chapter.notebook()) and path.is_file():
        notebook, used, origin = nbformat.read(path, 4), record["parameters"], "an earlier build"
    elif notebook := chapter.published():
        used, origin = DEFAULTS, "the published run"
    else:
        return _blank(chapter, _NOT_RUN)
    changes = [f"{name} = {used.get(name)!r}" for name in values if used.get(name) != values[name]]
    if not changes:
        return notebook
    listed = ", ".join(f"`{change.replace('`', '')}`" for change in changes)
    return with_notice(
        notebook, f"This page comes from {origin}, under other parameters than this one: {listed}."
    )


def _blank(chapter: Chapter, notice: str) -> NotebookNode:
    return with_notice(with_gaps(chapter.notebook()), notice)


def _publish(
    root: Path, pages: Mapping[str, NotebookNode], directory: OutputDirectory, problems: list[str]
) -> None:
    with step("Rendering"):
        warnings = render(root, pages, directory)
    tell(f"The book is at {directory.path / 'html' / 'index.html'}")
    if warnings or problems:
        raise _errors([*warnings, *problems])


def _errors(problems: list[str]) -> NblibError:
    return NblibError("\n\n".join(["The build has errors (warnings count).", *problems]))


def _failed_owner(chapter: Chapter) -> str:
    return f"{chapter.name} (failed)"


def _notebook_name(chapter: Chapter) -> str:
    return f"notebooks/{chapter.name}.ipynb"
