"""Make a workshop: a folder of notebooks with exercises, and all that they need to run offline.

Each chapter runs once against the teacher's own caches, and what it used is copied into the folder.
Then the students' notebook is rehearsed there, offline and untouched, and its cells are timed.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from nbformat import NotebookNode

import nblib
from nblib.builder import workshop_notebooks as notebooks
from nblib.builder.chapters import Chapter, content_digest, find_chapters, with_parameters
from nblib.builder.console import step, tell
from nblib.builder.kernels import Kernel, Outcome, describe_cell
from nblib.builder.workshop_folder import WorkshopFolder, check_folder, opened
from nblib.builder.workshop_packing import Files, for_laptops, own_files, used_files
from nblib.builder.workshop_prose import Resolver
from nblib.builder.workshop_recording import read_uses, recording_statement
from nblib.cache import digest, digest_bytes
from nblib.errors import NblibError
from nblib.exercises.offline import FILES
from nblib.params import Params
from nblib.utils.output_policy import OutputPolicy

SOLUTIONS = "teacher"
_SLOW_SECONDS = 30


def make_workshop(
    root: Path,
    params: Params,
    out: Path,
    only: Sequence[str] = (),
    check: Callable[[Params], object] = lambda _: None,
    *,
    rehearse: bool = True,
    policy: OutputPolicy = OutputPolicy(),
) -> None:
    """Write a workshop into ``out``, or finish one that was begun there.

    Args:
        root: The folder of the book's sources, which are only read.
        params: The workshop's parameters.
        out: A new or empty folder, or a workshop that has the same parameters.
        only: The chapters to put in, if not all that have exercises.
        check: Called with the parameters before the first chapter, to refuse a hopeless run.
        rehearse: Run each students' notebook in the folder, as a test.
        policy: Which existing notebooks in ``out`` may be replaced.

    Raises:
        NblibError: At the end, if a chapter failed. The others are in the folder.
    """
    params, chosen = for_laptops(params), _chosen(root, only)
    check_folder(out)
    with step("Checking models and data"):
        check(params)
        own = own_files(params)
        recipe = own.values | own.digests()
    problems, library = [], _library_digest()
    with opened(out, recipe, policy) as folder:
        folder.add(own.files)
        resolver = Resolver(root, {*folder.chapters, *(chapter.name for chapter in chosen)})
        for place, chapter in enumerate(chosen, start=1):
            title = f"[{place}/{len(chosen)}] {chapter.name}"
            version = digest([library, content_digest(chapter.notebook())])
            if _is_finished(folder, chapter, version, rehearse):
                tell(f"{title} is there already")
                continue
            try:
                executed, used = _execute(chapter, params, title)
                teachers = notebooks.for_teacher(chapter, executed, own.values, resolver)
                students = notebooks.for_students(teachers)
                folder.add(used)
                slowest = _rehearse(students, folder, title) if rehearse else None
            except NblibError as error:
                problems.append(f"{chapter.name} {error}")
                continue
            pair = {
                f"{chapter.name}.ipynb": students,
                f"{SOLUTIONS}/{chapter.name}.ipynb": teachers,
            }
            for name, notebook in pair.items():
                folder.write(name, nbformat.writes(notebook))
            folder.finish(chapter.name, version=version, files=[*pair, *used], slowest=slowest)
        present = [chapter for chapter in find_chapters(root) if chapter.name in folder.chapters]
        folder.write("README.md", notebooks.readme(present))
        _print_own_files(folder)
        if problems:
            again = "Finished chapters are kept. Mend this, and run the same command again."
            raise NblibError("\n\n".join([*problems, again]))
        _report(folder)


def _chosen(root: Path, only: Sequence[str]) -> list[Chapter]:
    named = find_chapters(root, only)
    chosen = list(filter(notebooks.has_exercises, named))
    if only and (others := [chapter.name for chapter in named if chapter not in chosen]):
        raise NblibError(f"There are no exercises in {', '.join(others)}. Name a numbered chapter.")
    return chosen


def _library_digest() -> str:
    """Other code may give its results other cache keys, so a chapter must then be packed again."""
    sources = sorted(Path(nblib.__file__).parent.rglob("*.py"))
    return digest([digest_bytes(path.read_bytes()) for path in sources])


def _is_finished(folder: WorkshopFolder, chapter: Chapter, version: str, rehearsed: bool) -> bool:
    facts = folder.chapters.get(chapter.name, {})
    return (
        facts.get("version") == version
        and not (rehearsed and facts["slowest"] is None)
        and not any(map(folder.needs_writing, facts["files"]))
    )


def _execute(chapter: Chapter, params: Params, title: str) -> tuple[NotebookNode, Files]:
    """The chapter as it ran with the teacher's caches, and the files that it used."""
    notebook = with_parameters(chapter.notebook(), params.model_dump(mode="json"))
    with TemporaryDirectory(prefix="nblib-workshop-") as scratch:
        log = Path(scratch) / "uses"
        outcome = _run(notebook, title, "failed", first=[recording_statement(log)])
        return outcome.notebook, used_files(read_uses(log))


def _rehearse(students: NotebookNode, folder: WorkshopFolder, title: str) -> tuple[float, str]:
    """The seconds that the slowest cell takes in the folder, and which cell that is."""
    indented = " " * title.index(" ") + " rehearsal"
    seconds = _run(students, indented, "failed its rehearsal", opened_in=folder.path).seconds
    slowest = max(range(len(seconds)), key=seconds.__getitem__)
    return round(seconds[slowest], 1), describe_cell(students, slowest)


def _run(notebook: NotebookNode, title: str, failed: str, **options: Any) -> Outcome:
    with (
        TemporaryDirectory(prefix="nblib-run-") as scratch,
        closing(Kernel(notebook, Path(scratch), **options)) as kernel,
        step(title, kernel.status_file),
    ):
        outcome = kernel.run()
    if outcome.failure:
        raise NblibError(f"{failed} in {outcome.failure}")
    return outcome


def _print_own_files(workshop: WorkshopFolder) -> None:
    """Print the teacher's files that the students will get."""
    paths = sorted(path for path in (workshop.path / FILES).rglob("*") if path.is_file())
    if paths:
        tell("The workshop has copies of these files of yours. Check that you may share them:")
    for path in paths:
        tell(f"  {path.relative_to(workshop.path).as_posix()}")


def _report(folder: WorkshopFolder) -> None:
    times = {name: facts["slowest"] for name, facts in folder.chapters.items() if facts["slowest"]}
    for name, (seconds, cell) in times.items():
        if seconds > _SLOW_SECONDS:
            tell(f"Note: {name} took {seconds:.0f} seconds in {cell}")
    if times:
        name = max(times, key=lambda name: times[name][0])
        tell(f"In the rehearsal, the slowest cell took {times[name][0]:.0f} seconds, in {name}.")
    size = sum(path.stat().st_size for path in folder.path.rglob("*") if path.is_file())
    tell(
        f"The workshop is in {folder.path} ({size / 1e6:,.0f} MB). Hand out all of it but "
        f"{SOLUTIONS}/, which has the solutions."
    )
