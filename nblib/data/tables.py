"""Users' tables, as people really save them: CSV, TSV, JSON, JSON Lines, Parquet and xlsx.

Cells are never interpreted, so ``NA``, ``null`` and ``no`` stay text. Only Parquet and xlsx import
a library, because start-up is a large part of the time that scoring a log takes.
"""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

from nblib.errors import NblibError

_HEADER_SEARCH_ROWS = 30
_HEADER_SEARCH_CHARACTERS = 100_000
_LONGEST_NAME = 100
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # a file of one column may hold any of the real ones unquoted
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # files joined by cat have a byte-order mark at each seam

Lines = Iterable[tuple[int, Sequence[Any]]]


@dataclass
class Table:
    """The rows of one file.

    Attributes:
        path: The file.
        known: The `column_key` of each name that the caller looks for. They identify the header.
        columns: Each column's name as written, by its `column_key`.
        rows: Pairs of a place, such as ``line 7``, and the cells there by `column_key`.
        notes: What was passed over or assumed, for the user to see.
    """

    path: Path
    known: frozenset[str] = frozenset()
    columns: dict[str, str] = field(default_factory=dict)
    rows: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def find(self, names: Iterable[str]) -> list[str]:
        """The keys of those of ``names`` that are columns here, in the order given."""
        return [key for key in map(column_key, names) if key in self.columns]

    def error(self, message: str, place: str = "") -> NblibError:
        """An error that names the file, and the place in it."""
        return NblibError(f"{self.path}{', ' if place else ''}{place}: {message}")

    def missing(self, what: str, advice: str) -> NblibError:
        """The error for a column that is not there, which lists those that are."""
        names = ", ".join(repr(name[:30]) for name in islice(self.columns.values(), 12))
        return self.error(f"no {what} among {names}. {advice}")

    def note(self, message: str) -> None:
        """Add a note that names the file."""
        self.notes.append(f"{self.path}: {message}")


def some_places(places: Sequence[str]) -> str:
    """The first few places of many: ``line 2; line 5; line 9 and 40 more``."""
    return "; ".join(places[:3]) + (f" and {len(places) - 3:,} more" if len(places) > 3 else "")


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """One spelling for ``Model Response``, ``model_response`` and ``modelResponse``."""
    return "".join(filter(str.isalnum, name)).casefold()


def read_table(path: str | Path, names: Collection[str], encoding: str = "utf-8") -> Table:
    """Read a file in the format that its suffix names. Text formats may also end in ``.gz``.

    Args:
        path: The file.
        names: The column names that the caller understands. The header is the early row with the
            most of them, which settles the delimiter too, and passes over any title.
        encoding: The encoding of a text format.

    Raises:
        NblibError: If the file cannot be read, has no rows, or has a row that does not fit.
    """
    table = Table(Path(path).expanduser(), frozenset(map(column_key, names)))
    suffix = Path(table.path.name.lower().removesuffix(".gz")).suffix
    if not table.path.exists():
        raise table.error("no such file.")
    if table.path.is_dir():
        raise table.error("this is a folder. Name the files in it.")
    if suffix in _TEXT_FORMATS:
        _TEXT_FORMATS[suffix](table, read_text(table.path, encoding))
    elif suffix in _BINARY_FORMATS:
        _BINARY_FORMATS[suffix](table)
    else:
        formats = ", ".join([*_TEXT_FORMATS, *_BINARY_FORMATS])
        raise table.error(f"unknown format. Save it as one of {formats}.")
    if not table.rows:
        raise table.error("the file has no rows.")
    return table


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """A file's text, without a byte-order mark and with every line end as ``\\n``."""
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    advice = "Save it as UTF-8 (in Excel, 'CSV UTF-8'), or give `nblib score` its --encoding."
    try:
        with opener(path, "rt", encoding=encoding) as file:
            text = file.read().lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NblibError(f"{path}, line {line}: not {encoding} text. {advice}") from error
    except (OSError, EOFError, LookupError, UnicodeError, zlib.error) as error:
        raise NblibError(f"{path}: cannot be read: {error}.") from error
    if "\0" in text[:8]:  # UTF-16 without its mark decodes as UTF-8, to nonsense
        raise NblibError(f"{path}: not {encoding} text. {advice}")
    return text


