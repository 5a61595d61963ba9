"""Figures with the model's layers along the horizontal axis.

Each takes a table with a `layer` column, in which a column ``x`` may have its interval in ``x_low``
and ``x_high``, as from ``means``. Panels and series keep the table's order.
"""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from nblib.show.rates import Limits, add_legend, panel_grid, with_language_names
from nblib.show.style import CHARCOAL, VERMILION, palette
from nblib.show.tables import header

# Series differ in dashes as well as in colour.
_DASHES = ("-", "--", ":", "-.")
_NAMES = {"english": "English", "target": "target language"}


def layer_curves(
    frame: pd.DataFrame,
    value: str,
    panels: Sequence[str] = ("language",),
    hue: str = "kind",
    *,
    label: str = "",
    limits: Limits = None,
    log: bool = False,
    late: int | None = None,
) -> Figure:
    """A value against the layer, with a band for its interval.

    With ``panels=["language", "group"]`` this shows the lens's English and target-language shares
    in correct and confused replies; with ``["language", "method"]``, before and after an edit.

    Args:
        frame: One row for each layer, panel and series. A column `n` goes into the panels' titles.
        value: The column to draw.
        panels: No column, one, or two. With two, the second's values stand side by side.
        hue: The column of series.
        label: The value axis's label, by default from ``value``.
        limits: The value axis's range. None fits it to the data.
        log: Make the value axis logarithmic above 1.
        late: Shade the layers from this one on.
    """
    frame = with_language_names(frame)
    colours = palette(dict.fromkeys(frame[hue]))
    fig, parts = _panels(frame, panels, label or header(value), late)
    for ax, part in parts:
        for index, (name, colour) in enumerate(colours.items()):
            line = part[part[hue] == name]
            style: dict = {"color": colour, "linestyle": _DASHES[index % len(_DASHES)]}
            ax.plot(line["layer"], line[value], label=_NAMES.get(name, name), **style)
            if f"{value}_low" in line:
                bounds = (line[f"{value}_{end}"].astype(float) for end in ("low", "high"))
                ax.fill_between(line["layer"], *bounds, color=colour, alpha=0.18, linewidth=0)
        ax.axhline(0, color=CHARCOAL, linewidth=0.6)
        if log:
            ax.set_yscale("symlog", linthresh=1, linscale=0.5)
            ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
            ax.set_ylim(0, 1.3 * frame[value].max())
        if limits:
            ax.set_ylim(limits)
    add_legend(fig)
    return fig


def layer_bars(
    frame: pd.DataFrame,
    value: str = "count",
    panels: Sequence[str] = ("language",),
    *,
    label: str = "",
    late: int | None = None,
) -> Figure:
    """A bar for each layer, such as its number of important neurons, with its interval.

    Arguments are as for :func:`layer_curves`. A panel named after a group or method has its colour.
    """
    frame = with_language_names(frame)
    fig, parts = _panels(frame, panels, label or header(value), late)
    name = panels[-1] if panels else "language"
    colours = {} if name == "language" else palette(dict.fromkeys(frame[name]))
    for ax, part in parts:
        ax.bar(
            part["layer"], part[value], color=colours[part[name].iloc[0]] if colours else VERMILION
        )
        if f"{value}_low" in part:
            low, high = (part[f"{value}_{end}"].astype(float) for end in ("low", "high"))
            ax.vlines(part["layer"], low.clip(lower=0), high, color="black", linewidth=0.8)
    return fig


def _panels(
    frame: pd.DataFrame, columns: Sequence[str], label: str, late: int | None
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """The figure, and each panel that has rows. One without says so, and keeps its place."""
    levels = [list(dict.fromkeys(frame[column])) for column in columns]
    keys = list(pd.MultiIndex.from_product(levels)) if columns else [()]
    side_by_side = len(levels[1]) * (1 + (len(levels[0]) > 6)) if len(columns) == 2 else 3
    fig, axes = panel_grid(keys, 2.0 if len(keys) <= 3 else 1.6, max(1, side_by_side))
    parts = []
    for key in keys:
        ax, part = axes[key], frame[frame[list(columns)].eq(list(key)).all(axis="columns")]
        size = f" (n = {part['n'].max()})" if "n" in part and len(part) else ""
        ax.set_title(", ".join(map(str, key)) + size, fontsize=9.5)
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
        if part.empty:
            ax.text(0.5, 0.5, "no such replies", ha="center", transform=ax.transAxes)
            continue
        if late is not None:
            ax.axvspan(late - 0.5, frame["layer"].max() + 0.5, color="#f0f0f0", zorder=0)
        parts.append((ax, part.sort_values("layer")))
    fig.supxlabel("Layer", fontsize="medium")
    fig.supylabel(label, fontsize="medium")
    return fig, parts
