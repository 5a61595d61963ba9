"""Views of confusion: what became of the replies, and where in them the language went wrong."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nblib.show.rates import add_legend, panel_grid, with_language_names
from nblib.show.style import COLOURS, GREY, SAND
from nblib.show.tables import header
from nblib.show.text import NO_MATHS, Html, captioned, escaped

_OUTCOME_COLOURS = {
    "clean": COLOURS["correct"],
    "echo": SAND,
    "loop or empty": GREY,
    "confused": COLOURS["confused"],
}
_SMALLEST_LABELLED = 7  # per cent; a narrower bar has no room for its number
_TOKEN_STYLE = "padding:0.1em 0.25em;border-radius:3px;white-space:pre;font-family:monospace"
_PLAIN = "background-color:rgba(128,128,128,0.15);border:1px solid transparent"
_MARKED = "background-color:rgba(213,94,0,0.25);border:1px solid #d55e00;font-weight:bold"
_VISIBLE = str.maketrans({" ": "·", "\n": "↵", "\t": "→"})


def outcome_bars(shares: pd.DataFrame, rows: str = "language", panels: str | None = None) -> Figure:
    """Stacked bars of the `share` of each `outcome`, from a table made by ``outcome_shares``."""
    shares = with_language_names(shares)
    lines = list(dict.fromkeys(shares[rows]))
    names = list(dict.fromkeys(shares[panels])) if panels else []
    fig, axes = panel_grid(names, 0.4 + 0.3 * len(lines))
    for panel, ax in axes.items():
        here = shares[shares[panels] == panel] if panels else shares
        widths = here.pivot_table(index=rows, columns="outcome", values="share").reindex(lines)
        left = pd.Series(0.0, index=lines)
        for outcome, colour in _OUTCOME_COLOURS.items():
            width = widths[outcome].fillna(0)
            bars = ax.barh(range(len(lines)), width, 0.7, left, color=colour, label=outcome)
            room = _SMALLEST_LABELLED * (2 if len(axes) > 1 else 1)
            numbers = [f"{share:.0f}" if share >= room else "" for share in width]
            ink = "white" if outcome in ("clean", "confused") else "black"
            ax.bar_label(bars, numbers, label_type="center", color=ink, fontsize=9)
            left += width
        ax.set_yticks(range(len(lines)), map(str, lines))
        ax.set(xlim=(0, 100), ylim=(len(lines) - 0.5, -0.5))
        ax.grid(visible=False)
    fig.supxlabel("Share of replies (%)", fontsize="medium")
    add_legend(fig)
    return fig


def position_bars(counts: pd.DataFrame, length: int, panels: str = "language") -> Figure:
    """How many `replies` have their confusion `point` at each of ``length`` positions."""
    counts = with_language_names(counts)
    fig, axes = panel_grid(list(dict.fromkeys(counts[panels])), 1.7)
    for panel, ax in axes.items():
        here = counts[counts[panels] == panel]
        ax.bar(here["point"], here["replies"], max(0.85, length / 60), color=COLOURS["confused"])
        ax.set_xlim(-1 - length / 60, length)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True))
    fig.supxlabel("Position of the confusion point (0 is the first token)", fontsize="medium")
    fig.supylabel(header("replies"), fontsize="medium")
    return fig


def token_strip(tokens: Sequence[str], marked: int | None = None, caption: str = "") -> Html:
    """Tokens from left to right, each in a box, with white space made visible and one marked."""
    boxes = "".join(
        f'<bdi title="{index}" style="{_TOKEN_STYLE};{_MARKED if index == marked else _PLAIN}">'
        f"{escaped(token.translate(_VISIBLE))}</bdi>"
        for index, token in enumerate(tokens)
    )
    style = "display:flex;flex-wrap:wrap;gap:3px;font-size:0.9em"
    return captioned(f'<div dir="ltr" style="{style}">{boxes}</div>', caption)


def nothing_to_show(reason: str) -> Html:
    """What stands in for an example or a plot that this run has no data for."""
    return Html(f'<p class="{NO_MATHS}"><i>{escaped(reason)}</i></p>', reason)
