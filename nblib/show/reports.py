"""Stand-alone HTML reports: one file, with no script and nothing to fetch.

A report's template extends ``templates/base.html``, which has the blocks ``title`` and ``content``,
and may import the macros ``score_tables`` and ``excerpt`` from ``templates/parts.html``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nblib.show.plain import MEANINGS, Row, blocks, footnote
from nblib.show.text import Span, marked_html

LONGEST_EXCERPT = 1500  # characters
_LEAD_IN = 300  # characters shown before a first mark that would otherwise be out of sight
_MOST_MARKS = 40


class Mark(NamedTuple):
    """A stretch to mark: ``text[start:end]``."""

    start: int
    end: int


@dataclass(frozen=True)
class Example:
    """One reply in a report.

    Attributes:
        origin: Where to find it, such as the file and the line.
        language: The code of the expected language.
        tags: Short verdicts on it.
        prompt: What it replies to, or "".
        reasoning: Its reasoning block, or "".
        answer: The rest of it.
        spans: The stretches of ``answer`` to mark.
    """

    origin: str
    language: str
    tags: Sequence[str]
    prompt: str
    reasoning: str
    answer: str
    spans: Sequence[Span]


@dataclass(frozen=True)
class Section:
    """The replies of one kind: how many there are, and some of them. Only faults start unfolded."""

    title: str
    explanation: str
    count: int
    examples: Sequence[Example]
    is_fault: bool = True


def score_report(
    scores: Sequence[Row], sections: Sequence[Section], files: Sequence[str], notes: Sequence[str]
) -> str:
    """The page for ``nblib score --report``.

    Args:
        scores: The rows of ``score``.
        sections: The failing replies, by kind.
        files: The names of the files that were scored.
        notes: What was passed over or assumed in reading them.
    """
    totals = [row for row in scores if row["source"] == row["language"] == "all"]
    replies = sum(row["n"] for row in totals)
    return render(
        "score.html", scores=scores, sections=sections, files=files, notes=notes, replies=replies
    )


def render(template: str, **values: Any) -> str:
    """Fill a template from ``templates/``. Every value is escaped, unless it is ``Markup``."""
    environment = Environment(
        loader=PackageLoader("nblib.show"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        blocks=blocks, footnote=footnote, meanings=MEANINGS, marked=_marked_excerpt
    )
    return environment.get_template(template).render(values)


def _marked_excerpt(text: str, spans: Sequence[Span] = (), language: str = "") -> Markup:
    """A bounded part of ``text`` that includes its first mark, with an ellipsis at each cut."""
    first = min((span.start for span in spans), default=0)
    start = first - _LEAD_IN if first > LONGEST_EXCERPT - _LEAD_IN else 0
    end = start + LONGEST_EXCERPT
    if len(spans) > _MOST_MARKS:  # stop there, rather than show confused text unmarked
        end = min(end, sorted(span.start for span in spans)[_MOST_MARKS])
    opening, closing = "… " if start else "", " …" if end < len(text) else ""
    shift = len(opening) - start
    marks = [Mark(s.start + shift, min(s.end, end) + shift) for s in spans if s.start < end]
    return Markup(marked_html(opening + text[start:end] + closing, marks, language))
