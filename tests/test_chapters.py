import ast
import symtable

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from nblib.builder.chapters import find_chapters, parameters_cell
from nblib.params import PARAMETERS_HEADING, Params, load_params
from nblib.resources import resource
from tests.chapter_checks import output_faults

CHAPTERS = find_chapters(resource())
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)


def code_cells(chapter):
    return [cell for cell in chapter.notebook().cells if cell.cell_type == "code"]


def bound_names(source):
    symbols = symtable.symtable(source, "cell", "exec").get_symbols()
    return {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}


def test_the_contents_list_every_chapter_and_the_front_page_runs_last():
    assert {chapter.source for chapter in CHAPTERS} == set(resource("book").glob("*.py"))
    assert CHAPTERS[-1].name == "index"


def test_the_published_notebooks_are_the_laptop_profile():
    assert load_params("laptop") == Params()


@each_chapter
def test_the_parameters_cell_holds_parameters_with_their_defaults(chapter):
    source = parameters_cell(chapter.notebook()).source
    assert source.splitlines()[0] == PARAMETERS_HEADING
    shown = {s.targets[0].id: ast.literal_eval(s.value) for s in ast.parse(source).body}
    defaults = Params().model_dump(mode="json")
    assert shown == {name: defaults.get(name, "not a parameter") for name in shown}


@each_chapter
def test_the_folded_set_up_cell_validates_the_parameters(chapter):
    set_up = code_cells(chapter)[1]
    assert {"hide-cell", "hide-input", "remove-cell"} & set(set_up.metadata.get("tags", []))
    assert "Params.from_notebook(globals())" in set_up.source


@each_chapter
def test_no_later_cell_rebinds_a_parameter(chapter):
    # Otherwise running the set-up cell again in a live notebook would read the new value.
    bound = set().union(*(bound_names(cell.source) for cell in code_cells(chapter)[1:]))
    assert bound & set(Params.model_fields) == set()


@each_chapter
def test_prose_quotes_results_in_the_form_that_jupyterlab_shows_too(chapter):
    uses_glue = "{glue" in chapter.source.read_text(encoding="utf-8")
    assert not uses_glue, "write {eval}`say.name` in place of {glue:text}`name`"


@each_chapter
def test_the_paired_notebook_is_the_executed_source(chapter):
    notebook = chapter.published()
    assert notebook, f"run: nblib refresh --only {chapter.name}"
    nbformat.validate(notebook)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    assert output_faults(notebook) == []
    for part in (notebook, *notebook.cells):
        assert not {"papermill", "execution", "widgets"} & set(part.metadata)


def test_the_paired_notebooks_stay_small():
    assert sum(path.stat().st_size for path in resource("book").glob("*.ipynb")) < 5_000_000


@pytest.mark.parametrize(
    ("name", "text", "is_fault"),
    [
        ("stdout", "Saved to /home/ana/.cache/nblib", True),
        ("stdout", "UserWarning: Glyph missing", True),
        ("stdout", " 40%|████  | 4/10", True),
        ("stdout", "Generating: 12/48", True),
        ("stdout", "np.float64(54.2)", True),
        ("stderr", "anything", True),
        ("stdout", "12 of 48 replies pass; see https://example.org/home/page", False),
    ],
)
def test_the_check_of_outputs_tells_faults_from_results(name, text, is_fault):
    cell = new_code_cell(outputs=[new_output("stream", name=name, text=text)])
    assert bool(output_faults(new_notebook(cells=[cell]))) == is_fault
