"""General figures for values with intervals: by group, against a number, and as differences.

Each takes a table in which a column ``x`` may have its interval in ``x_low`` and ``x_high``, as
from ``summarise``. Groups keep the table's order, and names get the book's colours.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from nblib.measure.languages import LCB_LANGUAGES, language_name
from nblib.show.style import CHARCOAL, WIDTH, palette
from nblib.show.tables import header

Limits = tuple[float, float] | None

PERCENT = (0.0, 100.0)
# Series differ in shape as well as in colour.
_MARKERS = "osD^vP<X>*"
_BARS_IN_A_ROW, _LABELS_IN_A_ROW = 32, 7


def rate_bars(
    frame: pd.DataFrame,
    value: str,
    x: str = "language",
    hue: str = "method",
    *,
    label: str = "",
    limits: Limits = PERCENT,
) -> Figure:
    """Grouped bars: a group for each ``x``, a bar for each ``hue``. Many groups wrap into rows.

    Args:
        frame: One row for each ``x`` and ``hue``.
        value: The column to draw.
        x: The column of groups.
        hue: The column of series.
        label: The value axis's label, by default from ``value``.
        limits: The value axis's range. None fits it to the data, for what is not a percentage.
    """
    frame = with_language_names(frame)
    groups, colours = _levels(frame, x), palette(_levels(frame, hue))
    rows_a_group = max((len(colours) + 1) / _BARS_IN_A_ROW, 1 / _LABELS_IN_A_ROW)
    n_rows = max(1, math.ceil(len(groups) * rows_a_group))
    in_a_row = max(1, math.ceil(len(groups) / n_rows))
    n_rows = max(1, math.ceil(len(groups) / in_a_row))
    fig, axes = pyplot.subplots(
        n_rows, figsize=(WIDTH, 1.2 + 1.8 * n_rows), sharey=True, squeeze=False
    )
    width = min(0.3, 0.8 / max(1, len(colours)))
    for row, ax in enumerate(axes.flat):
        shown = groups[row * in_a_row : (row + 1) * in_a_row]
        for index, (name, colour) in enumerate(colours.items()):
            part = frame[(frame[hue] == name) & frame[x].isin(shown)]
            at = _positions(part[x], shown) + (index - (len(colours) - 1) / 2) * width
            heights, errors = _with_errors(part, value)
            ax.bar(at, heights, width * 0.92, color=colour, label=name)
            ax.errorbar(at, heights, errors, fmt="none", ecolor="black", elinewidth=0.9)
            # A missing value must not look like a zero.
            for position in at[np.isnan(heights)]:
                ax.text(position, 0, " n/a", ha="center", va="bottom", rotation=90, fontsize=8)
        ax.set_xticks(range(len(shown)), map(str, shown))
        ax.set(xlim=(-0.6, in_a_row - 0.4), ylabel=label or _label(value, limits))
        if limits:
            ax.set_ylim(limits[0], _padded(limits)[1])
    axes[-1, 0].set_xlabel(header(x))
    add_legend(fig)
    return fig


def rate_dots(
    frame: pd.DataFrame,
    values: str | Sequence[str],
    rows: str = "method",
    panels: str | None = "language",
    hue: str | None = None,
    *,
    label: str = "",
    limits: Limits = PERCENT,
    reference: float | None = None,
) -> Figure:
    """Dots with their intervals, on a labelled line for each of ``rows``. It suits many methods.

    Args:
        frame: One row for each line, panel and series.
        values: The column to draw; or several, such as ``["lpr", "clean"]``, as series.
        rows: The column that names the lines.
        panels: The column that has a panel for each value, or None for one panel.
        hue: A column of series, for one value. Without series, a dot has its line's colour.
        label: The value axis's label, by default from ``values``.
        limits: The value axis's range. None fits it to the data.
        reference: Where to draw a dashed line, such as the chance level.
    """
    frame = with_language_names(frame)
    values = [values] if isinstance(values, str) else list(values)
    lines = _levels(frame, rows)
    names = _levels(frame, hue) if hue else [header(value) for value in values]
    has_series = bool(hue) or len(values) > 1
    colours = palette(names if has_series else lines)
    height = 0.4 + max(1, len(lines)) * (0.14 + 0.12 * len(names))
    fig, axes = panel_grid(_levels(frame, panels), height)
    for panel, ax in axes.items():
        here = frame[frame[panels] == panel] if panels else frame
        for index, name in enumerate(names):
            part = here[here[hue] == name] if hue else here
            at = _positions(part[rows], lines) + (index - (len(names) - 1) / 2) * 0.7 / len(names)
            centres, errors = _with_errors(part, values[0 if hue else index])
            for i, line in enumerate(part[rows]):
                style: dict[str, Any] = {"color": colours[name if has_series else line]}
                if np.isnan(centres[i]):
                    across = ax.get_yaxis_transform()
                    ax.text(0.02, at[i], "n/a", va="center", fontsize=8, transform=across, **style)
                    continue
                style |= {"fmt": _marker(index), "label": name if has_series else None}
                ax.errorbar(centres[i], at[i], xerr=errors[:, [i]], elinewidth=1.3, **style)
        if reference is not None:
            ax.axvline(reference, color=CHARCOAL, linestyle="--", linewidth=0.9, zorder=1)
        ax.set_yticks(range(len(lines)), map(str, lines))
        ax.set_ylim(max(1, len(lines)) - 0.5, -0.5)
        ax.grid(visible=False, axis="y")
        ax.grid(visible=True, axis="x")
        if limits:
            ax.set_xlim(_padded(limits))
    default = _label(values[0] if len(values) == 1 else "rate", limits)
    fig.supxlabel(label or default, fontsize="medium")
    add_legend(fig)
    return fig


def difference_dots(
    frame: pd.DataFrame,
    rows: str = "method",
    panels: str | None = "language",
    hue: str | None = None,
    *,
    value: str = "difference",
    label: str = "Difference (percentage points)",
) -> Figure:
    """:func:`rate_dots` around a line at zero. An interval that misses the line shows an effect.

    The interval may also be in ``low`` and ``high``, as in a table of ``paired_difference``
    results. Values are drawn as they are, so turn shares into points first.
    """
    if f"{value}_low" not in frame:
        frame = frame.rename(columns={"low": f"{value}_low", "high": f"{value}_high"})
    return rate_dots(frame, value, rows, panels, hue, label=label, limits=None, reference=0)


def rate_curves(
    frame: pd.DataFrame,
    x: str,
    values: str | Sequence[str],
    panels: str | None = "language",
    hue: str | None = None,
    *,
    log: bool = True,
    x_label: str = "",
    label: str = "",
    limits: Limits = PERCENT,
) -> Figure:
    """A value against a number, with a band for its interval.

    Args:
        frame: One row for each ``x``, panel and series.
        x: The column of numbers, such as the size of an edit.
        values: The column to draw; or several, as series.
        panels: The column that has a panel for each value, or None for one panel.
        hue: A column of series, for one value.
        log: Space ``x`` by its logarithm, with a place for 0 and a tick at each value.
        x_label: The label for ``x``, by default from its name.
        label: The value axis's label, by default from ``values``.
        limits: The value axis's range. None fits it to the data.
    """
    frame = with_language_names(frame)
    values = [values] if isinstance(values, str) else list(values)
    colours = palette(_levels(frame, hue) if hue else [header(value) for value in values])
    fig, axes = panel_grid(_levels(frame, panels), 2.2)
    ticks = sorted(_levels(frame, x))
    for panel, ax in axes.items():
        here = (frame[frame[panels] == panel] if panels else frame).sort_values(x)
        for index, (name, colour) in enumerate(colours.items()):
            part = here[here[hue] == name] if hue else here
            at = part[x].to_numpy(float)
            centres, (below, above) = _with_errors(part, values[0 if hue else index])
            named = name if hue or len(values) > 1 else None
            ax.plot(at, centres, marker=_marker(index), color=colour, label=named)
            ax.fill_between(at, centres - below, centres + above, color=colour, alpha=0.15, lw=0)
        if log:
            smallest = min((tick for tick in ticks if tick > 0), default=1)
            ax.set_xscale("symlog", linthresh=smallest, linscale=0.5)
            ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
            ax.xaxis.set_minor_locator(NullLocator())
        if limits:
            ax.set_ylim(_padded(limits))
    default = _label(values[0] if len(values) == 1 else "rate", limits)
    fig.supxlabel(x_label or header(x), fontsize="medium")
    fig.supylabel(label or default, fontsize="medium")
    add_legend(fig)
    return fig


def with_language_names(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with names in place of the codes of LCB's languages."""
    return frame.replace({"language": {code: language_name(code) for code in LCB_LANGUAGES}})


