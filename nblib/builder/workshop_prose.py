"""Prose for a notebook that stands alone. Only a whole book resolves references and citations."""

import re
from collections.abc import Collection
from pathlib import Path

from nbformat import NotebookNode
from pybtex.database import parse_file

_HEADED_LABEL = re.compile(r"(?m)^(?:# )?\(([\w-]+)\)=\n(?:# )?#+ (.+)")
_LABEL = re.compile(r"(?m)^\([\w-]+\)=\n")
_EQUATION = re.compile(r"(?ms)^\$\$\n(.+?)\n\$\$(?: \(([\w-]+)\))?$")
_ROLE = re.compile(r"\{(ref|eq|term|cite:p|cite:t)\}`(?:([^`<]+?)\s+<([^`]+)>|([^`]+))`")
_MANUAL_LINK = re.compile(r"\[([^\]]+)\]\(\.\./(docs/[\w-]+\.md)[^)]*\)")


class Resolver:
    """Rewrites a book's cross-references as plain Markdown.

    Args:
        root: The folder of the book's sources.
        present: The chapters that have a notebook beside this one, to link to.
    """

    def __init__(self, root: Path, present: Collection[str]) -> None:
        pages = [*root.glob("book/*.py"), *root.glob("book/*.md")]
        self._targets = {
            label: (title, page.stem)
            for page in pages
            for label, title in _HEADED_LABEL.findall(page.read_text(encoding="utf-8"))
        }
        self._present = present
        self._works = parse_file(root / "book" / "references.bib", encoding="utf-8").entries

    def resolve(self, notebook: NotebookNode, number: str) -> None:
        """Rewrite a notebook's prose in place. Its equations become (``number``.1) and so on."""
        cells = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
        labels = [label for cell in cells for _, label in _EQUATION.findall(cell.source) if label]
        equations = {label: f"{number}.{place}" for place, label in enumerate(labels, start=1)}

        def plain(role: re.Match[str]) -> str:
            kind, text, target = role[1], role[2], role[3] or role[4]
            if kind == "ref":
                return self._reference(target, text)
            if kind == "eq":
                return f"({equations[target]})"
            if kind == "term":
                return text or target
            works = [self._work(key.strip()) for key in target.split(",")]
            if kind == "cite:t":
                return ", ".join(f"{authors} ({year})" for authors, year in works)
            return f"({'; '.join(f'{authors}, {year}' for authors, year in works)})"

        def numbered(equation: re.Match[str]) -> str:
            """As on the book's pages. JupyterLab's own 1, 2, 3 would pass for the paper's."""
            tag = f"\n\\tag{{{equations[equation[2]]}}}" if equation[2] else ""
            return f"```{{math}}\n:enumerated: false\n{equation[1]}{tag}\n```"

        for cell in cells:
            source = _ROLE.sub(plain, _LABEL.sub("", cell.source))
            cell.source = _MANUAL_LINK.sub(r"\1 (`\2`)", _EQUATION.sub(numbered, source))

    def _reference(self, label: str, text: str | None) -> str:
        title, page = self._targets[label]
        if page in self._present:
            return f"[{text or title}]({page}.ipynb)"
        number = page.partition("_")[0]
        return text or f"*{title}*" + (f" (chapter {int(number)})" if number.isdigit() else "")

    def _work(self, key: str) -> tuple[str, str]:
        work = self._works[key]
        names = [" ".join(p.prelast_names + p.last_names) for p in work.persons["author"]]
        authors = " and ".join(names) if len(names) < 3 else f"{names[0]} et al."
        return re.sub("[{}]", "", authors), work.fields.get("year", "n.d.")
