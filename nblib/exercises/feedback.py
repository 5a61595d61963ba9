"""A check's result as HTML. Whatever comes from a student's code is escaped."""

import re
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from nblib.exercises.exercise import Exercise, Miss, UnreadableError
from nblib.show.style import GREEN, GREY, VERMILION
from nblib.show.text import NO_MATHS, Html, captioned, escaped

_LONGEST = 500  # characters of a value
_PRE = "margin:0.2em 0;padding:0;border:0;background:none;white-space:pre-wrap"


def passes(exercise: Exercise) -> Html:
    """For a student's right answer."""
    headline = f"✓ Correct. Your `{exercise.name}` passes {_all_cases(exercise)}."
    return _box(GREEN, headline, _line("The cells below now use it."))


def book_passes(exercise: Exercise) -> Html:
    """For the solution in a chapter, which has just replaced anything that the reader wrote."""
    headline = f"✓ The book's solution passes {_all_cases(exercise)}."
    advice = "To check yours in a notebook, run your cell and then this one, skipping the solution."
    return _box(GREEN, headline, _line(advice))


def fails(exercise: Exercise, miss: Miss | None) -> Html:
    """For an attempt that is wrong, or with no ``miss``, for a function that does not exist."""
    name = exercise.name
    loan = _line(
        f"So that you can go on, `{name}` is now the book's solution, on loan. Running your own "
        "cell again gives you yours back."
    )
    if miss is None:
        return _box(GREY, f"Not written yet: there is no function `{name}`. Run its cell.", loan)
    if isinstance(miss.got, NotImplementedError):
        headline = f"Not written yet: put your code in place of the `raise` line of `{name}`."
        return _box(GREY, headline, loan)
    cause = _line(f"The likely cause: {miss.explanation}") if miss.explanation else ""
    values = [f"{parameter} = {_shown(value)}" for parameter, value in miss.case.arguments.items()]
    arguments = (
        '<details><summary style="cursor:pointer;display:list-item">The arguments</summary>'
        f"{_block(*values)}</details>"
    )
    headline = f"✗ Not yet. Your `{name}` goes wrong on {miss.case.about}."
    return _box(VERMILION, headline, cause + _what_happened(miss) + arguments + loan)


def _what_happened(miss: Miss) -> str:
    got, expected = miss.got, f"Expected: {_shown(miss.expected)}"
    if isinstance(got, UnreadableError):
        [result] = got.args
        problem = (
            "It returns nothing. Is a `return` missing?"
            if result is None
            else "It returns another kind of thing than its docstring asks for."
        )
        return _line(problem) + _block(expected, f"Yours: {_shown(result)}")
    if isinstance(got, BaseException):
        frames = traceback.extract_tb(got.__traceback__)
        own = [f for f in frames if Path(f.filename).parent != Path(__file__).parent]
        where = [f"Line {frame.lineno}: {frame.line}" for frame in own[:1] if frame.line]
        return _block(*where, f"{type(got).__name__}: {str(got)[:_LONGEST]}")
    return _block(expected, f"Yours: {_shown(got)}")


def _shown(value: Any) -> str:
    if isinstance(value, Tensor):
        numbers = np.array2string(
            value.detach().cpu().double().numpy(), precision=3, separator=", "
        )
        text = f"shape {list(value.shape)}\n{numbers}"
    elif isinstance(value, pd.DataFrame):
        text = f"\n{value.round(3).to_string(index=False)}"
    elif isinstance(value, dict):
        text = "".join(f"\n{key}: {_shown(item)}" for key, item in value.items())
    elif isinstance(value, float):
        text = f"{value:.5g}"
    else:
        text = "a function" if callable(value) else repr(value)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} …"


def _all_cases(exercise: Exercise) -> str:
    count = len(exercise.cases())
    return "both cases" if count == 2 else f"all {count} cases"


def _with_code(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped(text))


def _line(text: str) -> str:
    return f'<div style="margin-top:0.3em">{_with_code(text)}</div>'


def _block(*lines: str) -> str:
    text = escaped("\n".join(lines))
    return f'<pre class="{NO_MATHS}" style="{_PRE}">{text}</pre>'


def _box(colour: str, headline: str, body: str) -> Html:
    style = f"border-left:4px solid {colour};background-color:{colour}1a;padding:0.5em 0.8em"
    box = (
        f'<div role="status" style="{style};text-align:left;font-size:0.9em">'
        f"<b>{_with_code(headline)}</b>{body}</div>"
    )
    return Html(captioned(box, "").markup, headline)
