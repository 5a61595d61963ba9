import csv

import pandas as pd
import pytest

from nblib.builder.output import lock_build_directory
from nblib.builder.sweep_tables import HEADLINES, gather
from nblib.resources import resource
from nblib.show import RESULTS_VARIABLE
from nblib.show.page import keep


@pytest.fixture
def kept(tmp_path_factory, monkeypatch):
    """A table as a chapter saves it."""
    folder = tmp_path_factory.mktemp("kept")
    monkeypatch.setenv(RESULTS_VARIABLE, str(folder))

    def save(**columns):
        keep("table", pd.DataFrame(columns))
        return (folder / "table.csv").read_bytes()

    return save


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_cells_are_unchanged_and_none_is_a_formula(kept, tmp_path):
    table = kept(text=["NA", "007", '=1,"2"\r\n火'], gain=[-0.1 - 0.2, None, 1e-9])
    with lock_build_directory(tmp_path) as folder:
        gather([({"system_prompt": "=A1"}, {"t": table})], folder)
    assert rows(tmp_path / "sweep.csv") == [
        ["system_prompt", "text", "gain"],
        ["'=A1", "NA", "-0.30000000000000004"],
        ["'=A1", "007", ""],
        ["'=A1", '\'=1,"2"\r\n火', "1e-09"],
    ]


def test_tables_that_differ_between_runs_are_lined_up_by_column(kept, tmp_path):
    results = [
        ({"model": "a"}, {"t": kept(model=["x"], es=[1]), "only_a": kept(n=[5])}),
        ({"model": "b"}, {"t": kept(zh=[2], model=["y"])}),
        ({"model": "c"}, {"t": kept()}),
    ]
    with lock_build_directory(tmp_path) as folder:
        gather(results, folder)
    assert rows(tmp_path / "results" / "t.csv") == [
        ["model", "model_in_table", "es", "zh"],
        ["a", "x", "1", ""],
        ["b", "y", "", "2"],
    ]
    assert rows(tmp_path / "results" / "only_a.csv") == [["model", "n"], ["a", "5"]]


def test_the_main_table_is_the_best_there_is_and_earlier_tables_go(kept, tmp_path):
    names = ["methods", "editing_scores", "editing_control", "editing_gains"]
    with lock_build_directory(tmp_path) as folder:
        while names:
            gather([({"seed": "0"}, {name: kept(name=[name]) for name in names})], folder)
            assert {path.stem for path in (tmp_path / "results").iterdir()} == set(names)
            assert rows(tmp_path / "sweep.csv")[1] == ["0", names.pop(0)]
        gather([], folder)
    assert list(tmp_path.rglob("*.csv")) == []


@pytest.mark.parametrize("name", HEADLINES)
def test_each_headline_is_a_chapters_table_and_in_the_manual(name):
    assert any(f'"{name}",' in path.read_text("utf-8") for path in resource("book").glob("*.py"))
    assert f"`{name}`" in resource("docs/sweep.md").read_text("utf-8")
