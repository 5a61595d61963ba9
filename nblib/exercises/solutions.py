"""The book's solutions. They are written once, in the chapters, which ship with the package."""

import inspect
import re
from typing import Any

from nblib.errors import NblibError
from nblib.exercises.exercise import Function
from nblib.resources import resource

# A solution cell's first line, which is all that JupyterLab shows of it while it is folded.
HEADING = "# Solution from the book"


def solution_source(name: str) -> str:
    """The cell that solves an exercise."""
    for path in sorted(resource("book").glob("*.py")):
        for cell in re.split(r"(?m)^# %%.*\n", path.read_text(encoding="utf-8")):
            if cell.startswith(f"{HEADING}\ndef {name}("):
                return cell.strip()
    raise NblibError(f"No chapter has a solution for {name}.")


def define_solution(name: str, namespace: dict[str, Any]) -> Function:
    """Run the solution's cell in a notebook's namespace, whose imports it uses."""
    exec(compile(solution_source(name), f"<the book's {name}>", "exec"), namespace)
    return namespace[name]


def is_from_solution_cell(function: Function) -> bool:
    """Whether a solution cell defined it. Equal code from a student does not count."""
    return HEADING in (inspect.getcomments(function) or "")
