from nblib.show.folds import folded
from nblib.show.text import Html


def test_the_view_stays_mark_up_and_the_summary_stays_text():
    markup = folded(Html("<b>rows</b>"), "<all>").markup
    assert "&lt;all&gt;</summary><b>rows</b></details>" in markup
