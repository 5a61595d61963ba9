"""Comparisons and their verdicts, as sentences and as tables."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from nblib.show.style import GREEN, GREY, VERMILION
from nblib.show.tables import number, table
from nblib.show.text import Html, escaped

# The sign carries the verdict for readers who cannot see the tint.
_BADGES = {
    "holds": ("✓", GREEN),
    "does not hold": ("✗", VERMILION),
    "too few samples": ("?", GREY),
}
_READINGS = {
    "holds": "holds",
    "does not hold": "does not hold",
    "too few samples": "cannot be decided (too few samples)",
}
_COLUMNS = ["n", "before", "after", "difference", "difference_low", "difference_high"]


def change_in_words(row: Any, unit: str = "points") -> str:
    """A row from ``contrasts`` as "75.0% against 52.0%, or +23.0 points (95% interval ...)".

    Args:
        row: Has `n`, `before`, `after`, and `difference` with its interval.
        unit: `points` for percentages; otherwise the unit's name, or nothing.
    """
    if pd.isna(row["difference"]):
        return "nothing to compare"
    # A small difference needs its third place.
    places = 3 if abs(row["difference"]) < 0.1 else 2
    digits, sign = (1, "%") if unit == "points" else (places, "")
    before, after = (number(row[side], digits) + sign for side in ("before", "after"))
    change, low, high = (_signed(row[f"difference{end}"], digits) for end in ("", "_low", "_high"))
    interval = "" if pd.isna(row["difference_low"]) else f"95% interval {low} to {high}; "
    return f"{after} against {before}, or {f'{change} {unit}'.strip()} ({interval}n = {row['n']:,})"


def verdict_in_words(verdict: str) -> str:
    """A verdict as the end of a sentence that begins "The claim"."""
    return _READINGS[verdict]


def badge(verdict: str) -> Html:
    """A verdict as a tinted label, for a table's cell."""
    sign, colour = _BADGES[verdict]
    return Html(
        f'<span style="background-color:{colour}40;border-radius:4px;padding:0.1em 0.4em;'
        f'white-space:nowrap"><span aria-hidden="true">{sign}</span> {escaped(verdict)}</span>',
        verdict,
    )


def contrast_table(
    compared: pd.DataFrame,
    caption: str,
    *,
    claim: str,
    sides: tuple[str, str] = ("Original", "Edited"),
    digits: int = 1,
    headers: Mapping[str, str] | None = None,
) -> Html:
    """Lay out a table from ``contrasts``. Its `method` shows only if there are several.

    Args:
        compared: The comparisons.
        caption: What was measured, in which unit, and on which model.
        claim: The heading of the verdicts, such as "A gain?".
        sides: The headings of the baseline's mean and of the method's.
        digits: Decimal places.
        headers: Any other headings.
    """
    names = list(compared.columns[: list(compared.columns).index("n")])
    if compared["method"].nunique() == 1:
        names.remove("method")
    shown = compared.filter([*names, *_COLUMNS, "above_chance"])
    titles = {"before": sides[0], "after": sides[1], "verdict": claim, **(headers or {})}
    return table(
        shown.assign(verdict=compared["verdict"].map(badge)), caption, digits=digits, headers=titles
    )


def changes_table(changes: pd.DataFrame, caption: str) -> Html:
    """Lay out an edit's gains and costs, from ``nblib.fix.checkup.changes``."""
    digits = [3 if unit == "%" else 1 for unit in changes["unit"]]
    sides = {side: list(map(number, changes[side], digits)) for side in ("before", "after")}
    moves = [
        f"{_signed(row.change, 1)} {row.unit}".replace(" %", "%")
        + (f" [{number(row.change_low)}, {number(row.change_high)}]" * pd.notna(row.change_low))
        for row in changes.itertuples()
    ]
    return table(
        changes[["measure", "n"]].assign(**sides, change=moves),
        f"{caption} The same held-out items each time, pooled over languages. Rates are in percent "
        "and losses in nats a token; each change has its 95% interval.",
    )


def claims_table(findings: pd.DataFrame, caption: str, this_run: pd.Series | None = None) -> Html:
    """Each `claim` above its `test` and `evidence`, with its `verdict` alongside.

    Given the verdicts of ``this_run`` too, the findings are headed as the reference run's.
    """
    cells = [
        Html(
            f"<b>{escaped(row.claim)}</b><br><small>{escaped(row.test)}</small><br>"
            f"{escaped(row.evidence)}"
        )
        for row in findings.itertuples()
    ]
    shown = pd.DataFrame({"claim": cells, "verdict": [badge(v) for v in findings["verdict"]]})
    if this_run is not None:
        shown = shown.rename(columns={"verdict": "reference_run"})
        shown["this_run"] = list(map(badge, this_run))
    return table(shown, caption, headers={"claim": "Claim, test and evidence"})


def _signed(value: float, digits: int) -> str:
    return "+" * bool(round(value, digits) > 0) + number(value, digits)
