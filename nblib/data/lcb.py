"""The Language Confusion Benchmark (Marchisio et al., 2024): prompts, replies and word list."""

from __future__ import annotations

import csv
import io
import zipfile
from itertools import accumulate
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from nblib.data.downloads import LCB_MODELS, fetch
from nblib.data.sampling import Row, check_choice, halve, to_frame

if TYPE_CHECKING:
    import pandas as pd

PUBLISHED_MODELS = tuple(LCB_MODELS)
_ANSWERING_MODEL = "command-r-plus"
# The replies use long names where the prompts' folders, and the paper, use short ones.
_SHORT_SOURCES = {
    "aya_human_annotated": "aya",
    "dolly_human_edited": "dolly",
    "native_prompts": "native",
}
Key = tuple[str, str, str, int]


def english_words() -> frozenset[str]:
    """The words that ``wpr`` looks for: the list's lower-case entries of four or more letters."""
    words = fetch("lcb/words").read_text(encoding="utf-8").split()
    return frozenset(word for word in words if len(word) > 3 and word.islower())


def published_replies(model: str) -> pd.DataFrame:
    """The replies that LCB publishes for a model, joined to their prompts.

    Args:
        model: One of ``PUBLISHED_MODELS``.

    Returns:
        Columns ``id, model, task, source, language, split, prompt, completion``. Prompts without a
        published reply are left out; empty replies are kept.
    """
    completions = _completions(model)
    rows = [
        row | {"model": model, "completion": completions[_key(row)]}
        for task in ("monolingual", "crosslingual")
        for row in prompt_rows(task)
        if _key(row) in completions
    ]
    columns = ["id", "model", "task", "source", "language", "split", "prompt", "completion"]
    return to_frame(rows, columns)


def prompt_rows(task: str, answers: bool = False) -> list[Row]:
    """Every prompt of a task with its split, and if asked, Command R+'s reply as its ``answer``."""
    rows: list[Row] = []
    with zipfile.ZipFile(fetch("lcb/test_sets.zip")) as archive:
        for name in sorted(archive.namelist()):
            path = PurePosixPath(name)
            if not path.match(f"test_sets/{task}/*/*.csv"):
                continue
            records = list(csv.DictReader(io.StringIO(archive.read(name).decode(), newline="")))
            origin = {"task": task, "source": path.parent.name, "language": path.stem}
            rows += [
                origin | {"id": index, "split": split, "prompt": records[index]["prompt"]}
                for index, split in enumerate(halve(_groups(records)))
            ]
    if answers:
        completions = _completions(_ANSWERING_MODEL)
        rows = [row | {"answer": completions.get(_key(row), "")} for row in rows]
    return rows


def _groups(records: list[Row]) -> list[int]:
    """Number the rows of one file so that those which must share a side share a number.

    Numbers depend on positions only, so row-aligned translations get the same ones.
    """
    if "location" in records[0]:
        # A cross-lingual prompt comes two or three times running, with its request for a language
        # at the start, then in the middle or at the end.
        return list(accumulate(int(record["location"] == "Start") for record in records))
    first_seen: dict[str, int] = {}
    return [first_seen.setdefault(record["prompt"].strip(), i) for i, record in enumerate(records)]


def _completions(model: str) -> dict[Key, str]:
    check_choice("published model", model, PUBLISHED_MODELS)
    with fetch(f"lcb/outputs/{model}.csv").open(encoding="utf-8", newline="") as file:
        return {_key(row): row["completion"] for row in csv.DictReader(file)}


def _key(row: Row) -> Key:
    source = _SHORT_SOURCES.get(row["source"]) or row["source"]
    return row["task"], source, row["language"], int(row["id"])
