"""Diagrams of a transformer block and of its MLP, in the book's notation."""

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nblib.show.style import BLUE, CHARCOAL, GREEN, GREY, VERMILION, WIDTH

Point = tuple[float, float]


def block_diagram() -> Figure:
    """The residual stream from embedding to logits, with one block opened up."""
    fig, ax = _canvas(2.9)
    stream, parts = 0.95, 2.1
    ax.fill_between([1.2, 5.65], 0.38, 2.6, color="#f3f3f3", lw=0, zorder=0)
    ax.text(1.28, 2.72, "Block $l$, one of $L$", va="center", weight="bold")
    _box(ax, (0.45, stream), "Token\nembedding", GREY)
    _box(ax, (6.6, stream), "Norm,\nunembed", GREY)
    ax.plot([0.9, 1.2, float("nan"), 5.65, 6.25], [stream] * 5, ":", color=CHARCOAL, lw=2.5)
    ax.plot([1.2, 5.65], [stream] * 2, color=CHARCOAL, lw=3.5, solid_capstyle="butt")
    _arrow(ax, (6.6, 1.25), (6.6, 1.85))
    ax.text(6.6, 1.9, "next-token\nlogits", ha="center", va="bottom")
    for left, name, symbol, colour in [
        (1.55, "Attention\nreads all earlier\npositions too", "$A^l$", GREEN),
        (3.45, "MLP\nreads this one\nposition only", "$F^l$", VERMILION),
    ]:
        right = left + 1.5
        ax.plot([left, left], [stream, parts], color=colour, lw=1.5, zorder=1)
        _arrow(ax, (left, parts), (left + 0.24, parts), colour)
        _box(ax, (left, 1.5), "norm", colour, size=8)
        _box(ax, (left + 0.8, parts), name, colour, size=9)
        ax.plot([right - 0.3, right], [parts, parts], color=colour, lw=1.5, zorder=1)
        _arrow(ax, (right, parts), (right, stream + 0.13), colour)
        ax.text(right - 0.06, 1.4, symbol, ha="right", color=colour, size=12)
        _circle(ax, (right, stream), "+", CHARCOAL)
    for x, symbol in [
        (1.55, "$h^{l-1}$"),
        (3.4, "$r^l = h^{l-1} + A^l$"),
        (5.1, "$h^l = r^l + F^l$"),
    ]:
        ax.text(x, 0.58, symbol, ha="center", va="center", size=11)
    ax.text(3.4, 0.15, "The residual stream, at one position", ha="center", style="italic")
    return fig


def mlp_diagram() -> Figure:
    """An MLP as many neurons side by side, each adding its own multiple of its own vector."""
    fig, ax = _canvas(2.7)
    middle = 1.1
    _box(ax, (0.6, middle), "norm($r$)", GREY)
    for y, index in [(1.9, "1"), (1.25, "2"), (0.3, "N")]:
        _arrow(ax, (1.0, middle), (2.1, y), GREY)
        _circle(ax, (2.3, y), f"$m_{index}$", VERMILION)
        _arrow(ax, (2.5, y), (3.75, y), VERMILION)
        _box(ax, (4.1, y), f"$m_{index}\\,v_{index}$", BLUE, size=11)
        _arrow(ax, (4.45, y), (5.5, middle + 0.12 * (y - middle)), BLUE)
    for x in (2.3, 4.1):
        ax.plot([x] * 3, [0.68, 0.78, 0.88], ".", color=CHARCOAL, markersize=3)
    _circle(ax, (5.65, middle), "+", CHARCOAL)
    _arrow(ax, (5.8, middle), (6.4, middle))
    ax.text(6.45, middle, "$F$", va="center", size=13, color=VERMILION)
    for x, step in [
        (2.3, "Each neuron computes\none number,"),
        (4.1, "scales its own\nfixed vector by it,"),
        (5.8, "and the results\nare added up."),
    ]:
        ax.text(x, 2.45, step, ha="center", va="center", size=9.5)
    return fig


def _canvas(height: float) -> tuple[Figure, Axes]:
    """Blank axes on which a unit is an inch."""
    fig = pyplot.figure(figsize=(WIDTH, height), layout="none")
    ax = fig.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, height))
    ax.set_axis_off()
    return fig, ax


def _box(ax: Axes, at: Point, text: str, colour: str, size: float = 9.5) -> None:
    frame = {"boxstyle": "round,pad=0.4", "fc": "white", "ec": colour, "lw": 1.5}
    ax.text(*at, text, ha="center", va="center", size=size, bbox=frame)


def _circle(ax: Axes, at: Point, text: str, colour: str) -> None:
    frame = {"boxstyle": "circle,pad=0.2", "fc": "white", "ec": colour, "lw": 1.5}
    ax.text(*at, text, ha="center", va="center", size=11, bbox=frame)


def _arrow(ax: Axes, start: Point, end: Point, colour: str = CHARCOAL) -> None:
    style = {"arrowstyle": "-|>", "color": colour, "lw": 1.5, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", end, start, arrowprops=style, zorder=2)
