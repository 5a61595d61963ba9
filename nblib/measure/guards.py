"""Replies that are in the right language and still say nothing: empty ones, echoes and loops.

Text is compared in *units*: words and numbers, or single characters in scripts without spaces.
"""

import re
import unicodedata
from itertools import pairwise

import regex

from nblib.measure.prose import prose_of

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNIT = regex.compile(
    rf"[[{_UNSPACED}]&&\p{{L}}]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+", regex.VERSION1
)
_UNSPACED_UNIT = regex.compile(f"[{_UNSPACED}]")
_CONTENT = regex.compile(r"[\p{L}\p{N}\p{Emoji_Presentation}]")
_LIST_NUMBER = re.compile(r"(?<!\S)\d{1,3}[.)、](?!\d)")
_QUESTION_END = re.compile(r"[?？؟]\W*\Z")
_STATEMENT_END = re.compile(r"[.!。！।][\s\"”»*]*\Z")
_STUTTER = regex.compile(r"(\p{L}[\p{L}\p{M}]{0,7}?)\1{7}|([^\s\w*=#|.─━—–-]{1,4}?)\2{19}")
_SHORTEST_PASSAGE = 30  # words
_LONGEST_PERIOD = 120  # units
_REPEAT = re.compile(rf"(.{{1,{_LONGEST_PERIOD}}}?)\1+", re.DOTALL)


def is_empty(answer: str) -> bool:
    """Whether there is no letter, digit or emoji in the answer."""
    return not _CONTENT.search(answer)


def is_echo(answer: str, prompt: str) -> bool:
    """Whether the answer repeats the prompt, perhaps cut off, and adds next to nothing.

    Restating the question and then answering it is no echo, nor is an answer picked out of a
    passage in the prompt.
    """
    if not prompt:
        return False
    said, asked = _units(answer), _units(prompt)
    if not said or not asked:
        return False
    asks = bool(_QUESTION_END.search(answer[-20:]))
    cut_off = not asks and not _STATEMENT_END.search(answer[-20:])
    if cut_off and len(said) > 1:
        said = _with_last_word_finished(said, asked)
    if said == asked:
        return True
    # The prompt is taken as a ring, so that a second round of it counts as copied too.
    pairs = set(pairwise([*asked, asked[0]]))
    links = [pair in pairs for pair in pairwise(said)]
    copied = [left or right for left, right in pairwise([False, *links, False])]
    if sum(copied) < (0.7 if asks else 0.9) * len(said):
        return False
    if not asks and not copied[-1] and _size(said[-_trailing_new(copied) :]) >= 1:
        return False  # it went on to answer
    from_the_start = not set(pairwise(asked[:3])).isdisjoint(pairwise(said[:6]))
    # A long prompt holds a passage, much of which a good answer may copy without the instruction.
    enough = 0.6 if from_the_start or _size(asked) < _SHORTEST_PASSAGE else 0.9
    if len(pairs.intersection(pairwise(said))) >= enough * (len(set(pairwise(asked))) or 1):
        return True
    return (asks or (cut_off and from_the_start)) and _size(said) >= 2.5


def recites(answer: str, instruction: str) -> bool:
    """Whether the answer has three words in a row of an instruction that it should only obey."""
    said, told = f" {' '.join(_units(answer))} ", _units(instruction)
    runs = (told[start : start + n] for start in range(len(told)) for n in (3, 6))
    return any(_size(run) >= 3 and f" {' '.join(run)} " in said for run in runs)


def is_loop(answer: str) -> bool:
    """Whether the answer is mostly one phrase over and over, or ends stuck on one."""
    prose = prose_of(answer)
    if (stutter := _STUTTER.search(prose)) and len(stutter[0]) >= 8:
        stuck = prose[stutter.start() :].count(stutter[1] or stutter[2])
        if stuck >= 20 or 2 * stuck * len(stutter[1] or stutter[2]) >= len(prose.strip()):
            return True
    units = _units(_LIST_NUMBER.sub(" ", prose))
    if len(units) - len(set(units)) < 2:
        return False
    if cut_off := not _STATEMENT_END.search(answer[-20:]):
        units = _with_last_word_finished(units, units[:-1])
    return _repeats_in_a_row(units, cut_off) or _mostly_said_before(units)


def _units(text: str) -> list[str]:
    return _UNIT.findall(unicodedata.normalize("NFKC", text).casefold())


def _size(units: list[str]) -> float:
    """The length in words, taking two characters of an unspaced script as one."""
    return sum(0.5 if _UNSPACED_UNIT.match(unit) else 1 for unit in units)


def _trailing_new(copied: list[bool]) -> int:
    return copied[::-1].index(True)


def _with_last_word_finished(said: list[str], source: list[str]) -> list[str]:
    """Complete a last word that the token limit cut short, if the source has it in that place."""
    for before, word in pairwise([source[-1], *source]):
        if before == said[-2] and word.startswith(said[-1]):
            return [*said[:-1], word]
    return said


def _repeats_in_a_row(units: list[str], cut_off: bool) -> bool:
    # One character for each distinct unit lets a regular expression look for the repeats.
    symbols: dict[str, str] = {}
    coded = "".join(symbols.setdefault(unit, chr(len(symbols) % 0x110000)) for unit in units)
    for match in _REPEAT.finditer(coded):
        (start, end), period = match.span(), len(match[1])
        while end < len(coded) and coded[end] == coded[end - period]:
            end += 1  # a last round that was cut off
        if all(unit.isdigit() for unit in units[start : start + period]) and end - start < 20:
            continue
        rounds, size = (end - start) / period, _size(units[start:end])
        share = (end - start) / len(units)
        if size >= 4 and (rounds >= 3 and share >= 0.5 or cut_off and share == 1):
            return True
        if rounds >= 3 and end - start >= 6 and share >= 0.8:
            return True  # all there is room for in a short reply of single characters
        if size / rounds >= 2.5 and share >= 0.75:
            return True
        if rounds >= 4 and size >= 6 and (end == len(units) or size >= 30):
            return True
    return False


def _mostly_said_before(units: list[str]) -> bool:
    """Loops that vary a little from round to round."""
    grams = list(zip(units, units[1:], units[2:], units[3:], strict=False))
    return len(grams) >= 12 and len(set(grams)) <= 0.45 * len(grams)
