"""Render notebooks and the manual as a site with Jupyter Book, from a copy of the sources."""

import copy
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbformat import NotebookNode
from rich.text import Text

from nblib.builder.prose import with_glue
from nblib.errors import NblibError
from nblib.utils.output_directory import OutputDirectory

_JUPYTER_BOOK = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]


def with_notice(notebook: NotebookNode, notice: str) -> NotebookNode:
    """A copy with a warning, in Markdown, under its title."""
    notebook = copy.deepcopy(notebook)
    first = notebook.cells[0]
    box = f"\n\n:::{{warning}}\n{notice}\n:::\n"
    first.source = re.sub(r"(?m)^# .*", lambda title: title[0] + box, first.source, count=1)
    return notebook


def render(root: Path, pages: Mapping[str, NotebookNode], directory: OutputDirectory) -> list[str]:
    """Render the book into the directory's ``html``.

    Args:
        root: The directory of the book's sources.
        pages: The notebook to show for each chapter, by name.
        directory: Where the site goes.

    Returns:
        Sphinx's warnings. The site is written in spite of them, so that they can be looked into.
    """
    with TemporaryDirectory(prefix="nblib-site-") as scratch:
        staged = Path(scratch).resolve()
        _stage(root, pages, staged)
        done = subprocess.run(
            [*_JUPYTER_BOOK, "build", "--quiet", str(staged)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, "PYTHONUTF8": "1"},
        )
        messages = Text.from_ansi(done.stderr).plain.replace(f"{staged}{os.sep}", "").strip()
        if done.returncode:
            raise NblibError(f"Jupyter Book could not render the site:\n{messages}")
        built = staged / "_build"
        files = [path for path in (built / "html").rglob("*") if path.is_file()]
        directory.replace("site", {path.relative_to(built).as_posix(): path for path in files})
    return [messages] if messages else []


def _stage(root: Path, pages: Mapping[str, NotebookNode], staged: Path) -> None:
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(root / name, staged / name)
    unwanted = shutil.ignore_patterns("*.py", "*.ipynb", ".*", "__pycache__")
    for name in ("book", "docs", "params"):
        shutil.copytree(root / name, staged / name, ignore=unwanted, copy_function=shutil.copyfile)
    for name, notebook in pages.items():
        nbformat.write(with_glue(notebook), staged / "book" / f"{name}.ipynb")
