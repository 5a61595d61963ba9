import pandas as pd
import pytest
from matplotlib import pyplot

from nblib.show.block import block_diagram, mlp_diagram
from nblib.show.confusion import nothing_to_show, outcome_bars, position_bars, token_strip

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


def test_outcomes_stack_from_clean_to_confused():
    outcomes = ["confused", "echo", "clean", "loop or empty"]
    shares = pd.DataFrame({"language": "es", "outcome": outcomes, "share": [30, 20, 50, 0]})
    bars = outcome_bars(shares).axes[0].patches
    assert [(bar.get_x(), bar.get_width()) for bar in bars] == [
        (0, 50),
        (50, 20),
        (70, 0),
        (70, 30),
    ]


def test_each_language_has_its_own_positions():
    counts = pd.DataFrame(
        {"language": ["es", "es", "zh"], "point": [0, 3, 1], "replies": [9, 2, 4]}
    )
    axes = position_bars(counts, 24).axes
    assert [[bar.get_height() for bar in ax.patches] for ax in axes] == [[9, 2], [4]]


def test_tokens_stay_text_and_one_is_marked():
    markup = token_strip(["<b>", " sol", "\n"], marked=1).markup
    assert "<b>" not in markup + nothing_to_show("<b>").markup
    assert markup.count("bold") == 1
    assert 'bold">·sol<' in markup


@pytest.mark.parametrize("draw", [block_diagram, mlp_diagram])
def test_every_label_of_a_diagram_is_on_its_canvas(draw):
    fig = draw()
    fig.canvas.draw()
    corners = [
        corner for text in fig.axes[0].texts for corner in text.get_window_extent().corners()
    ]
    assert all(fig.bbox.contains(*corner) for corner in corners)
