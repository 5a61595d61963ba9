"""Means and differences between methods, from a table with a row for each method and item."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from nblib.measure.intervals import (
    Comparison,
    mean_interval,
    paired_difference,
    unpaired_difference,
)
from nblib.measure.metrics import ALL
from nblib.measure.verdicts import HOLDS, TOO_FEW, Verdict, gain


def means(
    table: pd.DataFrame, column: str, by: Sequence[str] = ("method", "language"), scale: float = 1
) -> pd.DataFrame:
    """Each group's `n`, and the mean of ``column`` with its interval, times ``scale``."""
    rows = [
        (*key, group[column].count(), *(scale * x for x in mean_interval(group[column])))
        for key, group in table.groupby(list(by), sort=False)
    ]
    return pd.DataFrame(rows, columns=[*by, "n", column, f"{column}_low", f"{column}_high"])


def contrasts(
    table: pd.DataFrame,
    column: str,
    methods: str | Sequence[str],
    baseline: str = "original",
    *,
    on: str | Sequence[str] | None = "prompt",
    within: str = "language",
    rule: Callable[[Comparison], Verdict] = gain,
    scale: float = 100,
    chance: float | None = None,
) -> pd.DataFrame:
    """Each method minus the baseline: in each language, and then over all of them.

    Args:
        table: Has `method`, ``column``, and the columns that ``on`` and ``within`` name.
        column: What to compare. Missing values are left out, and so are their partners.
        methods: The methods to compare with the baseline.
        baseline: The method to subtract.
        on: What identifies an item, or None for unpaired samples. An item that a method has more
            than once, as under several random edits, counts once, with its mean.
        within: The column of groups.
        rule: Gives the verdict, from a comparison in the units of ``column``.
        scale: Multiplies the figures. The default turns shares into points.
        chance: The chance level of an accuracy. A baseline that cannot be told from it has nothing
            to lose, so a verdict of no harm is withheld.

    Returns:
        A table of `method`, ``within``, `n`, the means `before` and `after`, `difference` with its
        interval, `p_value` and `verdict`; and `above_chance` if ``chance`` is given. A method's
        last row covers all its items: it is named `all`, unless there is just one group.
    """
    groups = list(table.groupby(within, sort=False))
    groups += [] if len(groups) == 1 else [(ALL, table)]
    rows = []
    for method in [methods] if isinstance(methods, str) else methods:
        for name, group in groups:
            before, after = _sides(group, column, (baseline, method), on)
            comparison = (paired_difference if on else unpaired_difference)(before, after)
            start, start_low, _ = mean_interval(before)
            row: dict[str, Any] = {
                "method": method,
                within: name,
                "n": comparison.n,
                "before": scale * start,
                "after": scale * mean_interval(after)[0],
                "difference": scale * comparison.difference,
                "difference_low": scale * comparison.low,
                "difference_high": scale * comparison.high,
                "p_value": comparison.p_value,
                "verdict": rule(comparison),
            }
            if chance is not None:
                row["above_chance"] = start_low > chance
                if row["verdict"] == HOLDS and not row["above_chance"]:
                    row["verdict"] = TOO_FEW
            rows.append(row)
    return pd.DataFrame(rows)


def overall(compared: pd.DataFrame, method: str | None = None) -> pd.Series:
    """The row from `contrasts` that covers all the items of ``method``, by default the last."""
    return (compared if method is None else compared[compared["method"] == method]).iloc[-1]


def _sides(
    table: pd.DataFrame, column: str, methods: Sequence[str], on: str | Sequence[str] | None
) -> list[pd.Series]:
    sides = [table[table["method"] == method].dropna(subset=[column]) for method in methods]
    if not on:
        return [side[column] for side in sides]
    values = []
    for side in sides:
        items = side.groupby(on if isinstance(on, str) else list(on))[column]
        # Booleans stay booleans where they can, for their exact test.
        values.append(items.first() if items.ngroups == len(side) else items.mean())
    shared = values[0].index.intersection(values[1].index)
    return [side.loc[shared] for side in values]