def panel_grid(
    names: Sequence[Any], height: float, columns: int = 3
) -> tuple[Figure, dict[Any, Axes]]:
    """A titled panel for each name, wrapped into rows of ``height`` inches, on shared scales."""
    names = list(names) or [None]
    n_rows = math.ceil(len(names) / columns)
    columns = math.ceil(len(names) / n_rows)
    size = (WIDTH, 0.8 + height * n_rows)
    fig, grid = pyplot.subplots(
        n_rows, columns, figsize=size, sharex=True, sharey=True, squeeze=False
    )
    for ax in grid.flat[len(names) :]:
        ax.remove()
    axes = dict(zip(names, grid.flat, strict=False))
    for name, ax in axes.items():
        ax.set_title("" if name is None else str(name))
        ax.tick_params(labelbottom=True)
    return fig, axes


def add_legend(fig: Figure) -> None:
    """One legend above all the panels, with each label once; none if nothing is labelled."""
    entries: dict[str, Any] = {}
    for ax in fig.axes:
        handles, labels = ax.get_legend_handles_labels()
        for name, handle in zip(labels, handles, strict=True):
            entries.setdefault(name, handle)
    if entries:
        fitting = max(1, 90 // (max(map(len, entries)) + 8))  # about 90 characters fill a line
        fig.legend(entries.values(), entries, loc="outside upper center", ncols=fitting)


def _levels(frame: pd.DataFrame, column: str | None) -> list[Any]:
    return [] if column is None else list(dict.fromkeys(frame[column]))


def _positions(names: pd.Series, order: list[Any]) -> np.ndarray:
    return np.array([order.index(name) for name in names], dtype=float)


def _with_errors(frame: pd.DataFrame, value: str) -> tuple[np.ndarray, np.ndarray]:
    """The values, and how far each interval reaches below and above them: NaN for none."""
    centres = frame[value].to_numpy(float, na_value=np.nan)
    bounds = frame.reindex(columns=[f"{value}_low", f"{value}_high"])
    low, high = bounds.to_numpy(float, na_value=np.nan).T
    return centres, np.array([centres - low, high - centres]).clip(min=0)


def _marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def _padded(limits: tuple[float, float]) -> tuple[float, float]:
    """Room for a marker that sits on a limit."""
    margin = 0.04 * (limits[1] - limits[0])
    return limits[0] - margin, limits[1] + margin


def _label(value: str, limits: Limits) -> str:
    return f"{header(value)} (%)" if limits == PERCENT else header(value)
