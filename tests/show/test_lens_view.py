import re

import pandas as pd

from nblib.show.lens_view import layer_views

TOP = pd.DataFrame(
    [
        (0, "<b>", "neither", 0.25),
        (0, " the", "english", 0.125),
        (1, "ما", "target", 0.5),
        (1, "هو", "target", 0.25),
    ],
    columns=["layer", "token", "kind", "probability"],
)


def test_each_layer_shows_its_own_tokens_under_the_same_outline():
    first, second = (view.markup for view in layer_views(TOP, "Arabic", "A caption."))
    assert "<bdi>&lt;b&gt;</bdi>" in first
    assert "<bdi>ما</bdi>" in second
    assert "ما" not in first
    assert re.findall(r"width:([\d.]+)%;background", second) == ["50.0", "25.0"]
    for markup in (first, second):  # by layer: target, English, neither
        heights = list(map(float, re.findall(r"height:([\d.]+)%", markup)))
        assert heights == [0, 12.5, 25, 75, 0, 0]
    assert first.index("outline:") < second.index("outline:")
