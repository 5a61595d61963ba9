"""Prompts from the starter set, from LCB or from a user's file, in one shape."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from nblib.data import lcb, starter_set
from nblib.data.prompt_files import read_prompt_file
from nblib.data.sampling import SPLITS, Row, check_choice, language_codes, sample, to_frame
from nblib.errors import NblibError

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("id", "task", "source", "language", "split", "prompt", "answer")
_STARTER_PARTS = {"monolingual": "prompts", "crosslingual": "crosslingual", "requests": "requests"}


def load_prompts(
    name: str | Path,
    languages: str | Iterable[str] | None = None,
    *,
    task: str = "monolingual",
    split: str | None = None,
    n: int | None = None,
    seed: int = 0,
    answers: bool = False,
) -> pd.DataFrame:
    """Load prompts, language by language, with the sources taking turns.

    Args:
        name: ``starter``, ``lcb``, or the path of a table or of a text file of one prompt a line.
        languages: The languages to load, or None for all that the set has.
        task: ``monolingual`` (reply in the prompt's language), ``crosslingual`` (an English prompt
            asks for ``language``) or, in the starter set, ``requests`` (a prompt in ``language``
            asks for English or for code).
        split: ``selection`` to fit on, ``test`` to report on, or None for both.
        n: At most this many prompts a language. A smaller sample is the start of a larger one.
        seed: Chooses the sample. It never moves a prompt to the other split.
        answers: Fill ``answer`` on selection rows, where the set has answers.

    Returns:
        Columns ``id, task, source, language, split, prompt, answer``. ``id`` is the prompt's row in
        its file, from 0. A language that the set lacks is an error for the monolingual task, and
        is left out for the others.
    """
    check_choice("task", task, _STARTER_PARTS)
    if split is not None:
        check_choice("split", split, SPLITS)
    codes = None if languages is None else language_codes(languages)
    rows = _all_rows(name, task, codes, answers)
    present = sorted({row["language"] for row in rows})
    if task == "monolingual" and (absent := [code for code in codes or () if code not in present]):
        raise NblibError(
            f"There are no prompts in {', '.join(absent)} in {name}, which has "
            f"{', '.join(present) or 'no monolingual prompts'}. Choose from those, or give a file "
            "of your own prompts with a language column."
        )
    for row in rows:
        # Whatever is fitted on answers cannot then see one for a test prompt.
        row["answer"] = row.get("answer", "") if answers and row["split"] == "selection" else ""
    chosen = []
    for code in present if codes is None else codes:
        pool = (row for row in rows if row["language"] == code and split in (None, row["split"]))
        chosen += sample(pool, n, seed, by="source")
    return to_frame(chosen, COLUMNS)


def _all_rows(name: str | Path, task: str, codes: list[str] | None, answers: bool) -> list[Row]:
    if name == "starter":
        part = _STARTER_PARTS[task]
        return [
            row | {"task": task}
            for code in starter_set.languages(part)
            for row in starter_set.rows(part, code)
        ]
    if name == "lcb":
        return lcb.prompt_rows(task, answers)
    return [row for row in read_prompt_file(name, codes) if row["task"] == task]
