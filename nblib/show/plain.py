"""Rows as plain text: for a terminal, a spreadsheet or another program. No pandas is imported."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

Row = Mapping[str, Any]

MEANINGS = {
    "lpr": "replies with no line in another language, of those not skipped as too short",
    "acc": "lines in the right language",
    "wpr": "passing replies with no English word (ar, hi, ja, ko, ru and zh only)",
    "clean": "all replies with no foreign stretch that are not empty, an echo or a loop",
    "stray": "replies with a word in a script foreign to the language and the prompt",
    "echo": "replies that only repeat the prompt",
    "loop": "replies that repeat one phrase",
    "reasoning_lpr": "reasoning blocks that pass lpr; the other figures leave them out",
}
_HEADLINES = ("lpr", "clean")
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_DIGITS = 3  # one more than LCB prints, so that rounding twice cannot move its figures


class Block(NamedTuple):
    """One model's scores on one task, as a reader should see them.

    Attributes:
        title: The model and the task.
        metrics: Those that are worth a column.
        sources: Each source's name and rows, the average last. A lone source has no name.
    """

    title: str
    metrics: list[str]
    sources: list[tuple[str, list[Row]]]


def blocks(scores: Iterable[Row]) -> list[Block]:
    """Arrange the rows of ``score`` for reading, without the averages that have one term."""
    arranged = []
    for names, members in groupby(scores, key=lambda row: (row["model"], row["task"])):
        rows = list(members)
        by_source: dict[str, list[Row]] = {}
        for row in rows:
            by_source.setdefault(row["source"] or "no source", []).append(row)
        for group in by_source.values():
            group.sort(key=lambda row: (row["language"] == "all", row["language"]))
        if len(by_source) <= 2:
            by_source = {"": by_source["all"]}
        sources = [
            ("all sources" if name == "all" else name, group[:1] if len(group) == 2 else group)
            for name, group in by_source.items()
        ]
        metrics = [name for name in MEANINGS if any(row.get(name) is not None for row in rows)]
        if "clean" in metrics:  # these two only explain it, and most models have neither fault
            idle = {name for name in ("echo", "loop") if not any(row.get(name) for row in rows)}
            metrics = [name for name in metrics if name not in idle]
        arranged.append(Block(", ".join(filter(None, names)), metrics, sources))
    return arranged


def score_table(scores: Sequence[Row]) -> str:
    """The rows of ``score`` for a terminal, with a key to the columns."""
    arranged, lines = blocks(scores), []
    for block in arranged:
        # There is room for two intervals. The other formats give them all.
        bounded = [name for name in _HEADLINES if name in block.metrics] or block.metrics[:2]
        grid: list[list[str] | str] = [["language", "n", "skipped", *block.metrics]]
        for source, rows in block.sources:
            grid += [printable(source)] if source else []
            for row in rows:
                figures = (_figure(row, name, name in bounded) for name in block.metrics)
                language = f"  {row['language']}" if source else row["language"]
                grid.append([language, f"{row['n']:,}", f"{row['skipped']:,}", *figures])
        lines += [printable(block.title), *_aligned(grid), ""]
    shown = [name for name in MEANINGS if any(name in block.metrics for block in arranged)]
    width = max(map(len, shown), default=0)
    lines += [f"{name:<{width}}  % of {MEANINGS[name]}" for name in shown]
    return "\n".join([*lines, "In brackets, 95% intervals.", footnote(scores), ""])


def footnote(scores: Sequence[Row]) -> str:
    """How averages are taken, and which detector and word list were used."""
    used_words = any(row.get("wpr") is not None for row in scores)
    words = f"; word list: {scores[0]['word_list']}" if used_words else ""
    return f"Sources, then languages, weigh equally. Detector: {scores[0]['detector']}{words}."


def as_csv(rows: Sequence[Row]) -> str:
    """The rows as CSV, in which no cell is a formula."""
    text = io.StringIO()
    writer = csv.writer(text)  # with any other line end, it would leave a "\r" in a cell unquoted
    writer.writerow(rows[0])
    writer.writerows([inert(_rounded(value)) for value in row.values()] for row in rows)
    return text.getvalue()


def as_json(rows: Iterable[Row], *, lines: bool = False) -> str:
    """The rows as a JSON array, or as JSON Lines. Text is unchanged."""
    records = (
        json.dumps({name: _rounded(value) for name, value in row.items()}, ensure_ascii=False)
        for row in rows
    )
    return "\n".join(records) + "\n" if lines else "[\n" + ",\n".join(records) + "\n]\n"


FORMATS: dict[str, Callable[[Sequence[Row]], str]] = {
    "table": score_table,
    "csv": as_csv,
    "json": as_json,
}


def inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or change its colours."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _rounded(value: Any) -> Any:
    return round(value, _DIGITS) if isinstance(value, float) else value


def _figure(row: Row, metric: str, with_interval: bool) -> str:
    value = "-" if row[metric] is None else f"{row[metric]:.1f}"
    if not with_interval:
        return value
    low, high = row[f"{metric}_low"], row[f"{metric}_high"]
    interval = "" if low is None else f"[{low:.0f}, {high:.0f}]"
    return f"{value} {interval:<10}"


def _aligned(grid: list[list[str] | str]) -> list[str]:
    """Lines with the first column to the left and the rest to the right. A string is a heading."""
    header, *rows = (row for row in grid if isinstance(row, list))
    for column, name in enumerate(header):
        if any("[" in row[column] for row in rows):
            header[column] = f"{name} {'':<10}"  # over the figure, not over its interval
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return [
        row
        if isinstance(row, str)
        else "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in grid
    ]
