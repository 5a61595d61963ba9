"""Exercises on judging replies: how much is confused, the outcome, and the line pass rate."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import pandas as pd

from nblib.exercises.answers import as_text, is_missing
from nblib.exercises.exercise import Case, Exercise
from nblib.measure.intervals import mean_interval
from nblib.measure.outcomes import outcomes
from nblib.measure.protocol import check_lines, tokeniser
from nblib.measure.spans import Span


def _marked(about: str, text: str, *stretches: str) -> Case:
    starts = map(text.index, stretches)
    spans = [Span(at, at + len(s), "en", "word") for at, s in zip(starts, stretches, strict=True)]
    return Case(about, text=text, spans=spans)


def _share(
    text: str, spans: Sequence[Span], counts: Callable[[str], bool] = str.isalpha, extra: int = 0
) -> float:
    inside = {at for span in spans for at in range(span.start, span.end + extra)}
    counted = [at for at, character in enumerate(text) if counts(character)]
    return len(inside.intersection(counted)) / len(counted)


CONFUSED_SHARE = Exercise(
    "confused_share",
    lambda: [
        _marked("a reply that is all in English", "It is blue.", "It is blue"),
        _marked("a reply with no confusion", "Es azul."),
        _marked("one English word", "El cielo es blue, sin nubes.", "blue"),
        _marked("two stretches", "The cielo es azul and clear.", "The", "and clear"),
        _marked("an English word inside Chinese", "天空是blue色的。", "blue"),
    ],
    _share,
    float,
    {
        "you count spaces and punctuation too, so even a wholly English reply falls short of 1. "
        "Count only what `str.isalpha` accepts.": lambda t, s: _share(t, s, lambda _: True),
        "you look at the first stretch only. A reply can go wrong more than once.": (
            lambda t, s: _share(t, s[:1])
        ),
        "`span.end` is the index after the last character, as in a slice, so that character is "
        "not in the stretch.": lambda t, s: _share(t, s, extra=1),
        "you return a percentage. Give a share, from 0 to 1.": lambda t, s: 100 * _share(t, s),
    },
)

_FAULTS = ("confused", "echo", "loop", "empty")


def _faulty(about: str, *faults: str) -> Case:
    return Case(about, **{fault: fault in faults for fault in _FAULTS})


def _outcome(*faults: bool) -> str:
    reply = dict(zip(_FAULTS, faults, strict=True), clean=not any(faults))
    return outcomes(pd.DataFrame([reply]))[0]


OUTCOME = Exercise(
    "outcome",
    lambda: [
        _faulty("a reply with no fault"),
        _faulty("a confused reply", "confused"),
        _faulty("an echo", "echo"),
        _faulty("a loop", "loop"),
        _faulty("an empty reply", "empty"),
        _faulty("a loop in the wrong language", "confused", "loop"),
        _faulty("an echo that slips into English", "confused", "echo"),
        _faulty("an echo that goes round and round", "echo", "loop"),
    ],
    _outcome,
    as_text,
    {
        "you let another fault hide confusion. The rate of confusion would then fall whenever a "
        "model got worse in other ways, so test for it first.": (
            lambda confused, *others: _outcome(confused and not any(others), *others)
        ),
        "you test for a loop before an echo. A prompt repeated many times is still an echo.": (
            lambda confused, echo, loop, empty: _outcome(confused, echo and not loop, loop, empty)
        ),
        "an empty reply comes out clean. A model that says nothing would get a perfect score.": (
            lambda confused, echo, loop, _: _outcome(confused, echo, loop, False)
        ),
    },
)

_SPANISH, _ENGLISH = "El cielo es de color azul", "The sky is a deep blue"


def _detect(lines: Sequence[str]) -> list[str]:
    """A detector that is right about these few lines."""
    if isinstance(lines, str):
        raise TypeError("detect takes a list of lines, and returns a list of language codes")
    return ["en" if "sky" in line else "es" if line.isascii() else "zh" for line in lines]


def _answer(about: str, *lines: str, language: str = "es") -> Case:
    text, words = "\n".join(lines), tokeniser(language)
    return Case(about, answer=text, language=language, words=words, detect=_detect)


def _line_accuracy(answer: str, language: str, *_: Any) -> float | None:
    detector: Any = SimpleNamespace(detect=_detect)
    return check_lines([answer], [language], detector, None)[0].line_acc


def _with_shortest(fewest: int, split: Any = None) -> Callable[..., float | None]:
    def accuracy(answer: str, language: str, words: Any, _: Any) -> float | None:
        lines = [line for line in answer.split("\n") if len((split or words)(line)) >= fewest]
        return _detect(lines).count(language) / len(lines) if lines else None

    return accuracy


SHARE_OF_RIGHT_LINES = Exercise(
    "share_of_right_lines",
    lambda: [
        _answer("one Spanish line", _SPANISH),
        _answer("one English line among four", _SPANISH, _ENGLISH, _SPANISH, _SPANISH),
        _answer("a reply that is all in English", _ENGLISH),
        _answer("an English line of four words", _SPANISH, "The sky is blue"),
        _answer("an English line of just five words", _SPANISH, "The sky is very blue"),
        _answer("a reply with no long line", "Blue sky"),
        _answer("a Chinese line", "天空是蓝色的因为空气散射了阳光", _ENGLISH, language="zh"),
    ],
    _line_accuracy,
    lambda share: None if is_missing(share) else float(share),
    {
        "you judge short lines too. A detector guesses on those, so leave out any line of fewer "
        "than five words.": _with_shortest(1),
        "a line of exactly five words counts.": _with_shortest(6),
        "you split at spaces, and Chinese has none, so all its lines look one word long. Use "
        "`words(line)`.": _with_shortest(5, str.split),
        "a reply with no long line gets 0. It is skipped, not failed: return None.": (
            lambda *case: _line_accuracy(*case) or 0
        ),
        "a reply with no long line gets 1. It is skipped, not passed: return None.": (
            lambda *case: 1 if (share := _line_accuracy(*case)) is None else share
        ),
    },
)


def _percent(values: Any) -> float:
    return 100 * mean_interval(values)[0]


def _pass_rate(shares: Sequence[float | None]) -> float:
    return _percent(share == 1 for share in shares if share is not None)


LINE_PASS_RATE = Exercise(
    "line_pass_rate",
    lambda: [
        Case("three right replies and a wrong one", shares=[1.0, 1.0, 0.0, 1.0]),
        Case("replies that are partly right", shares=[1.0, 0.5, 0.75, 0.0]),
        Case("a set with skipped replies", shares=[1.0, None, 0.0, None, 1.0]),
    ],
    _pass_rate,
    float,
    {
        "this is line accuracy, which gives part marks. LPR fails a reply for one wrong line.": (
            _percent
        ),
        "skipped replies count as failures. Leave them out of the denominator too.": (
            lambda shares: _percent(share == 1 for share in shares)
        ),
        "replies that score 0 are left out with the skipped ones, because `if share` is false for "
        "both. Test `share is not None`.": lambda shares: _pass_rate([s for s in shares if s]),
        "you return a share. Give a percentage.": lambda shares: _pass_rate(shares) / 100,
    },
)

EXERCISES = (CONFUSED_SHARE, OUTCOME, SHARE_OF_RIGHT_LINES, LINE_PASS_RATE)