def _read_delimited(table: Table, text: str, usual: str) -> None:
    csv.field_size_limit(2**31 - 1)
    start = text[:_HEADER_SEARCH_CHARACTERS]
    headers = {
        delimiter: _find_header(table, csv.reader(StringIO(start), delimiter=delimiter))
        for delimiter in usual + _DELIMITERS
    }
    delimiter = max(headers, key=lambda candidate: _fit(table, headers[candidate]))
    header = headers[delimiter]
    if len(header) == 1:
        delimiter = _NO_DELIMITER
    # A TSV that has no quoting at all, as its standard asks, may have a cell that opens a quote.
    unquoted = delimiter == "\t" and _is_unquoted_tsv(text, len(header))
    lines = _csv_lines(
        table,
        text,
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
        skipinitialspace=len(header) > 1 and all(name.startswith(" ") for name in header[1:]),
    )
    _add_grid(table, lines, header, "line")


def _is_unquoted_tsv(text: str, width: int) -> bool:
    """Whether every line is a whole row, and some cell opens a quote that it does not close."""
    rows = [line.split("\t") for line in text.split("\n") if line]
    return all(len(row) == width for row in rows) and any(
        cell.startswith('"') and not re.fullmatch(r'"(?:[^"]|"")*+"', cell)
        for row in rows
        for cell in row
    )


def _csv_lines(table: Table, text: str, **dialect: Any) -> Lines:
    """Each row, with the number of the line that it starts on."""
    lines = (line + "\n" for line in text.split("\n"))
    reader = csv.reader(lines, strict=True, **dialect)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise table.error(
            "a quoted cell is not closed properly. Write a quote inside a cell as two quotes, and "
            "check that the file is not cut short.",
            f"line {number}",
        ) from error


def _fit(table: Table, cells: Sequence[str]) -> tuple[int, int]:
    """How much a row looks like the header: its known names, then, if it has any, its width."""
    known = len(table.known.intersection(column_key(cell[:_LONGEST_NAME]) for cell in cells))
    return known, len(cells) if known else any(cells)


def _find_header(table: Table, rows: Iterable[Sequence[str]]) -> Sequence[str]:
    return max(islice(rows, _HEADER_SEARCH_ROWS), key=partial(_fit, table), default=[])


def _add_grid(table: Table, lines: Lines, header: Sequence[str], unit: str) -> None:
    """Add the rows that follow the header."""
    keys = [column_key(name) for name in header]
    table.columns |= {key: name.strip() for key, name in zip(keys, header, strict=True) if key}
    if not table.known.intersection(keys):
        # No row can be judged against this header, and the caller will say which column it needs.
        table.rows += [(f"{unit} 1", {})] if any(header) else []
        return
    for key in table.known.intersection(keys):
        if keys.count(key) > 1:
            raise table.error(f"two columns are named {table.columns[key]!r}. Rename one.")
    needed = max(index for index, key in enumerate(keys) if key in table.known) + 1
    names, in_body = list(map(_bare, header)), False
    for number, cells in lines:
        place = f"{unit} {number}"
        # In a file of one column, "" is an empty cell where a bare line end is a blank row.
        if not any(cell.strip() for cell in cells) and not (len(keys) == 1 and cells == [""]):
            continue
        if _bare(cells[0]) == names[0] and list(map(_bare, cells)) == names:
            if in_body:
                table.note(f"{place} repeats the header, and is passed over.")
            in_body = True
        elif not in_body:
            table.note(f"{place} is above the header, and is passed over as a title.")
        elif len(cells) < needed or any(cell.strip() for cell in cells[len(keys) :]):
            raise table.error(
                f"the header has {len(keys)} cells, and this row {len(cells)}. Put quotes round "
                "any cell that holds the delimiter or a line break, and remove any footer.",
                place,
            )
        else:
            table.rows.append((place, dict(zip(keys, cells, strict=False))))


def _bare(cell: str) -> str:
    """A header's cell, the same however it was quoted and wherever in the file it stands."""
    return cell.strip(' "\ufeff')


def _read_json(table: Table, text: str) -> None:
    """Read one JSON value, or many in a row, which covers JSON Lines under either suffix."""
    decode, values = json.JSONDecoder(strict=False).raw_decode, []
    line, start, end = 1, 0, 0
    while following := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decode(text, start)
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise table.error(f"not valid JSON ({cause}).", f"line {error.lineno}") from error
        except (RecursionError, ValueError) as error:
            raise table.error(f"JSON that cannot be read ({error}).", f"line {line}") from error
        values.append((f"line {line}", value))
    if len(values) == 1:
        values = _numbered(_json_records(table, values[0][1]))
    _add_records(table, values)


