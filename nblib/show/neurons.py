"""Figures in which each dot is a neuron."""

from collections.abc import Mapping

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from nblib.show.rates import add_legend, panel_grid, with_language_names
from nblib.show.style import BLUE, CHARCOAL, GREY, VERMILION, palette

_GUIDE: dict = {"color": CHARCOAL, "linestyle": "--", "linewidth": 0.9}


def bound_search(neurons: pd.DataFrame, scored: int) -> Figure:
    """How the bound lets the search for the top neurons stop early.

    Args:
        neurons: Every neuron's `bound`, in falling order, and the `score` of those in the top list.
        scored: How many neurons were scored exactly.
    """
    fig, ax = pyplot.subplots()
    places = range(1, len(neurons) + 1)
    ax.axvspan(scored, len(neurons), color="#f0f0f0", zorder=0, label="never scored")
    ax.plot(places, neurons["bound"], color=BLUE, label="bound")
    ax.scatter(places, neurons["score"], s=9, color=VERMILION, zorder=3, label="exact score")
    ax.axhline(neurons["score"].min(), label="last score in the list", **_GUIDE)
    ax.set(xscale="log", xlabel="Neurons, in the order of their bounds", ylabel="Importance (nats)")
    ax.set_yscale("symlog", linthresh=max(abs(neurons["score"].min()) / 10, 1e-4))
    ax.set_ylim(min(0, neurons["score"].min()), 2 * neurons["bound"].max())
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    add_legend(fig)
    return fig


def rank_scatter(frame: pd.DataFrame, panels: str = "language") -> Figure:
    """Each neuron's `rank` in the original against its `counterpart_rank`, which may be missing."""
    frame = with_language_names(frame)
    fig, axes = panel_grid(list(dict.fromkeys(frame[panels])), 2.8)
    last = frame[["rank", "counterpart_rank"]].max().max()
    for name, ax in axes.items():
        here = frame[frame[panels] == name]
        ranked = here["counterpart_rank"].notna()
        places = here["counterpart_rank"].fillna(2.5 * last)
        ax.scatter(here["rank"][ranked], places[ranked], s=12, color=BLUE, label="ranked in both")
        missing = "in none of the counterpart's lists"
        ax.scatter(
            here["rank"][~ranked], places[~ranked], s=16, marker="x", color=VERMILION, label=missing
        )
        ax.plot(*[[1, frame["rank"].max()]] * 2, label="same rank", **_GUIDE)
        ax.set(xscale="log", yscale="log", ylim=(4 * last, 0.7))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        ax.minorticks_off()
    fig.supxlabel("Rank in the original (1 is the most important)", fontsize="medium")
    fig.supylabel("Rank in the counterpart", fontsize="medium")
    add_legend(fig)
    return fig


def against_ablation(frame: pd.DataFrame, estimates: Mapping[str, str], hue: str) -> Figure:
    """Estimates of each neuron's effect against its real `ablation`, on shared axes.

    Args:
        frame: A row for each neuron.
        estimates: For each column of estimates, the title of its panel.
        hue: A column of series, such as how the neuron was chosen.
    """
    fig, axes = panel_grid(list(estimates.values()), 2.8)
    for column, ax in zip(estimates, axes.values(), strict=True):
        for index, (name, colour) in enumerate(palette(dict.fromkeys(frame[hue])).items()):
            part = frame[frame[hue] == name]
            style: dict = {"marker": "o^sD"[index % 4], "color": colour, "alpha": 0.75, "s": 20}
            ax.scatter(part[column], part["ablation"], label=name, linewidths=0, **style)
        ax.axline((0, 0), slope=1, label="estimate is right", **_GUIDE)
        ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    fig.supxlabel("Estimated effect on log p (nats)", fontsize="medium")
    fig.supylabel("Real effect (nats)", fontsize="medium")
    add_legend(fig)
    return fig
