import re

import pandas as pd

from nblib.show.tokens import token_chips, token_grid, token_scores

HOSTILE = '<img src=x onerror="a">'


def words(view):
    return re.sub(r"<[^>]*>", " ", view.markup).split()


def test_tokens_stay_text_in_every_view():
    row = {"token": HOSTILE, "input": HOSTILE, "kind": "english", "probability": 1.0, "score": 0.0}
    frame = pd.DataFrame([row | {"layer": 0, "position": 0}])
    for view in (
        token_chips([HOSTILE], ["target"]),
        token_grid(frame, HOSTILE),
        token_scores(frame, {"score": HOSTILE}, HOSTILE),
    ):
        assert "<img" not in view.markup
        assert "<bdi>&lt;img" in view.markup


def test_the_grid_has_the_last_layer_on_top_and_frames_one_column():
    rows = [(n, at, f"t{n}{at}", f" in{at}") for n in (0, 1) for at in (5, 4)]
    grid = pd.DataFrame(rows, columns=["layer", "position", "token", "input"])
    view = token_grid(grid.assign(kind="target", probability=0.5), "", marked=5)
    assert " ".join(words(view)).startswith("Layer 1 t14 t15 0 t04 t05 Input ·in4 ·in5")
    assert re.findall(r"border-right[^>]*><bdi>([^<]*)", view.markup) == ["t15", "t05", "·in5"]


def test_scores_are_written_out_as_well_as_tinted():
    frame = pd.DataFrame({"token": ["a", "\n"], "score": [0.5, -1.0]})
    assert words(token_scores(frame, {"score": "IG"}, "")) == ["IG", "a", "0.50", "↵", "−1.00"]
