import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from nblib.show.rates import difference_dots, rate_bars, rate_curves, rate_dots
from nblib.show.style import COLOURS, use_style

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def styled():
    with pyplot.rc_context():
        use_style()
        yield
    pyplot.close("all")


def rates(languages=("es", "zh")):
    rows = [
        {"language": language, "method": method, "lpr": lpr, "clean": lpr / 2}
        for language in languages
        for method, lpr in [("original", 50.0), ("counterpart", 90.0)]
    ]
    return pd.DataFrame(rows).assign(lpr_low=lambda t: t.lpr - 10, lpr_high=lambda t: t.lpr + 5)


def test_bars_have_the_heights_and_colours_of_their_methods():
    ax = rate_bars(rates(), "lpr").axes[0]
    assert [bar.get_height() for bar in ax.patches] == [50, 50, 90, 90]
    assert pyplot.matplotlib.colors.to_hex(ax.patches[-1].get_facecolor()) == COLOURS["counterpart"]
    assert ax.get_ylabel() == "LPR (%)"


def test_many_languages_wrap_and_none_is_lost():
    languages = [f"l{number}" for number in range(14)]
    bars = rate_bars(rates(languages), "lpr")
    assert len(bars.axes) > 1
    assert [tick.get_text() for ax in bars.axes for tick in ax.get_xticklabels()] == languages
    assert [ax.get_title("left") for ax in rate_dots(rates(languages), "lpr").axes] == languages


def test_a_dot_reaches_from_its_low_to_its_high_bound():
    ax = rate_dots(rates(), "lpr").axes[0]
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [40, 55]


@pytest.mark.parametrize("draw", [rate_bars, rate_dots])
def test_a_missing_value_is_not_drawn_as_zero(draw):
    frame = rates(["es"]).assign(lpr=[np.nan, 90])
    assert [text.get_text().strip() for text in draw(frame, "lpr").axes[0].texts] == ["n/a"]


def test_a_value_without_an_interval_gets_no_whisker():
    ax = rate_bars(rates(), "clean").axes[0]
    assert [bar.get_height() for bar in ax.patches] == [25, 25, 45, 45]
    assert all(np.isnan(np.asarray(cap.get_ydata(), float)).all() for cap in ax.lines)


def test_several_values_become_series_with_one_legend():
    fig = rate_dots(rates(), ["lpr", "clean"])
    assert [text.get_text() for text in fig.legends[0].get_texts()] == ["LPR", "Clean"]


def test_differences_keep_zero_in_view():
    frame = pd.DataFrame({"method": ["score"], "difference": [30], "low": [20], "high": [40]})
    low, high = difference_dots(frame, panels=None).axes[0].get_xlim()
    assert low <= 0
    assert high >= 40


def test_a_sweep_is_sorted_and_has_a_place_for_zero():
    frame = pd.DataFrame({"language": "es", "size": [100, 0, 10], "lpr": [70, 50, 60]})
    ax = rate_curves(frame, "size", "lpr").axes[0]
    assert ax.lines[0].get_ydata().tolist() == [50, 60, 70]
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0", "10", "100"]
    assert ax.get_xlim()[0] < 0
