"""From verdicts to percentages, averaged as LCB averages them.

A *cell* is the replies of one source in one language. A figure that spans several cells is their
unweighted mean over sources within each language, and then over languages. A cell with nothing to
score has no value and is left out, where LCB's own scorer would count it as 100%.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from nblib.measure.intervals import Tally, weighted_share

# Each metric is the mean of one verdict, over the replies that have it.
VERDICTS = {
    "lpr": "passed",
    "acc": "line_acc",
    "wpr": "word_pass",
    "clean": "clean",
    "stray": "stray",
    "echo": "echo",
    "loop": "loop",
    "reasoning_lpr": "reasoning_passed",
}


class Cell(NamedTuple):
    """The tallies of one source in one language."""

    source: Any
    language: Any
    n: int
    skipped: int
    tallies: dict[str, Tally]


def cells_by(
    records: Iterable[Mapping[str, Any]], by: Sequence[str], metrics: Sequence[str]
) -> dict[tuple[Any, ...], list[Cell]]:
    """The cells of each group of records with equal ``by`` fields, in first-seen order."""
    fields = (*by, "source", "language")
    members = defaultdict(list)
    for record in records:
        members[tuple(map(record.get, fields))].append(record)
    groups = defaultdict(list)
    for (*key, source, language), rows in members.items():
        tallies = {metric: _tally(rows, VERDICTS[metric]) for metric in metrics}
        skipped = sum(row["skipped"] for row in rows)
        groups[tuple(key)].append(Cell(source, language, len(rows), skipped, tallies))
    return groups


def average(cells: Sequence[Cell], metrics: Sequence[str]) -> dict[str, Any]:
    """``n``, ``skipped``, each metric in percent, and then their intervals; None for no value."""
    row: dict[str, Any] = {
        "n": sum(cell.n for cell in cells),
        "skipped": sum(cell.skipped for cell in cells),
        **dict.fromkeys(metrics),
    }
    for metric in metrics:
        scored = [cell for cell in cells if cell.tallies[metric].n]
        sources = Counter(cell.language for cell in scored)
        weighted = [(1 / (len(sources) * sources[c.language]), c.tallies[metric]) for c in scored]
        figures = [100 * share for share in weighted_share(weighted)] if scored else [None] * 3
        row[metric], row[f"{metric}_low"], row[f"{metric}_high"] = figures
    return row


def _tally(rows: list[Mapping[str, Any]], verdict: str) -> Tally:
    values = [value for row in rows if (value := row.get(verdict)) is not None]
    return Tally(len(values), sum(values), sum(value * value for value in values))
