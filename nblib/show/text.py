"""Prompts and replies as HTML, with their confused stretches marked.

A browser shapes Arabic, Hindi and Chinese properly, which a plot does not. Styles are inline and
translucent, so the same mark-up reads on a light or dark page, in an untrusted notebook and in a
stand-alone report. Only the standard library is imported here.
"""

import html
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

# MathJax skips elements of these classes, so "$5 or $6" in a reply stays as it was written.
NO_MATHS = "tex2jax_ignore mathjax_ignore"

# Control characters and lone surrogates, which HTML and UTF-8 cannot carry.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_TEXT_STYLE = (
    "display:block;white-space:pre-wrap;overflow-wrap:anywhere;"
    "unicode-bidi:plaintext;text-align:start"
)
# The underline carries the mark for readers who cannot see the tint.
_MARK_STYLE = (
    "background-color:rgba(213,94,0,0.2);color:inherit;padding:0;border-bottom:2px solid #d55e00"
)
_CARD_STYLE = "border:1px solid rgba(128,128,128,0.4);border-radius:6px;padding:0.5em 0.8em"
_SMALL_STYLE = "font-size:0.8em;opacity:0.85"


class Span(Protocol):
    """A stretch of a text, in characters: ``text[start:end]``."""

    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


@dataclass(frozen=True)
class Html:
    """Mark-up that is already safe. It displays itself in a notebook, and may be a table's cell."""

    markup: str
    summary: str = "HTML view"

    def _repr_html_(self) -> str:
        return self.markup

    def __repr__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class Reply:
    """One reply to show: who gave it, its confused stretches, and a remark such as its verdict."""

    text: str
    spans: Sequence[Span] = ()
    label: str = "Reply"
    note: str = ""


def escaped(text: str) -> str:
    """``text`` as HTML that shows it literally, in an element or in a quoted attribute."""
    return html.escape(_UNPRINTABLE.sub("\ufffd", text))


def marked_html(text: str, spans: Iterable[Span] = (), language: str = "") -> str:
    """A block of HTML that shows ``text`` literally, with ``spans`` marked.

    Each line takes the direction of its first letter and is isolated from the page, so an English
    line in an Arabic reply reads properly and neither disturbs what surrounds it.

    Args:
        text: Any text, however untrusted.
        spans: The stretches to mark. They may overlap and come in any order.
        language: The intended language's code, from which a browser chooses its fonts.
    """
    pieces, position = [], 0
    for span in sorted(spans, key=lambda span: span.start):
        start = max(span.start, position)
        if stretch := text[start : span.end]:
            pieces.append(escaped(text[position:start]))
            pieces.append(f'<mark style="{_MARK_STYLE}">{escaped(stretch)}</mark>')
            position = span.end
    pieces.append(escaped(text[position:]))
    return (
        f'<bdi class="{NO_MATHS}" lang="{escaped(language)}" style="{_TEXT_STYLE}">'
        f"{''.join(pieces)}</bdi>"
    )


def captioned(body: str, caption: str) -> Html:
    """Wrap safe mark-up as a figure, with a plain-text caption under it if there is one."""
    legend = (
        '<figcaption style="font-size:0.9em;text-align:left;margin-top:0.5em">'
        f"{escaped(caption)}</figcaption>"
    )
    return Html(
        f'<figure class="nblib {NO_MATHS}" style="margin:0.6em 0;max-width:100%">'
        f"{body}{legend if caption else ''}</figure>",
        caption or Html.summary,
    )


def exchange(prompt: str, *replies: Reply, language: str = "", caption: str = "") -> Html:
    """A prompt above its replies, which stand side by side where there is room."""
    asked = _card(Reply(prompt, label="Prompt"), language, "background-color:rgba(128,128,128,0.1)")
    answers = "".join(
        _card(reply, language, "flex:1 1 13em;min-width:0;margin:3px") for reply in replies
    )
    row = f'<div style="display:flex;flex-wrap:wrap;margin:3px -3px 0">{answers}</div>'
    return captioned(asked + row, caption)


def _card(reply: Reply, language: str, style: str) -> str:
    label = f'<div style="{_SMALL_STYLE};font-weight:bold">{escaped(reply.label)}</div>'
    body = marked_html(reply.text, reply.spans, language) if reply.text.strip() else "<i>empty</i>"
    note = f'<div style="{_SMALL_STYLE}">{escaped(reply.note)}</div>' if reply.note else ""
    return f'<div style="{_CARD_STYLE};{style}">{label}{body}{note}</div>'
