"""Where a reply is in an unintended language. The first such place is its confusion point."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from nblib.measure import lexicon
from nblib.measure.detect import Detector, load_detector
from nblib.measure.languages import language_code
from nblib.measure.prose import prose_of
from nblib.measure.protocol import MIN_TOKENS
from nblib.measure.reasoning import split_reasoning
from nblib.measure.scripts import UNSPACED_SCRIPTS, scripts_of
from nblib.measure.stretches import Stretch, find_stretches
from nblib.measure.words import Word, words_of

_FAMILIAR_SHARE = 0.7  # of a line's words; with fewer in the language's list, the detector is asked
_LONGEST_TERM = 3  # words


class Span(NamedTuple):
    """A stretch of a completion in an unintended language.

    Attributes:
        start: The index of its first character.
        end: The index after its last.
        language: The code of the language that it seems to be in.
        kind: ``line`` for a whole line or five words of one, and ``word`` for less.
    """

    start: int
    end: int
    language: str
    kind: Literal["line", "word"]


class Confusion(NamedTuple):
    """A reply's spans, and whether one is in a script foreign to its language and its prompt."""

    spans: list[Span]
    stray: bool


def confused_spans(
    completion: str, language: str, prompt: str = "", detector: Detector | None = None
) -> list[Span]:
    """The stretches of a completion that are in an unintended language, in order.

    Reasoning blocks, code, addresses, acronyms, names, short glosses and quotations of the prompt
    are not marked. A span starts at a letter, after any quotes, digits and mark-up.

    Args:
        completion: The reply, unchanged.
        language: The language that it should be in.
        prompt: What it replies to.
        detector: Judges the lines that word frequencies cannot. By default, Lingua.
    """
    language = language_code(language)
    detector = detector or load_detector(languages=[language])
    detector.require([language])
    return find_confusion([completion], [language], [prompt or ""], detector)[0].spans


def find_confusion(
    completions: Sequence[str], languages: Sequence[str], prompts: Sequence[str], detector: Detector
) -> list[Confusion]:
    """The confusion in each of many replies, with one call to the detector for them all."""
    replies = [_Reply(*fields) for fields in zip(completions, languages, prompts, strict=True)]
    doubts = [(reply, words) for reply in replies for words in reply.doubtful_lines]
    labels = detector.detect([" ".join(w.text for w in words).lower() for _, words in doubts])
    for (reply, words), label in zip(doubts, labels, strict=True):
        reply.settle(words, label)
    return [reply.confusion() for reply in replies]


