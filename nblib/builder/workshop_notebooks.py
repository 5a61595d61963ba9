"""A workshop's notebooks and its README, made from executed chapters."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from nblib.builder.chapters import Chapter, parameters_cell, with_parameters
from nblib.builder.workshop_prose import Resolver

_FIRST_CELL = """\
# Run this first. It takes models and results from this folder, and needs no network.
from nblib.exercises.offline import use_workshop_folder

use_workshop_folder()"""
# JupyterLab shows the first line of a folded cell, so that line says why it can stay folded.
_FOLD_LABELS = {
    "solution": "",
    "hide-cell": "# Set-up. The imports take a little while.\n",
    "remove-cell": "# Works out the numbers for the text.\n",
    "hide-input": "# Shows the result.\n",
    "remove-input": "# Shows the result.\n",
}
_README = """\
# Language confusion: a workshop

Why does a chat model answer a Spanish question in English, and can we stop it? In these notebooks
you look inside a real model, and write the tools as you go.

## Start

You need nblib with its `lab` extra, in the version that your teacher has. This folder has all the
rest, so you need no network. Copy it whole to your own disk, and run this in it:

```sh
jupyter lab
```

| Notebook | Subject | Minutes |
|---|---|---|
{rows}

Open a notebook, and run its cells from the top with Shift+Enter. Each notebook stands alone. Run
the folded cells too: you need not read them. When you have finished with a notebook, shut down its
kernel, since each holds a model in memory.

## The exercises

1. Write the function, in place of its `raise NotImplementedError`, and run the cell.
2. Run the check below it. It tries your function on made-up data, and says what went wrong.
3. If you are stuck, open the hint, or just go on. After a failed check, the notebook borrows the
   book's solution, and tells you so. Run your cell and the check again whenever you like.

## If something goes wrong

| You see | Do |
|---|---|
| `NameError` | A cell above has not run. Choose Run > Run All Above Selected Cell. |
| Raw `:::` and `{{eval}}` in the text | Install `jupyterlab-myst`, and start JupyterLab again. |
| A cell that takes minutes | A changed parameter or a leftover hook makes it compute afresh. \
Undo that, and restart the kernel. |
| "is not among the models at hand" | To download a model, restart the kernel and skip the first \
cell. |
"""


def has_exercises(chapter: Chapter) -> bool:
    """Whether the chapter belongs in a workshop."""
    return any("exercise" in _tags(cell) for cell in chapter.notebook().cells)


def minutes(chapter: Chapter) -> int:
    """The time that the chapter's objectives give."""
    return int(re.findall(r"\*\*Time:\*\* about (\d+) minutes", _opening(chapter))[0])


def for_teacher(
    chapter: Chapter, executed: NotebookNode, values: Mapping[str, Any], resolver: Resolver
) -> NotebookNode:
    """The whole chapter with its outputs, ready to run in a workshop's folder with ``values``."""
    notebook = copy.deepcopy(executed)
    parameters = parameters_cell(notebook)
    parameters.source = parameters_cell(with_parameters(chapter.notebook(), values)).source
    resolver.resolve(notebook, chapter.name.partition("_")[0].lstrip("0"))
    for cell in notebook.cells:
        labels = [label for tag, label in _FOLD_LABELS.items() if tag in _tags(cell)]
        cell.source = "".join(labels[:1]) + cell.source
    first = new_code_cell(_FIRST_CELL, id="workshop")
    notebook.cells.insert(notebook.cells.index(parameters), first)
    return notebook


def for_students(teachers: NotebookNode) -> NotebookNode:
    """The same with no solutions and no outputs. Its prose keeps its numbers until it is run."""
    notebook = copy.deepcopy(teachers)
    notebook.cells = [cell for cell in notebook.cells if "solution" not in _tags(cell)]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return notebook


def readme(chapters: Sequence[Chapter]) -> str:
    """What a student reads first."""
    rows = []
    for chapter in chapters:
        title = re.findall("(?m)^# (.+)", _opening(chapter))[0]
        rows.append(f"| [{chapter.name}]({chapter.name}.ipynb) | {title} | {minutes(chapter)} |")
    return _README.format(rows="\n".join(rows))


def _opening(chapter: Chapter) -> str:
    return chapter.notebook().cells[0].source


def _tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])
