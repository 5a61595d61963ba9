"""A user's log of replies, as records to score."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nblib.data import columns
from nblib.data.chats import (
    CHAT_COLUMNS,
    ROLE_FIELDS,
    exchanges,
    last_prompt,
    prompt_of,
    text_of,
    turns_of,
)
from nblib.data.tables import Table, column_key, read_table, some_places
from nblib.errors import NblibError
from nblib.measure.languages import language_code

_GROUPS = {"model": columns.MODEL, "task": ("task",), "source": ("source",)}
_THREADS = ("conversation_id", "thread_id", "session_id", "chat_id")
_KNOWN = (
    *(*columns.REPLY, *columns.PROMPT, *columns.LANGUAGE, *columns.ANY_TEXT),
    *(*CHAT_COLUMNS, *ROLE_FIELDS, *_THREADS, *columns.MODEL, "task", "source"),
)
_LONGEST_LABEL = 200
_MOST_LABELS = 200

Cells = dict[str, Any]
Exchange = tuple[str, Cells, str, str]  # the place, its row, the prompt and the reply


@dataclass(frozen=True)
class Log:
    """The replies in one file.

    Attributes:
        records: One for each reply: ``completion``, ``prompt`` and ``language`` ("" where the file
            gives none), ``file``, ``place`` and, where the file has them, ``model``, ``task`` and
            ``source``. Every value is text.
        notes: What was passed over or assumed. Show these to the user.
    """

    records: list[dict[str, str]]
    notes: list[str]


def read_replies(
    path: str | Path,
    *,
    language: str | None = None,
    reply_column: str | None = None,
    prompt_column: str | None = None,
    language_column: str | None = None,
    encoding: str = "utf-8",
) -> Log:
    """Read a table of replies or a chat log, in any format that `read_table` takes.

    A row whose ``status`` is ``failed`` and that has no reply text is a request that never reached
    the model. It is set aside, with a note.

    Args:
        path: The file.
        language: The expected language of every reply, whatever the file says.
        reply_column: The column of replies, if it has none of the usual names. A dotted path, such
            as ``result.candidates.0.text``, reaches into nested records.
        prompt_column: The same, for prompts.
        language_column: The same, for the expected language.
        encoding: The encoding of a text format.

    Raises:
        NblibError: With the file, the place in it and the cause, if a row cannot be read.
    """
    chosen = [name for name in (reply_column, prompt_column, language_column) if name]
    names = [*_KNOWN, *chosen, *(name.split(".")[0] for name in chosen)]
    if Path(path).suffix.lower() == ".parquet":
        # Only Parquet drops unnamed columns. Elsewhere so common a word would pass for a header.
        names.append("status")
    table = read_table(path, names, encoding)
    replies = _keys(table, reply_column, columns.REPLY)
    prompts = _keys(table, prompt_column, (*columns.PROMPT, *(columns.ANY_TEXT if replies else ())))
    prompts = [key for key in prompts if key not in replies[:1]]
    languages = _keys(table, language_column, columns.LANGUAGE)
    if language:
        language = language_code(language)
        _note_overruled(table, languages, language)
    groups = _group_keys(table, taken=replies[:1] + prompts[:1])
    file, records = str(path), []
    for place, cells, prompt, reply in _exchanges(table, replies, prompts):
        record = {"file": file, "place": place, "prompt": prompt, "completion": reply}
        record["language"] = language or columns.language_of(table, place, cells, languages)
        for name, key in groups.items():
            record[name] = text_of(cells.get(key)).strip()
        records.append(record)
    return Log(records, table.notes)


def _note_overruled(table: Table, keys: list[str], language: str) -> None:
    overruled = []
    for place, cells in table.rows:
        with suppress(NblibError):  # a column named language may well hold "python"
            if columns.language_of(table, place, cells, keys) not in ("", language):
                overruled.append(place)
    if overruled:
        table.note(f"{language} overrules the language given at {some_places(overruled)}.")


def _keys(table: Table, chosen: str | None, usual: Sequence[str]) -> list[str]:
    """The key of the chosen column, or else those of the usual ones that the table has."""
    if not chosen:
        return table.find(usual)
    if not table.find([chosen]):
        first, *steps = chosen.split(".")
        found = False
        for _, cells in table.rows:
            value = cells[column_key(chosen)] = _descend(cells.get(column_key(first)), steps)
            found = found or value is not None
        if not found:
            raise table.missing(f"column {chosen!r}", "Check its spelling.")
        table.columns[column_key(chosen)] = chosen
    return [column_key(chosen)]


def _descend(value: Any, steps: Sequence[str]) -> Any:
    for step in steps:
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _group_keys(table: Table, taken: Sequence[str]) -> dict[str, str]:
    """The columns that label groups. In a translation log, ``source`` holds sentences instead."""
    groups = {}
    for name, spellings in _GROUPS.items():
        for key in [key for key in table.find(spellings) if key not in taken][:1]:
            values = [cells.get(key) for _, cells in table.rows]
            if all(map(_is_label, values)) and len(set(values)) <= _MOST_LABELS:
                groups[name] = key
            else:
                table.note(f"{table.columns[key]!r} holds more than a few short labels: ignored.")
    return groups


def _is_label(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST_LABEL and "\n" not in value.strip()
    return not isinstance(value, dict | list | bytes)


def _exchanges(table: Table, replies: list[str], prompts: list[str]) -> list[Exchange]:
    chats, texts = table.find(CHAT_COLUMNS), table.find(columns.ANY_TEXT)
    if chats and not replies:
        found = list(_from_conversations(table, chats[0]))
    elif texts and table.find(ROLE_FIELDS[:1]) and not replies:
        found = list(_from_turn_rows(table, texts[0]))
    elif replies or texts:
        found = list(_from_rows(table, replies or texts, prompts, chats))
    else:
        raise table.missing(
            "column of replies",
            "Call it completion, response, output or answer, or name it with --reply-column.",
        )
    if not found:
        raise table.error("no turn in it has the role assistant.")
    return _without_failed_requests(table, found)


def has_failed(cells: Cells) -> bool:
    """Whether a row is marked as a request that failed."""
    return str(cells.get("status")).strip().casefold() == "failed"


def _without_failed_requests(table: Table, found: list[Exchange]) -> list[Exchange]:
    kept, failed = [], []
    for place, cells, prompt, reply in found:
        if has_failed(cells) and not reply.strip():
            failed.append(place)
        else:
            kept.append((place, cells, prompt, reply))
    if not kept:
        raise table.error("every request in it failed, so there is no reply. Ask the model again.")
    if failed:
        table.note(
            f"{len(failed):,} of {len(found):,} set aside, with the status 'failed' and no reply: "
            f"{some_places(failed)}."
        )
    return kept


def _from_rows(
    table: Table, replies: list[str], prompts: list[str], chats: list[str]
) -> Iterator[Exchange]:
    """One reply a row."""
    key, *rivals = replies
    name = table.columns[key]
    if rivals:
        others = ", ".join(repr(table.columns[rival]) for rival in rivals)
        table.note(f"the replies are taken from {name!r}, not {others}. See --reply-column.")
    absent = []
    for place, cells in table.rows:
        try:
            prompt = next(filter(None, (prompt_of(cells.get(column)) for column in prompts)), "")
            if chats and isinstance(cells.get(chats[0]), list):
                prompt = last_prompt(turns_of(cells[chats[0]])) or prompt
            yield place, cells, prompt, text_of(cells.get(key))
        except NblibError as error:
            raise table.error(str(error), place) from error
        if key not in cells and not has_failed(cells):
            absent.append(place)
    if absent:
        table.note(f"no {name!r} at {some_places(absent)}: counted as empty.")


def _from_conversations(table: Table, key: str) -> Iterator[Exchange]:
    """One conversation a row, with a reply for each of the assistant's turns."""
    unanswered = []
    for place, cells in table.rows:
        try:
            turns = turns_of(cells.get(key))
        except NblibError as error:
            raise table.error(str(error), place) from error
        replies = list(exchanges(turns))
        for number, prompt, reply in replies:
            yield f"{place}, reply {number}" if len(replies) > 1 else place, cells, prompt, reply
        if not replies:
            if not has_failed(cells):
                unanswered.append(place)
            yield place, cells, last_prompt(turns), ""
    if len(unanswered) == len(table.rows):
        raise table.error("no turn in it has the role assistant.")
    if unanswered:
        table.note(f"no assistant's turn at {some_places(unanswered)}: counted as empty.")


def _from_turn_rows(table: Table, key: str) -> Iterator[Exchange]:
    """One turn a row. Conversations may be interleaved, if a column tells them apart."""
    threads = table.find(_THREADS)
    asked: dict[str, str] = {}
    for place, cells in table.rows:
        thread = repr([cells.get(column) for column in threads])
        try:
            turns = turns_of([{**cells, "content": cells.get(key)}])
        except NblibError as error:
            raise table.error(str(error), place) from error
        for role, text in turns:
            if role == "user":
                asked[thread] = text
            else:
                yield place, cells, asked.get(thread, ""), text
