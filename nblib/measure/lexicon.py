"""What a single word says about its language, from wordfreq's frequency lists.

Detectors read character n-grams and need a sentence. A switch in mid-line has to be placed to the
word, and for that the ratio of a word's frequencies in two languages is far sharper.
"""

import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

_RIVALS = {
    "Latin": ("en", "es", "fr", "pt", "de", "it", "id", "tr", "vi", "nl", "ca", "pl"),
    "Cyrillic": ("ru", "uk", "bg"),
    "Arabic": ("ar", "fa", "ur"),
    "Devanagari": ("hi",),
}
_VOWEL_MARKS = re.compile("[\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
_LIST_NAMES = {"no": "nb", "tl": "fil", "hr": "sh", "bs": "sh"}
# The lists stop at one in a million, which is 3 on the Zipf scale.
UNLISTED = 2.0
FUNCTION_WORD = 5.5
_RARE_ENGLISH = 2.5e-7  # below this, the long list is mostly names, jargon and misspellings


def rivals(script: str) -> tuple[str, ...]:
    """The languages in this script that words are compared across, English first."""
    return _RIVALS.get(script, ())


def has_lexicon(language: str) -> bool:
    """Whether there is a frequency list for the language."""
    return bool(_frequencies(language))


def zipf(word: str, language: str) -> float:
    """Log10 of the word's occurrences in a billion words: 7 for "the", 3 for a rare word."""
    frequencies = _frequencies(language)
    word = _as_listed(word, language)
    # Lists split elisions (l'eau), and keep contractions (it's) whole.
    frequency = frequencies.get(word)
    if not frequency and "'" in word:
        frequency = min(frequencies.get(part, 0) for part in word.split("'"))
    return math.log10(frequency) + 9 if frequency else UNLISTED


def is_function_word(word: str, script: str) -> bool:
    """Whether a word of several letters is among the commonest of a language in its script."""
    return len(word) > 1 and any(zipf(word, code) >= FUNCTION_WORD for code in rivals(script))


def is_unfinished(word: str, language: str) -> bool:
    """Whether the letters are no word of the language, but the start of one."""
    words, start = _sorted_words(language), _as_listed(word, language)
    index = bisect_left(words, start)
    return index < len(words) and words[index] != start and words[index].startswith(start)


def is_known_word(word: str) -> bool:
    """Whether a word in Latin letters is in some language's vocabulary, which "numpy" is not."""
    import wordfreq

    english = wordfreq.get_frequency_dict("en", "large").get(word.replace("’", "'"), 0)
    return english > _RARE_ENGLISH or any(zipf(word, code) > 3.2 for code in _RIVALS["Latin"])


def likeliest(words: Sequence[str], languages: Sequence[str]) -> str:
    """The language under which the words are most probable; the first, in a tie."""
    return max(languages, key=lambda language: sum(zipf(word, language) for word in words))


def listed_share(words: Sequence[str], language: str) -> float:
    """The share of the words that are in the language's list."""
    return sum(zipf(word, language) > UNLISTED for word in words) / max(1, len(words))


def _as_listed(word: str, language: str) -> str:
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace("’", "'")
    if language == "tr":
        word = word.replace("İ", "i").replace("I", "ı").partition("'")[0]
    elif language in ("ar", "fa", "ur", "he"):  # listed without vowel marks
        word = _VOWEL_MARKS.sub("", word)
    return word.casefold()


@cache
def _sorted_words(language: str) -> list[str]:
    return sorted(_frequencies(language))


@cache
def _frequencies(language: str) -> dict[str, float]:
    import wordfreq

    name = _LIST_NAMES.get(language, language)
    if name not in wordfreq.available_languages("small"):
        return {}
    return wordfreq.get_frequency_dict(name, "small")
