"""The check that follows each exercise in a notebook."""

from typing import Any

from nblib.errors import NblibError
from nblib.show.text import Html


def check(name: str, namespace: dict[str, Any]) -> Html:
    """Try the notebook's function ``name``, and say how it did.

    A right answer stays in use for the rest of the notebook. After any other, the name is bound to
    the book's solution so that later cells still run, and the feedback says so. That loan is never
    marked: checking again tries the student's last attempt.

    Args:
        name: The exercise's function.
        namespace: The notebook's ``globals()``.

    Raises:
        NblibError: If there is no such exercise, or the book's own solution is wrong.
    """
    # These load torch, which a workshop's first cell must not do before it has chosen the caches.
    from nblib.exercises import feedback, solutions
    from nblib.exercises.catalogue import EXERCISES

    if name not in EXERCISES:
        raise NblibError(
            f"There is no exercise {name!r}. Leave the check's cell as it was, and use the version "
            "of nblib that made this notebook."
        )
    exercise, attempt = EXERCISES[name], namespace.get(name)
    # An earlier check left a stand-in. It must go, or an attempt that calls itself would reach it.
    attempt = namespace[name] = getattr(attempt, "attempt", attempt)
    miss = exercise.mark(attempt) if callable(attempt) else None
    if callable(attempt) and solutions.is_from_solution_cell(attempt):
        if miss:
            raise NblibError(f"The book's solution for {name} fails on {miss.case.about}.")
        return feedback.book_passes(exercise)
    passed = callable(attempt) and not miss
    in_use: Any = exercise.adapted(
        attempt if attempt and passed else solutions.define_solution(name, namespace)
    )
    in_use.attempt, namespace[name] = attempt, in_use
    return feedback.passes(exercise) if passed else feedback.fails(exercise, miss)
