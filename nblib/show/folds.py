"""Fold a long view away until the reader asks for it."""

from nblib.show.text import Html, escaped


def folded(view: Html, summary: str) -> Html:
    """``view`` behind a line of plain text that opens it. It needs no script."""
    return Html(
        f'<details><summary style="cursor:pointer">{escaped(summary)}</summary>'
        f"{view.markup}</details>",
        view.summary,
    )
