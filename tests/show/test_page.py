import base64
import csv
import io

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from IPython.lib.pretty import pretty
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from PIL import Image

from nblib.errors import NblibError
from nblib.show import RESULTS_VARIABLE, page
from nblib.show.style import COLOURS, palette


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.float64(54.166), "54.2"),
        (np.int64(46080), "46,080"),
        (-0.0345, "−0.035"),
        (0.5, "0.50"),
        (0.0, "0.0"),
        (np.nan, "n/a"),
        (None, "n/a"),
        (pd.Series(["a", "b", "c"]), "a, b and c"),
        (["a"], "a"),
        ([], "none"),
    ],
)
def test_values_are_worded_for_a_sentence(value, expected):
    assert page.phrase(value) == expected


@pytest.mark.parametrize("value", [np.True_, {"a": 1}, pd.DataFrame({"a": [1]})])
def test_what_has_no_wording_is_refused(value):
    with pytest.raises(NblibError, match="Word it as text"):
        page.phrase(value)


def test_a_live_notebook_evaluates_what_was_said_to_bare_words():
    page.say(rate=np.float64(54.166), token="http'")
    assert (pretty(page.say.rate), pretty(page.say.token)) == ("54.2", "http'")


def test_a_figure_is_small_keeps_its_colours_and_is_closed(monkeypatch):
    shown = []
    monkeypatch.setattr(page, "display", shown.append)
    fig, ax = pyplot.subplots(figsize=(4, 2))
    ax.bar([0], [1], color=COLOURS["confused"])
    page.figure(fig, "A <caption>", 'A "bar"')
    soup = BeautifulSoup(shown[0].markup, "html.parser")
    assert (soup.figcaption.get_text(), soup.img["alt"]) == ("A <caption>", 'A "bar"')
    image = Image.open(io.BytesIO(base64.b64decode(soup.img["src"].split(",")[1]))).convert("RGB")
    assert image.getpixel((0, 0)) == (255, 255, 255)
    middle = image.getpixel((image.width // 2, image.height // 2))
    assert middle == pytest.approx([255 * part for part in to_rgb(COLOURS["confused"])], abs=2)
    assert len(shown[0].markup) < 20_000
    assert not pyplot.fignum_exists(fig.number)


def test_a_role_keeps_its_colour_and_other_names_get_unused_ones():
    colours = palette(["my model", "Counterpart", "same_token", "yours"])
    assert colours["Counterpart"] == COLOURS["counterpart"]
    assert colours["same_token"] == COLOURS["same token"]
    assert len(set(colours.values())) == 4


def test_kept_tables_are_inert_in_a_spreadsheet(tmp_path, monkeypatch):
    monkeypatch.setenv(RESULTS_VARIABLE, str(tmp_path))
    frame = pd.DataFrame(
        {"language": ["zh", "es"], "reply": ["火", "=1+1"], "change": [-1.5, None]}
    )
    page.keep("replies", frame.set_index("language"))
    with (tmp_path / "replies.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [list(frame), ["zh", "火", "-1.5"], ["es", "'=1+1", ""]]


def test_outside_a_build_nothing_is_kept_but_the_name_is_checked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page.keep("scores", pd.DataFrame({"a": [1]}))
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(NblibError, match="letters, digits"):
        page.keep("../scores", pd.DataFrame())
