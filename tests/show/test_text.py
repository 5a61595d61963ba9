import subprocess
import sys
from types import SimpleNamespace

from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from nblib.show.text import Reply, exchange, marked_html

spans = st.builds(SimpleNamespace, start=st.integers(0, 25), end=st.integers(0, 25))


@given(st.text("<>&\"'/bma$火ب", max_size=20), st.lists(spans, max_size=4))
def test_the_text_is_shown_literally_with_exactly_its_spans_marked(text, stretches):
    soup = BeautifulSoup(marked_html(text, stretches, '"><b>'), "html.parser")
    assert soup.get_text() == text
    assert {tag.name for tag in soup.find_all()} <= {"bdi", "mark"}
    marked = [piece.parent.name == "mark" for piece in soup.strings for _ in piece]
    assert marked == [any(s.start <= i < s.end for s in stretches) for i in range(len(text))]


def test_characters_that_a_file_cannot_hold_are_replaced():
    assert "a\ufffd\ufffd\n".encode() in marked_html("a\x00\ud83d\n").encode()


def test_an_exchange_escapes_everything_and_shows_an_empty_reply():
    view = exchange("<x>1", Reply("<x>2", label="<x>3", note="<x>4"), Reply(" "), caption="<x>5")
    text = BeautifulSoup(view.markup, "html.parser").get_text()
    assert all(f"<x>{number}" in text for number in range(1, 6))
    assert "empty" in text


def test_it_imports_no_library():
    code = "import sys, nblib.show.text; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas", "IPython"} & set(loaded)
