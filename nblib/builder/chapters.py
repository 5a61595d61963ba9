"""The chapters: where they are, in what order they run, and their notebooks before and after."""

import ast
import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import yaml
from nbformat import NotebookNode

from nblib.cache import digest
from nblib.errors import NblibError
from nblib.params import Params

DEFAULTS = Params.checked({}).model_dump(mode="json")
_METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
_FOLDED_TAGS = {"hide-cell", "hide-input", "remove-cell", "remove-input"}
_FOLD_LABELS = ("code_prompt_show", "code_prompt_hide")


@dataclass(frozen=True)
class Chapter:
    """A chapter, whose source is a script in jupytext's percent format."""

    source: Path

    @property
    def name(self) -> str:
        return self.source.stem

    @property
    def paired(self) -> Path:
        """The executed notebook that is committed beside the source."""
        return self.source.with_suffix(".ipynb")

    def notebook(self) -> NotebookNode:
        """The source as a notebook that has not been executed."""
        return tidied(jupytext.read(self.source, fmt="py:percent"))

    def published(self) -> NotebookNode | None:
        """The paired notebook, unless it is missing or the source has changed since."""
        if not self.paired.is_file():
            return None
        paired = nbformat.read(self.paired, as_version=4)
        return paired if content_digest(paired) == content_digest(self.notebook()) else None


def find_chapters(root: Path, only: Sequence[str] = ()) -> list[Chapter]:
    """The chapters that ``root/_toc.yml`` lists, in the order in which they execute.

    The front page comes last, because it quotes what the others find.

    Args:
        root: The folder that holds ``_toc.yml`` and ``book/``.
        only: If given, just these: each a name (``07_editing``), its prefix (``07``, ``7``) or the
            rest of it (``editing``), or the path of its file.
    """
    contents = yaml.safe_load((root / "_toc.yml").read_bytes())
    entries = [entry for part in contents["parts"] for entry in part["chapters"]]
    pages = [*(entry["file"] for entry in entries if "file" in entry), contents["root"]]
    chapters = [Chapter(path) for page in pages if (path := root / f"{page}.py").is_file()]
    wanted = {_named(chapters, name) for name in only}
    return [chapter for chapter in chapters if chapter in wanted or not only]


def _named(chapters: list[Chapter], wanted: str) -> Chapter:
    stem = Path(wanted).stem.lower()
    for chapter in chapters:
        prefix, _, rest = chapter.name.partition("_")
        if stem and stem in (chapter.name, prefix, prefix.lstrip("0"), rest):
            return chapter
    names = ", ".join(chapter.name for chapter in chapters)
    raise NblibError(f"There is no chapter {wanted!r} in _toc.yml. Choose from {names}.")


def content_digest(notebook: NotebookNode) -> str:
    """A name for what an author wrote: the cells' kinds, text and tags."""
    return digest([(c.cell_type, c.source, c.metadata.get("tags", [])) for c in notebook.cells])


def tidied(notebook: NotebookNode) -> NotebookNode:
    """A copy with no record of when or where it ran, so equal results give equal files."""
    notebook = copy.deepcopy(notebook)
    notebook.metadata = nbformat.from_dict(_METADATA)
    for index, cell in enumerate(notebook.cells):
        tags = cell.metadata.get("tags", [])
        cell.id = f"cell-{index}"
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
        if _FOLDED_TAGS.intersection(tags):  # what the page folds, JupyterLab folds too
            cell.metadata["jupyter"] = {"source_hidden": True}
        if "solution" in tags:
            cell.metadata["mystnb"] = dict.fromkeys(_FOLD_LABELS, "Solution")
    return notebook


def parameters_cell(notebook: NotebookNode) -> NotebookNode:
    """The first code cell, which holds the chapter's parameters."""
    cell = next((cell for cell in notebook.cells if cell.cell_type == "code"), None)
    if cell is None or "parameters" not in cell.metadata.get("tags", []):
        raise NblibError('The first code cell of a chapter must be tagged "parameters".')
    return cell


def with_parameters(source: NotebookNode, values: Mapping[str, Any]) -> NotebookNode:
    """A copy of a chapter's source notebook, with these values in its parameters cell."""
    notebook = copy.deepcopy(source)
    cell = parameters_cell(notebook)
    cell.source = with_values(cell.source, values, DEFAULTS)
    return notebook


def with_values(source: str, values: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    """Rewrite a parameters cell to hold ``values``, keeping its comments.

    The rewritten cell is the one that runs, so a page shows the values that were really used and
    its notebook repeats the run. Values that the cell does not list are added under it, unless
    they are the defaults.
    """
    # ast counts columns in UTF-8 bytes.
    lines, listed = source.encode().splitlines(keepends=True), set()
    for statement in reversed(ast.parse(source).body):
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in values:
                listed.add(name)
                if ast.literal_eval(value) != values[name]:
                    first, last = value.lineno - 1, (value.end_lineno or value.lineno) - 1
                    before = lines[first][: value.col_offset]
                    after = lines[last][value.end_col_offset :]
                    lines[first : last + 1] = [before + _literal(values[name]).encode() + after]
    others = [
        f"\n{name} = {_literal(value)}"
        for name, value in values.items()
        if name not in listed and value != defaults[name]
    ]
    return (
        b"".join(lines).decode()
        + ("\n\n# Also set for this run" if others else "")
        + "".join(others)
    )


def _literal(value: Any) -> str:
    """Python source for a value, in double quotes like the chapters wherever that is safe."""
    text = repr(value)
    return text if re.search(r'["\\]', text) else text.replace("'", '"')
