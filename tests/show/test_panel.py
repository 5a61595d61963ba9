import nbformat
import papermill
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from nblib.builder.kernels import Kernel

pytestmark = pytest.mark.slow

WIDGET = "application/vnd.jupyter.widget-view+json"
CELL = """\
from nblib.show.panel import Choice, Explorer
from nblib.show.text import exchange

Explorer(
    lambda prompt, language: [exchange(prompt.upper(), language=language)],
    "hola",
    Choice("Language", {"es": "Spanish"}, "es"),
    {"es": ["hola"]},
    "type a prompt.",
).shown()"""


@pytest.fixture
def notebook():
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return new_notebook(cells=[new_code_cell(CELL)], metadata={"kernelspec": kernel})


def test_a_build_keeps_a_still_and_nothing_of_a_widget(notebook, tmp_path):
    kernel = Kernel(notebook, tmp_path)
    try:
        executed = kernel.run().notebook
    finally:
        kernel.close()
    [output] = executed.cells[0].outputs
    assert "HOLA" in output.data["text/html"]
    assert "widget" not in nbformat.writes(executed)


def test_plain_papermill_keeps_the_widget_and_its_still(notebook):
    [output] = papermill.execute_notebook(notebook, None, progress_bar=False).cells[0].outputs
    assert WIDGET in output.data
    assert "HOLA" in output.data["text/html"]
