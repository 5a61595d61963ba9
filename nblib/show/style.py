"""The book's one look for plots: a colour means the same thing on every page.

The hues come from the Okabe-Ito and Paul Tol palettes, which are made for colour-blind readers.
"""

from collections.abc import Iterable
from typing import Any

from matplotlib import rcParams
from matplotlib.rcsetup import cycler

BLUE, SKY, GREEN, ORANGE, VERMILION = "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00"
PINK, INDIGO, WINE, OLIVE, SAND = "#cc79a7", "#332288", "#882255", "#999933", "#ddcc77"
CHARCOAL, GREY = "#444444", "#aaaaaa"

COLOURS = {
    # Languages and outcomes: cool is wanted, warm is not.
    "target": BLUE,
    "english": ORANGE,
    "other": GREY,
    "correct": BLUE,
    "confused": VERMILION,
    # Models and methods. Controls are grey.
    "original": CHARCOAL,
    "counterpart": BLUE,
    "replacement": GREEN,
    "frequency": SKY,
    "score": ORANGE,
    "comparative": VERMILION,
    "edited": VERMILION,
    "same token": PINK,
    "learned": GREEN,
    "steering": INDIGO,
    "system prompt": OLIVE,
    "logit bias": WINE,
    "random": GREY,
    "control": GREY,
    "second choice": GREY,
    "paper": SAND,
    # Instruments.
    "tuned lens": INDIGO,
    "logit lens": OLIVE,
}
_SPARE = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, INDIGO, OLIVE, WINE, SAND)

# Colour maps for a magnitude and for a signed quantity.
SEQUENTIAL = "Blues"
DIVERGING = "RdBu_r"

# Inches. At this width the text of a plot is about as large as the text of the page.
WIDTH = 7.0

_SETTINGS: dict[Any, Any] = {
    "figure.figsize": (WIDTH, 3.2),
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": "#777777",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=_SPARE),
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
    "errorbar.capsize": 2,
    "image.cmap": SEQUENTIAL,
}


def use_style() -> None:
    """Give every later plot the book's look."""
    rcParams.update(_SETTINGS)


def palette(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name: its fixed one, or else one that no other name here has.

    Case is ignored and an underscore counts as a space. The result suits seaborn's ``palette=``.
    """
    fixed = {name: COLOURS.get(str(name).lower().replace("_", " ")) for name in names}
    free = [colour for colour in _SPARE if colour not in fixed.values()] or list(_SPARE)
    others = [name for name, colour in fixed.items() if colour is None]
    return {name: fixed[name] or free[others.index(name) % len(free)] for name in fixed}
