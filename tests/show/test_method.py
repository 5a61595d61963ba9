from itertools import combinations

from matplotlib import pyplot
from matplotlib.patches import FancyBboxPatch

from nblib.show.method import method_diagram

PHONE_PIXELS = 330  # what a screen of 375 leaves for a figure


def test_the_diagram_is_legible_on_a_phone_and_its_text_keeps_to_its_boxes():
    fig = method_diagram()
    fig.draw_without_rendering()
    [ax] = fig.axes
    texts = [text for text in ax.texts if text.get_text()]
    extents = [text.get_window_extent() for text in texts]
    boxes = [patch.get_window_extent() for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    pyplot.close(fig)
    assert min(text.get_size() for text in texts) / 72 / fig.get_figwidth() * PHONE_PIXELS >= 10
    assert not any(a.overlaps(b) for a, b in combinations(extents, 2))
    touching = [(text, box) for text in extents for box in boxes if box.overlaps(text)]
    assert touching
    assert all(box.contains(*text.min) and box.contains(*text.max) for text, box in touching)
