import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nblib.builder.chapters import find_chapters, with_values
from nblib.errors import NblibError

CELL = '# Parameters\nprompt = "é"  # añadido\nlanguages = [\n    "es",\n]\nn = 1'
DEFAULTS = {"prompt": "é", "languages": ["es"], "n": 1, "unlisted": 0.5}


def test_the_front_page_runs_last(make_root):
    assert [c.name for c in find_chapters(make_root())] == ["01_first", "02_second", "index"]


@pytest.mark.parametrize("name", ["02_second", "02", "2", "second", "book/02_second.ipynb"])
def test_a_chapter_has_several_names(make_root, name):
    assert [c.name for c in find_chapters(make_root(), [name, name])] == ["02_second"]


@pytest.mark.parametrize("name", ["third", ""])
def test_an_unknown_chapter_is_refused_with_the_choices(make_root, name):
    with pytest.raises(NblibError, match="01_first, 02_second, index"):
        find_chapters(make_root(), [name])


def test_a_paired_notebook_is_not_used_once_its_source_changes(make_root):
    (chapter,) = find_chapters(make_root(), ["second"])
    assert chapter.published() is None
    nbformat.write(chapter.notebook(), chapter.paired)
    assert chapter.published() is not None
    chapter.source.write_text(chapter.source.read_text().replace("seed is", "the seed is"))
    assert chapter.published() is None


def test_default_values_leave_the_cell_as_it_is():
    assert with_values(CELL, DEFAULTS, DEFAULTS) == CELL


@given(
    st.fixed_dictionaries(
        {
            "prompt": st.text() | st.text("'\"\\\n#é"),
            "languages": st.lists(st.text("a'\"")),
            "n": st.integers(),
            "unlisted": st.floats(0, 1),
        }
    )
)
def test_the_rewritten_cell_assigns_exactly_the_values(values):
    source, assigned = with_values(CELL, values, DEFAULTS), {"unlisted": 0.5}
    exec(source, {}, assigned)
    assert assigned == values
    assert source.startswith("# Parameters\n")
    assert "# añadido" in source
