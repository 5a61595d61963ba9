"""Finding the runs of words, within one line, that are not in the expected language.

A word in a foreign script speaks for itself. Within the language's own script, each word weighs for
a rival language by the log ratio of its two frequencies, and a stretch is a run whose total is too
large for chance. Names, symbols and asides never weigh for a rival.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from nblib.measure import lexicon
from nblib.measure.scripts import SCRIPT_LANGUAGES, is_simplified_chinese, scripts_of
from nblib.measure.words import Word

# Evidence is in powers of ten. Borrowed terms ("machine learning") stay under the first figure.
_IN_LINE_EVIDENCE = 6.0
_SENTENCE_EVIDENCE = 3.5
_LINE_EVIDENCE = 2.3
_NEUTRAL = 0.5
_COMMON_ZIPF = 4.3
_SHORTEST_TITLE = 5  # words; a shorter line in capitals is as likely to be a name

# Replies of one word that other languages quote so often that frequency cannot place them.
_ENGLISH_REMARKS = frozenset(
    {"yes", "sure", "hello", "thanks", "sorry", "certainly", "absolutely", "answer", "welcome"}
)
_UNITS_AND_ABBREVIATIONS = re.compile(
    r"[kcmnμµd]?[mglsw]|[kmgt]?(?:b|bps|hz|wh)|k?cal|m?mol|min|sec|lbs?|oz|ft|mph|[fr]ps|[brp]pm"
    r"|dpi|px|[ap]m|vs|etc|et|al|sin|cos|tan|log|ln|exp|max|lim|d[xyt]|[ivx]+|app|ok|."
)
_HEADING = re.compile(r"\s*(?:#+ .*|\*\*[^*]+\*\*:?|[^-*•\d].*:\**)\s*")
_LIST_ITEM = re.compile(r"\s*(?:[-*•+]\s|\d+[.)]|\|)")


class Stretch(NamedTuple):
    """Neighbouring words in an unintended language."""

    words: list[Word]
    language: str


def find_stretches(line: str, words: list[Word], language: str) -> Iterator[Stretch]:
    """The stretches of one line, in no particular order."""
    own_scripts = scripts_of(language)
    if language in ("zh", "ja") and (other := _other_han_language(line, words, language)):
        yield Stretch(words, other)
        return
    # Foreign Han and kana are one run, since Japanese mixes them.
    merged = {"Kana": "Han"} if own_scripts.isdisjoint({"Han", "Kana"}) else {}
    for script, group in groupby(words, key=lambda word: merged.get(word.script, word.script)):
        run = list(group)
        is_title = len(run) == len(words) and _is_title(line, run)
        if script in own_scripts:
            yield from _in_own_script(run, language, len(run) == len(words), is_title)
        elif script == "Latin":
            yield from _in_latin_script(run, language, len(run) == len(words), is_title)
        elif not _is_notation(run, language):
            yield Stretch(run, _language_of(run))


def _language_of(run: list[Word]) -> str:
    script = "Kana" if any(word.script == "Kana" for word in run) else run[0].script
    candidates = lexicon.rivals(script) or (SCRIPT_LANGUAGES[script],)
    texts = [word.text for word in run]
    best = lexicon.likeliest(texts, candidates)
    # A word that several languages share goes to the one that models slip into most.
    lead = sum(_weight(text, best, candidates[0]) for text in texts)
    return best if lead >= 1 else candidates[0]


def _is_notation(run: list[Word], language: str) -> bool:
    """Greek letters as symbols, and the Hanja that Korean gives in brackets."""
    if run[0].script == "Greek":
        return all(len(word.text) <= 2 for word in run)
    return language == "ko" and all(word.script == "Han" and word.aside for word in run)


def _other_han_language(line: str, words: list[Word], language: str) -> str | None:
    """Japanese for a line full of kana, and Chinese for a sentence without any."""
    kana = sum(len(word.text) for word in words if word.script == "Kana")
    han = sum(len(word.text) for word in words if word.script == "Han")
    if language == "zh":
        return "ja" if kana >= 3 and 2 * kana >= han else None
    is_sentence = han >= 8 and any(mark in line for mark in "，。？！")
    return "zh" if not kana and han and (is_sentence or is_simplified_chinese(line)) else None


def _is_title(line: str, words: list[Word]) -> bool:
    """Whether capitals in this line mark a heading, so that they say nothing about names."""
    if _HEADING.fullmatch(line):
        return True
    return len(words) >= _SHORTEST_TITLE and not _LIST_ITEM.match(line)


def _in_latin_script(
    run: list[Word], language: str, whole_line: bool, is_title: bool
) -> Iterator[Stretch]:
    """Latin letters in a language that has its own: any ordinary word is foreign."""
    ordinary = [index for index, word in enumerate(run) if _is_ordinary(word)]
    if whole_line and (ordinary or _reads_as_foreign(run, language, is_title)):
        yield Stretch(run, _language_of(run))
    elif ordinary:
        first, last = ordinary[0], ordinary[-1]
        opening = max((i for i in range(first + 1) if run[i].opens), default=0)
        if run[opening].opens or not run[opening].symbol and _is_common(run[opening]):
            first = opening
        while first < last < len(run) - 1 and not run[last + 1].opens:
            last += 1
        stretch = run[first : last + 1]
        yield Stretch(stretch, _language_of(stretch))
    elif run[0].opens and run[0].text.lower() in _ENGLISH_REMARKS and len(run) == 1:
        yield Stretch(run, "en")


def _is_ordinary(word: Word) -> bool:
    if word.name or word.symbol or word.aside or not word.text.islower():
        return False
    return not _UNITS_AND_ABBREVIATIONS.fullmatch(word.text) and lexicon.is_known_word(word.text)


def _is_common(word: Word) -> bool:
    return lexicon.zipf(word.text, "en") >= lexicon.FUNCTION_WORD


def _reads_as_foreign(run: list[Word], language: str, is_title: bool) -> bool:
    """Whether a line of capitalised Latin words is a heading or a remark, and not a name."""
    words = [word for word in run if not word.symbol]
    if len(words) == 1 and words[0].text.lower() in _ENGLISH_REMARKS:
        return True
    if is_title or (len(words) > 1 and not any(word.name or word.aside for word in words)):
        rival = _language_of(run)
        return sum(_weight(word.text, rival, language) for word in words) >= _LINE_EVIDENCE
    return False


def _weight(text: str, rival: str, language: str) -> float:
    return lexicon.zipf(text, rival) - lexicon.zipf(text, language)


@lru_cache(maxsize=1 << 16)
def _weights(text: str, script: str, language: str) -> tuple[float, ...]:
    own = lexicon.zipf(text, language)
    return tuple(lexicon.zipf(text, rival) - own for rival in lexicon.rivals(script))


def _in_own_script(
    run: list[Word], language: str, whole_line: bool, is_title: bool
) -> Iterator[Stretch]:
    script = run[0].script
    if language == "ja" and script == "Han":
        yield from (Stretch([word], "zh") for word in run if is_simplified_chinese(word.text))
    if not lexicon.rivals(script) or not lexicon.has_lexicon(language):
        return
    if (
        whole_line
        and not is_title
        and len(run) == 1
        and run[0].text.lower() not in _ENGLISH_REMARKS
        and run[0].text[0].isupper()
    ):
        return  # a name, for all that we can tell
    if whole_line and len(run) == 1 and run[0].text.lower() in _ENGLISH_REMARKS:
        if language != "en" and lexicon.zipf(run[0].text, language) < 5:
            yield Stretch(run, "en")
        return
    is_title = is_title and all(
        word.name or word.opens or word.symbol or len(word.text) <= 4 for word in run
    )
    muted = [word.symbol or word.aside or (word.name and not is_title) for word in run]
    muted[-1] |= run[-1].cut and lexicon.is_unfinished(run[-1].text, language)
    by_rival = zip(*(_weights(word.text, script, language) for word in run), strict=True)
    found = []
    for rival, raw in zip(lexicon.rivals(script), by_rival, strict=True):
        if max(raw) < 1:
            continue
        weights = [min(w, 0.0) if mute else w for w, mute in zip(raw, muted, strict=True)]
        weights = [0.0 if word.aside else w for w, word in zip(weights, run, strict=True)]
        for first, last, evidence in _heaviest_runs(weights):
            first, last = _to_sentence_edges(run, raw, first, last)
            if evidence >= _needed(run, first, last, whole_line, rival):
                found.append((evidence, first, last, rival))
    taken: set[int] = set()
    for _, first, last, rival in sorted(found, key=lambda candidate: -candidate[0]):
        if taken.isdisjoint(range(first, last)):
            taken.update(range(first, last))
            yield Stretch(run[first:last], rival)
    if script == "Latin" and language != "en":
        for index, word in enumerate(run):
            if index not in taken and not muted[index] and _is_english_only(word.text, language):
                yield Stretch([word], "en")


@lru_cache(maxsize=1 << 16)
def _is_english_only(text: str, language: str) -> bool:
    """An everyday English word that the language has not borrowed, however rarely."""
    return (
        text.islower()
        and len(text) >= 4
        and lexicon.zipf(text, "en") >= _COMMON_ZIPF
        and lexicon.zipf(text, language) == lexicon.UNLISTED
    )


def _heaviest_runs(weights: list[float]) -> Iterator[tuple[int, int, float]]:
    """Runs ``[first, last)`` of locally greatest total, with that total."""
    first = last = 0
    total = best = 0.0
    for index, weight in enumerate([*weights, float("-inf")]):
        total += weight
        if total > best:
            best, last = total, index + 1
        elif total <= 0 or total < best - _IN_LINE_EVIDENCE:
            if best >= _LINE_EVIDENCE:
                yield first, last, best
            first, total, best = index + 1, 0.0, 0.0


def _to_sentence_edges(
    run: list[Word], weights: tuple[float, ...], first: int, last: int
) -> tuple[int, int]:
    """Move a run's ends to those of its sentences, across words that could be either language."""
    # A shared word or two ("No.", "a") at the end of the sentence before is not the switch.
    for index in range(first + 1, min(first + 3, last)):
        if run[index].opens and not run[first].opens and sum(weights[first:index]) < 1:
            first = index
    start = first
    while start > 0 and not run[start].opens and weights[start - 1] > -_NEUTRAL:
        start -= 1
    if run[start].opens:
        first = start
    while last < len(run) and not run[last].opens and weights[last] > -_NEUTRAL:
        last += 1
    return first, last


def _needed(run: list[Word], first: int, last: int, whole_line: bool, rival: str) -> float:
    """The evidence that a run needs: the more of the line it fills, the less like a loan it is."""
    fills_sentence = run[first].opens and (last == len(run) or run[last].opens)
    # A switch that the token limit cut short had no time to build up its evidence.
    cut_short = run[last - 1].cut and any(
        _is_common(word) and not word.aside for word in run[first:last]
    )
    if whole_line and last - first == len(run):
        needed = _LINE_EVIDENCE
    elif fills_sentence or cut_short or all(word.aside for word in run[:first] + run[last:]):
        needed = _SENTENCE_EVIDENCE
    else:
        needed = _IN_LINE_EVIDENCE
    # The other rivals have many chances to fit by luck, and models seldom slip into them.
    return needed if rival == "en" else needed + 1.5
