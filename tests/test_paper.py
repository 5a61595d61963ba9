import pandas as pd
import pytest

from nblib.errors import NblibError
from nblib.paper import AVERAGE, TABLES, paper_table

SOURCES = ("aya", "dolly", "native", "okapi")

# Every printed average that is not the mean of the printed figures, as (group..., metric).
MISPRINTED = {
    "table5": {("monolingual", "counterpart", "okapi", "acc")},
    "table6": {
        (method, source, metric)
        for method, sources in [
            ("original", SOURCES),
            ("counterpart", SOURCES),
            ("replacement", ["okapi"]),
        ]
        for source in sources
        for metric in ("lpr", "acc")
    },
}


def wrong_averages(table, over, tolerance):
    metrics = list(table.select_dtypes("number"))
    keys = [column for column in table if column not in [*metrics, over]]
    printed = table[table[over] == AVERAGE].set_index(keys)[metrics]
    recomputed = table[table[over] != AVERAGE].groupby(keys)[metrics].mean()
    errors = (printed - recomputed).abs().stack()
    assert errors.notna().all()
    return set(errors[errors > tolerance].index)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("table2", 0.05),
        ("table3", 0.01),
        ("table5", 0.01),
        ("table6", 0.01),
        ("table7", 0.05),
        ("table8", 0.05),
    ],
)
def test_averages_over_languages_are_as_printed_but_for_the_known_misprints(name, tolerance):
    table = paper_table(name, averages=True)
    assert wrong_averages(table, "language", tolerance) == MISPRINTED.get(name, set())


@pytest.mark.parametrize("name", ["table5", "table6"])
def test_averages_over_sources_are_as_printed(name):
    table = paper_table(name, averages=True).query("language != @AVERAGE")
    assert wrong_averages(table, "source", 0.01) == set()


@pytest.mark.parametrize(
    ("method", "copied_from"), [("original", "original"), ("counterpart", "Llama 3.1")]
)
def test_table_6_repeats_averages_from_table_5(method, copied_from):
    by_source = "language == @AVERAGE and source != @AVERAGE and method == "
    five = paper_table("table5", averages=True).query("task == 'monolingual'")
    expected = list(five.query(by_source + repr(copied_from)).acc)
    six = paper_table("table6", averages=True).query(by_source + repr(method))
    assert list(six.lpr) == list(six.acc) == expected
    assert len(expected) == len(SOURCES)


def test_table_2_summarises_table_6():
    summary = paper_table("table2").set_index(["method", "language"]).sort_index()
    full = paper_table("table6").groupby(["method", "language"])[["lpr", "acc"]].mean()
    pd.testing.assert_frame_equal(summary, full, rtol=0, atol=0.051)


def test_table_4_summarises_tables_7_and_8():
    summary = paper_table("table4").set_index("method").loc[["edited", "original"]]
    tasks = paper_table("table8").pivot_table("accuracy", "method", "task")
    full = paper_table("table7").groupby("method").mean(numeric_only=True).join(tasks, how="inner")
    pd.testing.assert_frame_equal(summary[full.columns], full, rtol=0, atol=0.05)


def test_table_1_lists_the_groups_that_table_5_scores():
    listed = paper_table("table1")
    scored = paper_table("table5").query("task == 'monolingual'")
    assert set(listed.source + listed.language) == set(scored.source + scored.language)
    assert listed.prompts.sum() == 2400


@pytest.mark.parametrize("name", TABLES)
def test_averages_are_left_out_unless_asked_for(name):
    assert not paper_table(name).eq(AVERAGE).any(axis=None)


def test_an_unknown_table_is_refused():
    with pytest.raises(NblibError, match="table1, table2"):
        paper_table("table9")
