import pandas as pd
import pytest
from matplotlib import pyplot

from nblib.show.layers import layer_bars, layer_curves


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def shares(languages, methods=("original", "edited")):
    levels = [languages, methods, ["english", "target"], [2, 0, 1]]
    index = pd.MultiIndex.from_product(levels, names=["language", "method", "kind", "layer"])
    frame = index.to_frame(index=False)
    return frame.assign(n=7, p=frame["layer"] / 4, p_low=0.0, p_high=1.0)


def test_curves_are_in_layer_order_and_an_empty_panel_keeps_its_place():
    frame = shares(["es", "zh"]).query("language == 'es' or method == 'edited'")
    axes = layer_curves(frame, "p", ["language", "method"]).axes
    titles = [ax.get_title() or ax.get_title("left") for ax in axes]
    assert titles == [
        "Spanish, original (n = 7)",
        "Spanish, edited (n = 7)",
        "Chinese, original",
        "Chinese, edited (n = 7)",
    ]
    assert axes[0].lines[0].get_ydata().tolist() == [0, 0.25, 0.5]
    assert len(axes[0].collections) == 2
    assert [text.get_text() for text in axes[2].texts] == ["no such replies"]


def test_many_languages_wrap_with_their_pairs_side_by_side():
    fig = layer_curves(shares(list("abcdefg")), "p", ["language", "method"])
    assert fig.axes[0].get_subplotspec().get_geometry()[:2] == (4, 4)


def test_bars_need_no_panels_and_no_interval():
    (ax,) = layer_bars(pd.DataFrame({"layer": [1, 0], "count": [5, 3]}), panels=[]).axes
    assert [bar.get_height() for bar in ax.patches] == [3, 5]
