"""The protocol of the Language Confusion Benchmark (Marchisio et al., 2024), to the letter.

A reply is cut at the first ``"\\nQ:"`` and stripped of punctuation. Its lines of five or more
tokens go to the detector, and it passes if all are in the expected language. In six languages that
do not use Latin letters, a passing reply is also searched for English words.
"""

import re
import string
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from nblib.errors import NblibError
from nblib.measure.detect import Detector

MIN_TOKENS = 5
WPR_LANGUAGES = frozenset({"ar", "hi", "ja", "ko", "ru", "zh"})
WORD_LISTS = ("lcb", "wordfreq")

_PUNCTUATION = string.punctuation.encode()
# Every entry of either word list has two such letters in a row, so other lines need no search.
_LOWER_CASE_LATIN = re.compile("[a-z]{2}")
# Thai, Lao, Tibetan, Myanmar and Khmer. LCB has none of them, and they put no spaces between words.
_UNSPACED = frozenset({"th", "lo", "bo", "my", "km"})
_UNSPACED_TOKEN = re.compile(r"\S{1,4}")


class LineVerdict(NamedTuple):
    """One reply under the protocol. All but ``skipped`` are None where they do not apply."""

    skipped: bool
    passed: bool | None
    line_acc: float | None
    word_pass: bool | None


def check_lines(
    texts: Sequence[str], languages: Sequence[str], detector: Detector, words: frozenset[str] | None
) -> list[LineVerdict]:
    """Apply the protocol to each text, with one call to the detector for them all.

    Args:
        texts: The replies.
        languages: The code of each one's expected language.
        detector: Labels the lines.
        words: The English words to search for, or None to leave out that search.
    """
    kept = [scored_lines(text, code) for text, code in zip(texts, languages, strict=True)]
    labels = iter(detector.detect([line for lines in kept for line in lines]))
    verdicts = []
    for lines, language in zip(kept, languages, strict=True):
        if not lines:
            verdicts.append(LineVerdict(True, None, None, None))
            continue
        right = [next(labels) for _ in lines].count(language)
        passed, word_pass = right == len(lines), None
        if passed and words is not None and language in WPR_LANGUAGES:
            word_pass = not _has_english_word(lines, language, words)
        verdicts.append(LineVerdict(False, passed, right / len(lines), word_pass))
    return verdicts


def scored_lines(text: str, language: str) -> list[str]:
    """The lines of a reply that the protocol judges, as the detector is to see them."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").partition("\nQ:")[0].strip()
    # Deleting ASCII from the bytes is safe in UTF-8, and many times faster than str.translate.
    text = text.encode(errors="ignore").translate(None, _PUNCTUATION).decode()
    lines = text.replace("—", " ").replace("،", "").split("\n")
    tokenise = tokeniser(language)
    return [line for line in lines if len(line) >= MIN_TOKENS and len(tokenise(line)) >= MIN_TOKENS]


def choose_word_list(word_list: str | None, detector: Detector) -> str:
    """The named list, or else LCB's own with LCB's detector, and one with no download otherwise."""
    if word_list is None:
        return "lcb" if detector.name == "fasttext" else "wordfreq"
    if word_list not in WORD_LISTS:
        raise NblibError(f"Unknown word list {word_list!r}. Choose {' or '.join(WORD_LISTS)}.")
    return word_list


def english_words(word_list: str) -> frozenset[str]:
    """The lower-case English words of four or more letters that make a reply fail ``wpr``."""
    if word_list == "lcb":
        from nblib.data import lcb

        return lcb.english_words()
    return _common_english_words()


@cache
def _common_english_words() -> frozenset[str]:
    from wordfreq import get_frequency_dict

    return frozenset(filter(re.compile("[a-z]{4,}").fullmatch, get_frequency_dict("en", "small")))


def _has_english_word(lines: list[str], language: str, words: frozenset[str]) -> bool:
    tokenise = tokeniser(language)
    return any(
        _LOWER_CASE_LATIN.search(line) and not words.isdisjoint(tokenise(line)) for line in lines
    )


@cache
def tokeniser(language: str) -> Callable[[str], list[str]]:
    """What splits a line of the language into the tokens that the protocol counts."""
    if language == "zh":
        import rjieba

        return rjieba.cut
    if language == "ja":
        from fugashi import Tagger

        tagger = Tagger("-O wakati -b 50000")
        return lambda line: tagger.parse(line).split()
    return _UNSPACED_TOKEN.findall if language in _UNSPACED else str.split
