"""Results in sentences, for two readers that share no mark-up for them.

A chapter writes ``{eval}`say.name```. JupyterLab (with jupyterlab-myst) evaluates that, and shows
the value stored with the cell until it does. Jupyter Book cannot evaluate, and pastes glue instead.
"""

import ast
import copy
import re
from collections.abc import Callable

from nbformat import NotebookNode, from_dict

from nblib.show import GLUE_TEXT

_QUOTE = re.compile(r"\{eval\}`say\.(\w+)`")
_GLUE = re.compile(r"\{glue:text\}`[^`]*`")


def with_stored_values(notebook: NotebookNode) -> NotebookNode:
    """A copy of an executed notebook whose prose reads whole in JupyterLab before it runs."""
    notebook = copy.deepcopy(notebook)
    said = _said(notebook)
    for cell in notebook.cells:
        names = _QUOTE.findall(cell.source) if cell.cell_type == "markdown" else []
        if stored := [_stored(name, said[name]) for name in names if name in said]:
            cell.metadata.user_expressions = stored
    return notebook


def with_glue(notebook: NotebookNode) -> NotebookNode:
    """A copy of an executed notebook, for Jupyter Book."""
    said = _said(notebook)

    def glued(quote: re.Match[str]) -> str:
        # A remark that does not apply to this run is said as "", and leaves nothing on the page.
        return "" if said.get(quote[1]) == "" else f"{{glue:text}}`{quote[1]}`"

    return _substituted(notebook, _QUOTE, glued)


def with_gaps(notebook: NotebookNode) -> NotebookNode:
    """A copy of an unexecuted notebook that renders, with gaps where its prose quotes results."""
    return _substituted(with_glue(notebook), _GLUE, "[…]")


def _said(notebook: NotebookNode) -> dict[str, str]:
    return {
        output.metadata.scrapbook.name: ast.literal_eval(output.data[GLUE_TEXT])
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if GLUE_TEXT in output.get("data", {})
    }


def _stored(name: str, text: str) -> NotebookNode:
    result = {"status": "ok", "data": {"text/plain": text}, "metadata": {}}
    return from_dict({"expression": f"say.{name}", "result": result})


def _substituted(
    notebook: NotebookNode, role: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str]
) -> NotebookNode:
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = role.sub(replacement, cell.source)
    return notebook
