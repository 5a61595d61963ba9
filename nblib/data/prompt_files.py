"""A user's own prompts: a text file of one prompt a line, or a table."""

import logging
from collections import defaultdict
from pathlib import Path

from nblib.data import columns
from nblib.data.chats import CHAT_COLUMNS, exchanges, last_prompt, prompt_of, text_of, turns_of
from nblib.data.sampling import Row, halve
from nblib.data.tables import Table, column_key, read_table, read_text, some_places
from nblib.errors import NblibError

_ANSWER = ("answer", *columns.REPLY)
_KNOWN = (
    *(*columns.PROMPT, *columns.ANY_TEXT, *columns.LANGUAGE, *_ANSWER, *CHAT_COLUMNS),
    *("role", "task", "source", "split"),
)
_SPLITS = {
    **dict.fromkeys(("selection", "train", "training", "dev", "validation"), "selection"),
    **dict.fromkeys(("test", "eval", "heldout"), "test"),
}


def read_prompt_file(name: str | Path, languages: list[str] | None) -> list[Row]:
    """The rows of a file, with all the fields that `load_prompts` returns.

    Args:
        name: The file's path.
        languages: Those that the user asks for, if any. They guide detection.
    """
    path = Path(name).expanduser()
    if not path.exists():
        raise NblibError(f"{name} is not a file, nor a prompt set. The sets are starter and lcb.")
    table = _text_table(path) or read_table(path, _KNOWN)
    rows = _with_languages(table, _rows(table), languages)
    _assign_splits(rows)
    for note in table.notes:
        logging.getLogger("nblib").warning(note)  # to stderr, unless set up otherwise
    return rows


def _text_table(path: Path) -> Table | None:
    """A text file's lines, or None for any other file, and for a table saved as ``.txt``."""
    if not path.is_file() or path.suffix.lower() not in ("", ".txt"):
        return None
    lines = read_text(path).split("\n")
    if path.suffix and {"prompt", "question"} & set(map(column_key, lines[0].split("\t"))):
        return None
    rows = [(f"line {i}", {"prompt": line}) for i, line in enumerate(lines, 1) if line.strip()]
    return Table(path, columns={"prompt": "prompt"}, rows=rows)


def _rows(table: Table) -> list[Row]:
    chats, prompts = table.find(CHAT_COLUMNS), table.find((*columns.PROMPT, *columns.ANY_TEXT))
    if not (chats or prompts):
        advice = "Call it prompt, or save the prompts as a .txt file, one a line."
        raise table.missing("column of prompts", advice)
    if "role" in table.columns and not table.find(columns.PROMPT):
        raise table.error("its rows are turns of a chat. Put the user's in a column named prompt.")
    languages, answers = table.find(columns.LANGUAGE), table.find(_ANSWER)
    rows, empty = [], []
    for index, (place, cells) in enumerate(table.rows):
        try:
            if prompts:
                prompt = prompt_of(cells.get(prompts[0]))
                answer = text_of(cells.get(answers[0])) if answers else ""
            else:  # only the first exchange makes sense without those before it
                turns = turns_of(cells.get(chats[0]))
                _, prompt, answer = next(exchanges(turns), (0, last_prompt(turns), ""))
            row = {"id": index, "place": place, "prompt": prompt.strip(), "answer": answer.strip()}
            row |= _labels(cells, table.path)
        except NblibError as error:
            raise table.error(str(error), place) from error
        if row["prompt"]:
            rows.append(row | {"language": columns.language_of(table, place, cells, languages)})
        else:
            empty.append(place)
    if not rows:
        raise table.error("the file has no prompts.")
    if empty:
        table.note(f"no prompt at {some_places(empty)}: left out.")
    return rows


def _labels(cells: Row, path: Path) -> Row:
    task, source, split = (text_of(cells.get(key)).strip() for key in ("task", "source", "split"))
    if split and column_key(split) not in _SPLITS:
        raise NblibError(f"unknown split {split!r}. Write selection or test.")
    return {
        # Any other task is the user's own label, such as "summary".
        "task": "crosslingual" if column_key(task) == "crosslingual" else "monolingual",
        "source": source or path.stem,
        "split": _SPLITS.get(column_key(split)),
    }


def _with_languages(table: Table, rows: list[Row], asked: list[str] | None) -> list[Row]:
    """The rows whose language is given or can be detected."""
    if not (unlabelled := [row for row in rows if not row["language"]]):
        return rows
    from nblib.measure.detect import load_detector
    from nblib.measure.expected import prompt_languages

    detector = load_detector(languages=asked or ())
    found = prompt_languages([row["prompt"] for row in unlabelled], detector)
    left_out = defaultdict(list)
    for row, code in zip(unlabelled, found, strict=True):
        row["language"] = code
        if not code or (asked is not None and code not in asked):
            left_out[code].append(row["place"])
    for code, places in left_out.items():
        table.note(
            f"left out {some_places(places)}, where the language seems to be {code or 'none'}. "
            "To say otherwise, use a table with a language column."
        )
    if not (kept := [row for row in rows if row["language"]]):
        raise table.error("no prompt's language can be told. Use a table with a language column.")
    return kept


def _assign_splits(rows: list[Row]) -> None:
    """Halve each language's rows that have no split, keeping duplicates on one side."""

    def wording(row: Row) -> str:
        return " ".join(row["prompt"].casefold().split())

    given = {wording(row): row["split"] for row in rows if row["split"]}
    undecided = defaultdict(list)
    for row in rows:
        row["split"] = row["split"] or given.get(wording(row))
        if not row["split"]:
            undecided[row["task"], row["language"]].append(row)
    for group in undecided.values():
        for row, split in zip(group, halve([wording(row) for row in group]), strict=True):
            row["split"] = split
