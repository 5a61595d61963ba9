"""Plain paragraphs, to fit a lens on and to measure held-out loss."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING

from nblib.data import starter_set
from nblib.data.downloads import NTREX_LANGUAGES, fetch
from nblib.data.sampling import SPLITS, Row, check_choice, halve, language_codes, sample, to_frame

if TYPE_CHECKING:
    import pandas as pd

_SENTENCES_PER_PARAGRAPH = 3  # about as long as a starter paragraph


def load_text(
    name: str, languages: str | Iterable[str], *, split: str, n: int | None = None, seed: int = 0
) -> pd.DataFrame:
    """Load paragraphs.

    Args:
        name: ``starter``, split by topic, or ``ntrex``, news split by document. A topic or a
            document is on the same side in every language.
        languages: The languages to load. Those that the set lacks are left out.
        split: ``selection`` to fit on, or ``test`` to report on.
        n: At most this many paragraphs a language. A smaller sample is the start of a larger one.
        seed: Chooses the sample.

    Returns:
        Columns ``language, text``.
    """
    check_choice("text set", name, ("starter", "ntrex"))
    check_choice("split", split, SPLITS)
    chosen = []
    for code in language_codes(languages):
        rows = _ntrex(code) if name == "ntrex" else starter_set.rows("text", code)
        chosen += sample((row for row in rows if row["split"] == split), n, seed)
    return to_frame(chosen, ["language", "text"])


def _ntrex(language: str) -> list[Row]:
    if language not in NTREX_LANGUAGES:
        return []
    documents, sentences = _lines("ntrex/DOCUMENT_IDS.tsv"), _lines(f"ntrex/{language}.txt")
    splits = halve(documents)
    space = "" if language in ("ja", "zh") else " "
    rows = []
    for _, document in groupby(range(len(sentences)), key=documents.__getitem__):
        # The first line is a headline, without a full stop, and would run into the next.
        _, *body = document
        for start in range(0, len(body), _SENTENCES_PER_PARAGRAPH):
            lines = body[start : start + _SENTENCES_PER_PARAGRAPH]
            text = space.join(sentences[line] for line in lines)
            rows.append(
                {"id": lines[0], "language": language, "split": splits[lines[0]], "text": text}
            )
    return rows


def _lines(name: str) -> list[str]:
    # Bytes split at line ends only, where str.splitlines would also split inside a sentence.
    return [line.decode().strip() for line in fetch(name).read_bytes().splitlines()]
