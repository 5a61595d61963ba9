"""Fixed splits and nested samples.

Order comes from hashes, not from a random number generator, so it is the same in every version of
Python and NumPy, and one language's sample does not depend on the others.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from nblib.cache import digest
from nblib.errors import NblibError
from nblib.measure.languages import language_code

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
SPLITS = ("selection", "test")


def halve(groups: Sequence[Hashable]) -> list[str]:
    """The split of each row, given the group that it belongs to.

    A group stays on one side, and the test side gets at least half of the rows.
    """
    sizes = Counter(groups)
    room, selected = len(groups) // 2, set()
    for group in sorted(sizes, key=digest):
        if sizes[group] <= room:
            room -= sizes[group]
            selected.add(group)
    return ["selection" if group in selected else "test" for group in groups]


def sample(
    rows: Iterable[Row], n: int | None, seed: int, *, by: str | None = None, balanced: bool = False
) -> list[Row]:
    """The first ``n`` rows of a seeded order, so that a smaller sample begins a larger one.

    Args:
        rows: One language's rows, each with an ``id``. Row-aligned translations share their ids,
            and so are sampled together.
        n: How many rows to keep at most, or None for all.
        seed: Chooses the order.
        by: A field whose values take turns.
        balanced: Stop when one of those values runs out.
    """
    if n is not None and n < 0:
        raise NblibError(f"The number of rows must be 0 or more, not {n}.")
    strata = defaultdict(list)
    for row in sorted(rows, key=lambda row: digest([int(seed), row["id"]])):
        strata[row[by] if by else ""].append(row)
    turns = (min if balanced else max)(map(len, strata.values()), default=0)
    queues = [strata[value] for value in sorted(strata)]
    return [queue[turn] for turn in range(turns) for queue in queues if turn < len(queue)][:n]


def language_codes(languages: str | Iterable[str]) -> list[str]:
    """The codes of one language or of several, in order and without repeats."""
    names = [languages] if isinstance(languages, str) else languages
    return list(dict.fromkeys(map(language_code, names)))


def check_choice(what: str, value: str, choices: Iterable[str]) -> None:
    """Refuse a value that is not among the choices."""
    if value not in choices:
        raise NblibError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")


def to_frame(rows: Sequence[Row], columns: Sequence[str]) -> pd.DataFrame:
    """A table of the rows, with these columns even if it is empty."""
    import pandas as pd  # scoring a log imports this package, and should not wait for pandas

    return pd.DataFrame(rows, columns=list(columns))
