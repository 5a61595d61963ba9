"""The real book, built once with the smoke profile by an installed wheel, from an empty cache."""

import os

import nbformat
import pandas as pd
import pytest

from nblib.builder.chapters import find_chapters
from nblib.resources import resource
from tests.chapter_checks import output_faults
from tests.installation import run_installed
from tests.site_checks import site_faults

pytestmark = pytest.mark.slow


@pytest.fixture(scope="session")
def smoke(tmp_path_factory, wheel_target):
    folder = tmp_path_factory.mktemp("smoke")
    environment = {**os.environ, "NBLIB_CACHE": str(folder / "cache")}
    environment.pop("NBLIB_DATA", None)  # the profile must need no public data
    arguments = ["-m", "nblib", "build", "--params", "smoke"]
    done = run_installed(wheel_target, folder, *arguments, environment=environment)
    assert done.returncode == 0, done.stderr
    return folder / "_build" / "smoke"


@pytest.mark.parametrize("name", [chapter.name for chapter in find_chapters(resource())])
def test_every_cell_runs_and_shows_only_results(smoke, name):
    notebook = nbformat.read(smoke / "notebooks" / f"{name}.ipynb", as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    assert output_faults(notebook) == []
    assert (smoke / "html" / "book" / f"{name}.html").is_file()


def test_the_results_are_tables(smoke):
    tables = [pd.read_csv(path) for path in (smoke / "results").glob("*.csv")]
    assert any(len(table) for table in tables)


def test_every_page_works_offline_on_a_phone(smoke):
    assert site_faults(smoke / "html") == {}