def _json_records(table: Table, document: Any) -> list[Any]:
    """The records of a whole-file value: a list, a wrapped list, one record, or pandas' layouts."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    if table.known.intersection(map(column_key, document)):
        columns = [_as_column(value) for value in values]
        if all(columns) and len(set(map(len, columns))) == 1:
            return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    lists = [key for key, value in document.items() if _holds_records(table, value)]
    if len(lists) > 1:
        raise table.error(f"it holds several lists of records: {lists}. Keep one.")
    if lists:
        shared = {key: value for key, value in document.items() if isinstance(value, str)}
        return [shared | record for record in document[lists[0]]]
    keyed = _holds_records(table, values) and not table.known & set(map(column_key, document))
    return values if keyed else [document]


def _as_column(value: Any) -> list[Any]:
    if isinstance(value, dict) and all(key.isdigit() for key in value):
        return list(value.values())
    is_plain = isinstance(value, list) and not any(isinstance(cell, dict) for cell in value)
    return value if is_plain else []


def _holds_records(table: Table, value: Any) -> bool:
    """Whether this is a list of rows, and not the turns or the choices of one exchange."""
    if not (isinstance(value, list) and value and all(isinstance(row, dict) for row in value)):
        return False
    keys = set(map(column_key, value[0]))
    return bool(table.known & keys) and not keys & {"role", "from", "finishreason", "message"}


def _numbered(records: Iterable[Any]) -> list[tuple[str, Any]]:
    return [(f"record {number}", record) for number, record in enumerate(records, 1)]


def _add_records(table: Table, records: Iterable[tuple[str, Any]]) -> None:
    for place, record in records:
        if isinstance(record, list):
            record = {"messages": record}
        elif isinstance(record, str):
            record = {"text": record}
        elif not isinstance(record, dict):
            raise table.error(f"expected a record with named fields, not {record!r}.", place)
        cells = {column_key(str(name)): value for name, value in record.items()}
        if not cells.keys() <= table.columns.keys():
            table.columns |= {column_key(str(name)): str(name) for name in record}
        table.rows.append((place, cells))


def _read_parquet(table: Table) -> None:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(table.path) as file:
            names = file.schema_arrow.names
            records = file.read([name for name in names if column_key(name) in table.known])
    except (pyarrow.ArrowException, OSError) as error:
        raise table.error(f"cannot be read as Parquet: {error}") from error
    table.columns = {column_key(name): name for name in names}
    _add_records(table, _numbered(records.to_pylist() or [{}] * records.num_rows))


def _read_workbook(table: Table) -> None:
    try:
        sheets = dict(_sheets(table.path))
    except Exception as error:  # a damaged workbook raises whatever its zip or XML parser does
        raise table.error(f"cannot be read as an xlsx workbook: {error}") from error
    headers = {title: _find_header(table, rows) for title, rows in sheets.items()}
    best = max(headers.values(), key=partial(_fit, table))
    wanted = table.known.intersection(map(column_key, best))
    for title, rows in sheets.items():
        if wanted <= set(map(column_key, headers[title])):
            unit = f"sheet {title!r}, row" if len(sheets) > 1 else "row"
            _add_grid(table, enumerate(rows, 1), headers[title], unit)
        elif any(map(any, rows)):
            table.note(f"sheet {title!r} lacks the columns of the others, and is passed over.")


def _sheets(path: Path) -> Iterator[tuple[str, list[tuple[str, ...]]]]:
    """Each sheet's cells as text."""
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    def text(value: Any, formula: Any) -> str:
        # pandas stores a reply that starts with "=" as a formula, which has no value.
        cell = formula if value is None else value
        return "" if cell is None else unescape(str(cell)).replace("\r\n", "\n")

    values, formulas = load_workbook(path, data_only=True), load_workbook(path)
    for sheet in values.worksheets:
        pairs = zip(sheet.values, formulas[sheet.title].values, strict=True)
        yield sheet.title, [tuple(map(text, *pair)) for pair in pairs]


_TEXT_FORMATS: dict[str, Callable[[Table, str], None]] = {
    ".csv": partial(_read_delimited, usual=","),
    ".tsv": partial(_read_delimited, usual="\t"),
    ".txt": partial(_read_delimited, usual="\t"),  # Excel's name for TSV
    ".json": _read_json,
    ".jsonl": _read_json,
    ".ndjson": _read_json,
}
_BINARY_FORMATS = {".parquet": _read_parquet, ".xlsx": _read_workbook}