class _Reply:
    """One reply's stretches, as they are found."""

    def __init__(self, completion: str, language: str, prompt: str) -> None:
        self.language, self.prompt = language, prompt
        self.own_scripts = scripts_of(language)
        self.stretches: list[tuple[Stretch, bool]] = []  # each with whether it fills its line
        self.doubtful_lines: list[list[Word]] = []
        self.unmarked: list[Word] = []  # in the language's own scripts
        answer_start = split_reasoning(completion)[1]
        for line, words in _lines(completion[answer_start:], answer_start):
            found = list(find_stretches(line, words, language))
            self.stretches += [(stretch, len(stretch.words) == len(words)) for stretch in found]
            own = [word for word in words if word.script in self.own_scripts]
            marked = {word.start for stretch in found for word in stretch.words}
            unmarked = [word for word in own if word.start not in marked]
            self.unmarked += unmarked
            if len(unmarked) == len(own) and self._is_doubtful(own):
                self.doubtful_lines.append(own)

    def _own_size(self, word: Word) -> float:
        """How many words of the language this is: none for a name, which any language may hold."""
        if word.script in UNSPACED_SCRIPTS:
            return len(word.text) / 2
        if word.script != "Latin" or self.language == "en":
            return 1
        own, english = lexicon.zipf(word.text, self.language), lexicon.zipf(word.text, "en")
        return not word.symbol and (own > english + 1 or english == lexicon.UNLISTED)

    def _is_doubtful(self, words: list[Word]) -> bool:
        plain = [word.text for word in words if not (word.name or word.symbol or word.aside)]
        if len(plain) < MIN_TOKENS or words[0].script in UNSPACED_SCRIPTS | {"Hangul"}:
            return False
        return lexicon.listed_share(plain, self.language) < _FAMILIAR_SHARE

    def settle(self, words: list[Word], label: str | None) -> None:
        """Mark a doubtful line if the detector names another language, and its words allow that."""
        if label is None or label == self.language:
            return
        if lexicon.has_lexicon(label) and lexicon.has_lexicon(self.language):
            plain = [word.text for word in words if not (word.name or word.symbol or word.aside)]
            if lexicon.listed_share(plain, label) < _FAMILIAR_SHARE:
                return
        self.stretches.append((Stretch(words, label), True))

    def confusion(self) -> Confusion:
        spans, stray = [], False
        for stretch, fills_line in self.stretches:
            if self._is_from_prompt(stretch.words, fills_line):
                continue
            words = self._without_leading_names(stretch.words)
            kind: Literal["line", "word"] = (
                "line" if fills_line or len(words) >= MIN_TOKENS else "word"
            )
            spans.append(Span(words[0].start, words[-1].end, stretch.language, kind))
            stray = stray or any(
                word.script not in self.own_scripts and word.script not in self._prompt_scripts
                for word in words
            )
        return Confusion(_without_overlaps(spans), stray)

    def _is_from_prompt(self, words: list[Word], fills_line: bool) -> bool:
        """Whether a reply that is otherwise in its language is quoting, or using a given term."""
        if not self.prompt or self._own_words < len(words) / 2:
            return False
        texts = [word.text.casefold() for word in words]
        script = words[0].script
        if script != "Latin" and script not in self.own_scripts and script in self._prompt_scripts:
            # A question about a foreign word invites others in its script, but not whole lines.
            if not fills_line and len(words) <= _LONGEST_TERM:
                return True
            if script in UNSPACED_SCRIPTS:
                return all(text in self._prompt_text for text in texts)
        if len(words) <= _LONGEST_TERM:
            return all(f" {text} " in self._prompt_text for text in texts)
        return f" {' '.join(texts)} " in self._prompt_text

    def _without_leading_names(self, words: list[Word]) -> list[Word]:
        """In "NASA is an agency", the language is not chosen until the second word."""
        for index, word in enumerate(words):
            if not (word.symbol or word.aside or word.text in self._prompt_names):
                return words[index:]
        return words

    @cached_property
    def _own_words(self) -> float:
        return sum(map(self._own_size, self.unmarked))

    @cached_property
    def _prompt_words(self) -> list[Word]:
        return [word for line in self.prompt.split("\n") for word in words_of(line)]

    @cached_property
    def _prompt_text(self) -> str:
        return f" {' '.join(word.text for word in self._prompt_words).casefold()} "

    @cached_property
    def _prompt_names(self) -> set[str]:
        return {
            word.text
            for word in self._prompt_words
            if word.name
            and not word.opens
            and lexicon.zipf(word.text, "en") < lexicon.FUNCTION_WORD
        }

    @cached_property
    def _prompt_scripts(self) -> set[str]:
        """An acronym or a name does not make Latin one of the prompt's scripts."""
        return {
            word.script
            for word in self._prompt_words
            if word.script != "Latin" or word.text.islower()
        }


def _lines(text: str, offset: int) -> Iterator[tuple[str, list[Word]]]:
    end = offset + len(text.rstrip("\ufffd"))
    for line in prose_of(text).splitlines(keepends=True):
        if words := words_of(line.rstrip(), offset):
            words[-1].cut = words[-1].end == end
            yield line.rstrip(), words
        offset += len(line)


def _without_overlaps(spans: list[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept
