"""A diagram of the whole method. Its small pictures are sketches, and show no data."""

from collections.abc import Sequence

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from nblib.show.block import Point, _arrow
from nblib.show.style import BLUE, CHARCOAL, COLOURS, GREY, ORANGE, VERMILION

# Inches. It is narrower than a plot, so that its text stays legible on a phone.
_WIDTH, _HEIGHT = 4.2, 7.25
_LEFT, _MIDDLE, _RIGHT = 1.05, 2.1, 3.15
_HALF_HEIGHT = 0.41
_PAPER, _LEARNED = COLOURS["comparative"], COLOURS["learned"]


def method_diagram() -> Figure:
    """From prompts to a tested edit, by the paper's route and by the learned one."""
    fig = pyplot.figure(figsize=(_WIDTH, _HEIGHT), layout="none")
    ax = fig.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(0, _HEIGHT))
    ax.set_axis_off()
    start, edit, test = (_MIDDLE, 6.8), (_MIDDLE, 1.5), (_MIDDLE, 0.45)
    point, lens, scores, selection = ((_LEFT, y) for y in (5.58, 4.56, 3.54, 2.52))
    teacher, gates, descent = ((_RIGHT, y) for y in (5.58, 4.05, 2.52))

    _step(ax, start, "Prompt", "asked in Spanish, answered in English", GREY, 3.4)
    _tokens(ax, start, [("¿Qué es un volcán?", BLUE, 1.5), ("A volcano is…", ORANGE, 1.15)])
    _step(ax, point, "Confusion point", "find the first wrong token", _PAPER)
    _tokens(ax, point, [("A", VERMILION, 0.25), ("volcano", GREY, 0.7), ("is", GREY, 0.25)])
    _step(ax, lens, "Lens", "see which layers choose it", _PAPER)
    _bars(ax, lens, [1, 1, 2, 2, 3, 3, 4, 6, 8, 9], [GREY] * 6 + [ORANGE] * 4)
    _step(ax, scores, "Neuron scores", "ask which neurons push it", _PAPER)
    _neurons(ax, scores, _PAPER, [0, 0.3, 1, 0, 0.15, 1, 0.6, 0])
    _step(ax, selection, "Selection", "pick those that matter less\nin a multilingual twin", _PAPER)

    _step(ax, teacher, "Teacher", "the same model, with\nEnglish made less likely", _LEARNED)
    _step(ax, gates, "Gates", "let neurons partly close", _LEARNED)
    _neurons(ax, gates, _LEARNED, [0.15, 0, 0.6, 0.3, 0, 1, 0, 0.3])
    _step(
        ax, descent, "Gradient descent", "close those that bring it\nnearest the teacher", _LEARNED
    )

    _step(ax, edit, "Edit", "switch the chosen neurons off", CHARCOAL, 3.4)
    _neurons(ax, edit, CHARCOAL, [0] * 8, crossed=(2, 5))
    checks = "new prompts, beside controls:\nwhat was mended, and what broke?"
    _step(ax, test, "Held-out test", checks, BLUE, 3.4)

    for colour, name, steps in [
        (_PAPER, "The paper", [point, lens, scores, selection]),
        (_LEARNED, "Learned", [teacher, gates, descent]),
    ]:
        x = steps[0][0]
        levels = [start[1], *(y for _, y in steps), edit[1]]
        for above, below in zip(levels, levels[1:], strict=False):
            _arrow(ax, (x, above - _HALF_HEIGHT), (x, below + _HALF_HEIGHT), colour)
        ax.text(x + 0.08, 6.19, name, va="center", style="italic", size=10)
    _arrow(ax, (_MIDDLE, edit[1] - _HALF_HEIGHT), (_MIDDLE, test[1] + _HALF_HEIGHT))
    return fig


def _step(ax: Axes, at: Point, title: str, text: str, colour: str, width: float = 2.0) -> None:
    """A box with a title. One line of text leaves room for a sketch above it."""
    x, y = at
    corner, shape = (x - width / 2, y - _HALF_HEIGHT), "round,pad=0,rounding_size=0.07"
    ax.add_patch(
        FancyBboxPatch(corner, width, 2 * _HALF_HEIGHT, shape, fc="white", ec=colour, lw=1.5)
    )
    ax.text(x, y + 0.26, title, ha="center", va="center", size=10.5, weight="bold")
    ax.text(x, y - (0.1 if "\n" in text else 0.27), text, ha="center", va="center", size=9.5)


def _tokens(ax: Axes, at: Point, tokens: Sequence[tuple[str, str, float]]) -> None:
    """A row of texts, each with its colour and the width that it takes."""
    left = at[0] - sum(width for _, _, width in tokens) / 2
    for text, colour, width in tokens:
        tint = {"boxstyle": "round,pad=0.2", "fc": f"{colour}40", "ec": colour, "lw": 0.8}
        ax.text(left + width / 2, at[1], text, ha="center", va="center", size=9.5, bbox=tint)
        left += width


def _bars(ax: Axes, at: Point, heights: Sequence[int], colours: Sequence[str]) -> None:
    places = _spread(at[0], len(heights), 0.12)
    ax.bar(places, [0.027 * height for height in heights], 0.09, at[1] - 0.13, color=colours)


def _neurons(
    ax: Axes, at: Point, colour: str, strengths: Sequence[float], crossed: Sequence[int] = ()
) -> None:
    for index, x in enumerate(_spread(at[0], len(strengths), 0.19)):
        ax.plot(x, at[1], "o", ms=10, mec=colour, mfc=(colour, strengths[index]))
        if index in crossed:
            ax.plot(x, at[1], "x", ms=11, mew=2, color=VERMILION)


def _spread(centre: float, count: int, gap: float) -> list[float]:
    return [centre + gap * (index - (count - 1) / 2) for index in range(count)]
