"""The exercises as the chapters have them."""

import ast
from functools import cache
from typing import NamedTuple

from nblib.builder.chapters import find_chapters
from nblib.resources import resource

PARTS = ("exercise", "stub", "hint", "solution", "check")
MAIN_CHAPTERS = [chapter for chapter in find_chapters(resource()) if chapter.name[0].isdigit()]


class Written(NamedTuple):
    exercise: str
    stub: str
    hint: str
    solution: str
    check: str
    set_up: str

    @property
    def name(self):
        return ast.parse(self.stub).body[0].name

    def namespace(self):
        """What the chapter's set-up cell imports, as far as the solution names it."""
        used = {n.id for n in ast.walk(ast.parse(self.solution)) if isinstance(n, ast.Name)}
        namespace = {}
        for statement in ast.parse(self.set_up).body:
            names = {alias.asname or alias.name for alias in getattr(statement, "names", [])}
            if names & {*used, "check"}:
                exec(ast.unparse(statement), namespace)
        return namespace


def tags(cell):
    return cell.metadata.get("tags", [])


@cache
def exercises_of(chapter):
    cells = chapter.notebook().cells
    set_up = [cell for cell in cells if cell.cell_type == "code"][1].source
    starts = [index for index, cell in enumerate(cells) if "exercise" in tags(cell)]
    return [Written(*(cell.source for cell in cells[at : at + 5]), set_up) for at in starts]


WRITTEN = {one.name: one for chapter in MAIN_CHAPTERS for one in exercises_of(chapter)}


def telling_lines(solution):
    """The lines of a solution that would give something away."""
    return [line.strip() for line in solution.splitlines()[2:] if len(line.strip()) > 20]
