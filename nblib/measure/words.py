"""Lines of prose as words, each with what its shape and place say about it."""

import re
from dataclasses import dataclass
from itertools import groupby

import regex

from nblib.measure import lexicon
from nblib.measure.scripts import WORD

_ASIDE = re.compile(
    r"""[(（][^()（）]*(?:[)）]|$) | \[[^\[\]]*(?:\]|$) | "[^"]*(?:"|$) | [“„][^“”„]*(?:[”“]|$)
      | «[^«»]*(?:»|$) | 「[^「」]*(?:」|$) | 『[^『』]*(?:』|$) | 《[^《》]*(?:》|$)
      | (?<![a-zA-Z])['‘][^'‘’]+['’](?![a-zA-Z]) | (?<![*\w])\*[^*\s][^*]*\*(?!\*)""",
    re.VERBOSE,
)
_SENTENCE_BREAK = re.compile(r"[.!?:|…。！？：।؟]")
_GOES_ON = re.compile(r""",? [\w"'*“«]""")  # else a single letter is a label, not "a" or "y"
_LONGEST_ASIDE = 8  # words; a longer one is a passage, not a gloss or a title
_NAME_LINKS = frozenset({"of", "by", "and", "de", "del", "da", "do", "di", "van", "von"})
_LONGEST_LINK = 3  # letters of "of", "the", "de", "van" inside a name


@dataclass(slots=True)
class Word:
    """A run of letters in one script.

    Attributes:
        start: Its first character's index in the reply.
        end: The index after its last.
        text: Its letters, in lower case if its whole sentence is in capitals.
        script: Its script's name.
        opens: Whether it is the first of a sentence.
        symbol: Whether it is an acronym, an identifier, a variable or a unit after a number.
        name: Whether it is capitalised without need, or links two words that are.
        aside: Whether it is in a short bracket or quotation within a longer line.
        cut: Whether the reply ends with it, so that it may be only the start of a word.
    """

    start: int
    end: int
    text: str
    script: str
    opens: bool
    symbol: bool
    name: bool
    aside: bool = False
    cut: bool = False


def words_of(line: str, offset: int = 0) -> list[Word]:
    """The words of one line, which starts at ``offset`` in its reply."""
    matches = list(WORD.finditer(line))
    shouted = _shouted(matches)
    words: list[Word] = []
    previous_end = 0
    for index, match in enumerate(matches):
        (start, end), text, script = match.span(), match[0], str(match.lastgroup)
        gap = line[previous_end:start]
        opens = not words or (gap != " " and bool(_SENTENCE_BREAK.search(gap)))
        symbol = name = False
        if index in shouted:
            text = text.lower()
        else:
            name = text[0].isupper() and not opens
            symbol = text[1:] != text[1:].lower()
        if script in ("Latin", "Greek"):
            beside_digit = gap[-1:].isdigit() or line[end : end + 1].isdigit()
            symbol = symbol or beside_digit or (len(text) == 1 and not _GOES_ON.match(line, end))
        words.append(Word(offset + start, offset + end, text, script, opens, symbol, name))
        previous_end = end
    _join_names(words, line, offset)
    _mark_asides(words, line, offset)
    return words


def _shouted(matches: list[regex.Match[str]]) -> set[int]:
    """The positions of words in capitals that make up a sentence, and so are no acronyms."""
    shouted: set[int] = set()
    for capitals, group in groupby(enumerate(matches), key=lambda pair: pair[1][0].isupper()):
        if not capitals:
            continue
        run = dict(group)
        enough = 2 if len(run) == len(matches) else 4
        if len({match[0] for match in run.values()}) >= enough and any(
            lexicon.is_function_word(match[0], str(match.lastgroup)) for match in run.values()
        ):
            shouted.update(run)
    return shouted


def _join_names(words: list[Word], line: str, offset: int) -> None:
    """Count as names the rest of "The Lord of the Rings": its first word and its links."""
    for index, word in enumerate(words):
        if not word.name or word.text.partition("'")[0].partition("’")[0] == "I":
            word.name = False
            continue
        first = index
        while first > max(0, index - 2) and _is_link(words[first - 1]):
            first -= 1
        head = words[first - 1]
        if first == 0 or not head.text[0].isupper():
            continue
        # An opening word is capitalised anyway: "This is Madrid" holds one name, not three.
        links = [link.text for link in words[first:index]]
        joined = head.name or head.symbol or not links or links[0] in _NAME_LINKS
        if joined and "," not in line[head.end - offset : word.start - offset]:
            for part in words[first - 1 : index]:
                part.name = True


def _is_link(word: Word) -> bool:
    return word.text.islower() and len(word.text) <= _LONGEST_LINK


def _mark_asides(words: list[Word], line: str, offset: int) -> None:
    index = 0
    for match in _ASIDE.finditer(line):
        inside = []
        while index < len(words) and words[index].start < offset + match.end():
            if words[index].start >= offset + match.start():
                inside.append(words[index])
            index += 1
        if len(inside) <= _LONGEST_ASIDE and len(inside) < len(words):
            for word in inside:
                word.aside = True
