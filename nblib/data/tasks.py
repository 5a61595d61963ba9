"""Balanced test sets for natural language inference and for sentiment."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from nblib.data import starter_set
from nblib.data.downloads import MABSA_LANGUAGES, XNLI_LANGUAGES, fetch
from nblib.data.sampling import Row, check_choice, language_codes, sample, to_frame

if TYPE_CHECKING:
    import pandas as pd

NLI_LABELS = ("entailment", "neutral", "contradiction")  # in the order of XNLI's numbers
SENTIMENT_LABELS = ("positive", "negative")
# M-ABSA's lists of aspects hold unescaped quotes, so they do not parse as Python.
_POLARITY = re.compile(r"'(\w+)'\]")


def load_nli(
    name: str, languages: str | Iterable[str], n: int | None = None, seed: int = 0
) -> pd.DataFrame:
    """Load inference pairs, with the labels taking turns.

    Args:
        name: ``starter`` or ``xnli``.
        languages: The languages to load. Those that the set lacks are left out.
        n: At most this many pairs a language. A smaller sample is the start of a larger one.
        seed: Chooses the sample.

    Returns:
        Columns ``language, premise, hypothesis, label``, with labels from ``NLI_LABELS``.
    """
    check_choice("NLI set", name, ("starter", "xnli"))
    read = _xnli if name == "xnli" else partial(starter_set.rows, "nli")
    rows = _balanced(read, languages, n, seed)
    return to_frame(rows, ["language", "premise", "hypothesis", "label"])


def load_sentiment(
    name: str, languages: str | Iterable[str], n: int | None = None, seed: int = 0
) -> pd.DataFrame:
    """Load reviews from ``starter`` or ``mabsa``, sampled as in `load_nli`.

    Returns:
        Columns ``language, text, label``, with labels from ``SENTIMENT_LABELS``.
    """
    check_choice("sentiment set", name, ("starter", "mabsa"))
    read = _mabsa if name == "mabsa" else partial(starter_set.rows, "sentiment")
    return to_frame(_balanced(read, languages, n, seed), ["language", "text", "label"])


def _balanced(
    read: Callable[[str], list[Row]], languages: str | Iterable[str], n: int | None, seed: int
) -> list[Row]:
    return [
        row
        for code in language_codes(languages)
        for row in sample(read(code), n, seed, by="label", balanced=True)
    ]


def _xnli(language: str) -> list[Row]:
    if language not in XNLI_LANGUAGES:
        return []
    with fetch(f"xnli/{language}.csv").open(encoding="utf-8", newline="") as file:
        return [
            row | {"id": index, "language": language, "label": NLI_LABELS[int(row["label"])]}
            for index, row in enumerate(csv.DictReader(file))
        ]


def _mabsa(language: str) -> list[Row]:
    """The reviews whose aspects are all positive or all negative."""
    if language not in MABSA_LANGUAGES:
        return []
    lines = fetch(f"mabsa/{language}/test.txt").read_text(encoding="utf-8").split("\n")
    rows = []
    for index, line in enumerate(lines):
        text, _, aspects = line.partition("####")
        polarities = set(_POLARITY.findall(aspects))
        if len(polarities) == 1 and (label := polarities.pop()) in SENTIMENT_LABELS:
            rows.append({"id": index, "language": language, "text": text.strip(), "label": label})
    return rows
