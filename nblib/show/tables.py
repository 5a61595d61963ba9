"""DataFrames as HTML tables for a reader: captioned, escaped, with intervals beside their rates."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pandas.api.types import is_bool, is_float, is_numeric_dtype

from nblib.show.text import NO_MATHS, Html, escaped

MISSING = "–"

_BOUNDS = ("_low", "_high")
_HEADERS = {
    "lpr": "LPR",
    "wpr": "WPR",
    "acc": "Line accuracy",
    "out_of_domain_acc": "Out-of-domain accuracy",
    "held_out_loss": "Held-out loss",
    "kl": "KL",
    "nli": "NLI",
    "xnli": "XNLI",
}

# Each output carries its styles, since a notebook has no style sheet of ours. The doubled class
# outranks the rules for tables that JupyterLab and the book's theme bring.
_STYLE = (
    "<style>"
    "figure.nblib.nblib table{border-collapse:collapse;margin:0;width:auto;table-layout:auto;"
    "font-size:0.9em;font-variant-numeric:tabular-nums;color:inherit}"
    "figure.nblib.nblib tr{background:none;border-bottom:1px solid #8884}"
    "figure.nblib.nblib thead tr{border-bottom:2px solid #888a}"
    "figure.nblib.nblib :is(th,td){padding:0.3em 0.5em;text-align:left;vertical-align:top;"
    "max-width:none;white-space:normal}"
    "figure.nblib.nblib th{vertical-align:bottom}"
    "figure.nblib.nblib .n{text-align:right}"
    "figure.nblib.nblib td.n{white-space:nowrap}"
    "figure.nblib.nblib small{opacity:0.8}"
    "</style>"
)


def table(
    frame: pd.DataFrame,
    caption: str,
    *,
    digits: int | Mapping[str, int] = 1,
    headers: Mapping[str, str] | None = None,
) -> Html:
    """Lay out a table, which scrolls sideways where the page is too narrow for it.

    Columns ``x``, ``x_low`` and ``x_high`` become one, with cells like "54.2 [40, 67]". Missing
    values become dashes. Text is escaped, unless the cell is an ``Html``.

    Args:
        frame: The rows. An index is shown if it has a name.
        caption: Plain text that says what the table holds, and for which model.
        digits: Decimal places, for all columns or by column (1 for those left out). Integers have
            none.
        headers: Headers to use in place of those made from the columns' names.
    """
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    bounds = {f"{column}{end}" for column in frame for end in _BOUNDS if _has_bounds(frame, column)}
    heads, columns = [], []
    for column in (column for column in frame if column not in bounds):
        places = digits if isinstance(digits, int) else digits.get(column, 1)
        kind = ' class="n"' if is_numeric_dtype(frame[column]) else ""
        title = (headers or {}).get(column, header(column))
        heads.append(f'<th scope="col"{kind}>{escaped(title)}</th>')
        columns.append([f"<td{kind}>{cell}</td>" for cell in _cells(frame, column, places)])
    rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    rows = rows or f'<tr><td colspan="{max(len(heads), 1)}"><i>No rows in this run.</i></td></tr>'
    return Html(
        f'{_STYLE}<figure class="nblib {NO_MATHS}" style="margin:0.6em 0;max-width:100%">'
        '<figcaption style="font-size:0.9em;text-align:left;margin-bottom:0.4em">'
        f'{escaped(caption)}</figcaption><div style="overflow-x:auto" tabindex="0"><table>'
        f"<thead><tr>{''.join(heads)}</tr></thead><tbody>{rows}</tbody></table></div></figure>",
        caption,
    )


def wide(frame: pd.DataFrame, rows: str | list[str], columns: str, values: str) -> pd.DataFrame:
    """Pivot one metric for ``table``, keeping its interval and the order of rows and columns.

    ``wide(scores, "method", "language", "lpr")`` has a row for each method and a column for each
    language.
    """
    keys = [rows] if isinstance(rows, str) else rows
    ends = ("", *_BOUNDS) if _has_bounds(frame, values) else ("",)
    result = frame[keys].drop_duplicates()
    for name, group in frame.groupby(columns, sort=False):
        renamed = {f"{values}{end}": f"{name}{end}" for end in ends}
        part = group[[*keys, *renamed]].rename(columns=renamed)
        result = result.merge(part, on=keys, how="left", validate="one_to_one")
    return result


def header(name: Any) -> str:
    """A column's name as a header or an axis label: "Token count" for ``token_count``."""
    if isinstance(name, tuple):
        return " ".join(header(level) for level in name if level != "")
    text = str(name)
    if text in _HEADERS:
        return _HEADERS[text]
    # Language codes, symbols such as n, and names that already have capitals stay as they are.
    if len(text) <= 2 or not text.islower():
        return text
    return " ".join(_HEADERS.get(word, word) for word in _capitalised(text).split("_"))


def number(value: float, digits: int = 1) -> str:
    """A number with thousands separators and a true minus sign, which zero never has."""
    return f"{value:z,.{digits}f}".replace("-", "−")


def _capitalised(name: str) -> str:
    return name if name.split("_")[0] in _HEADERS else name.capitalize()


def _has_bounds(frame: pd.DataFrame, column: Any) -> bool:
    return all(f"{column}{end}" in frame for end in _BOUNDS)


def _cells(frame: pd.DataFrame, column: Any, digits: int) -> list[str]:
    cells = [_cell(value, digits) for value in frame[column]]
    if not _has_bounds(frame, column):
        return cells
    # Whole numbers do for the bounds of a percentage; a smaller quantity needs all its places.
    places = 0 if digits <= 1 else digits
    return [
        cell
        if cell == MISSING or pd.isna(low) or pd.isna(high)
        else f"{cell} <small>[{number(low, places)}, {number(high, places)}]</small>"
        for cell, low, high in zip(
            cells, frame[f"{column}_low"], frame[f"{column}_high"], strict=True
        )
    ]


def _cell(value: Any, digits: int) -> str:
    if isinstance(value, Html):
        return value.markup
    if isinstance(value, list | tuple):
        return ", ".join(_cell(item, digits) for item in value)
    if pd.isna(value) is True:
        return MISSING
    if is_bool(value):
        return "yes" if value else "no"
    if is_float(value):
        return number(value, digits)
    text = escaped(str(value))
    return text if text.isascii() else f"<bdi>{text}</bdi>"
