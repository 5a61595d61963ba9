import subprocess
import sys
import unicodedata

import pandas as pd
import pytest

import nblib
from nblib.errors import NblibError
from nblib.measure.assess import assess
from nblib.measure.intervals import wilson
from nblib.measure.metrics import score_records, summarise

ES = "Un volcán es una montaña por la que sale la lava."
RU = "Вулкан это гора из которой течёт горячая лава."
EN = "A volcano is a mountain that lava comes out of."


@pytest.fixture
def replies():
    cells = [
        ("b", "ru", [RU]),
        ("a", "es", [ES, ES, ES, EN]),
        ("b", "es", [EN, "Sí."]),
        ("c", "es", ["Sí."]),
        ("a", "ru", [EN]),
    ]
    rows = [(source, code, text) for source, code, texts in cells for text in texts]
    return pd.DataFrame(rows, columns=["source", "language", "completion"])


def test_sources_then_languages_are_averaged_without_weights_or_empty_groups(replies):
    table = summarise(assess(replies))
    assert table[["language", "n", "skipped", "lpr"]].values.tolist() == [
        ["ru", 2, 0, 50],
        ["es", 7, 2, 37.5],
    ]
    assert table.wpr[0] == 100 and pd.isna(table.wpr[1])
    assert table.clean[1] == pytest.approx((75 + 50 + 100) / 3)
    assert summarise(assess(replies), by=()).lpr.item() == pytest.approx((50 + 37.5) / 2)


def test_one_group_has_wilsons_interval(replies):
    row = summarise(assess(replies), by=["source", "language"]).iloc[1]
    assert [row.lpr_low, row.lpr_high] == pytest.approx([100 * bound for bound in wilson(3, 4)])


def test_any_column_can_group_and_first_seen_order_is_kept(replies):
    assessed = assess(replies).assign(method=["z"] * 4 + [None] + ["y"] * 4)
    table = summarise(assessed, by="method")
    assert table.method.fillna("none").tolist() == ["z", "none", "y"]
    assert table.n.tolist() == [4, 1, 4]
    assert summarise(assessed.iloc[:0], by="method").columns.equals(table.columns)
    with pytest.raises(NblibError, match="'seed'"):
        summarise(assessed, by=["seed"])


def test_score_has_lcbs_rows_and_agrees_with_summarise(replies):
    table = nblib.score(replies).set_index(["source", "language"])
    assert len(table) == 5 + 3 + 2 + 1 and table.index[-1] == ("all", "all")
    assert table.lpr["a", "all"] == 37.5 and pd.isna(table.lpr["c", "all"])
    by_language = summarise(assess(replies)).set_index("language")
    pd.testing.assert_frame_equal(table.loc["all"][by_language.columns][:2], by_language)
    assert set(table.detector) == {"lingua"} and set(table.word_list) == {"wordfreq"}


def test_models_are_scored_apart(replies):
    both = pd.concat([replies.assign(model="old"), replies.assign(model="new", completion=EN)])
    overall = nblib.score(both).query("source == 'all' and language == 'all'")
    assert overall[["model", "lpr"]].values.tolist() == [["old", 43.75], ["new", 0]]


def test_score_takes_strings_and_files(tmp_path):
    path = tmp_path / "log.csv"
    pd.DataFrame({"response": [ES, EN]}).to_csv(path, index=False)
    expected = nblib.score([ES, EN], language="es")
    assert expected.lpr.tolist() == [50, 50]
    for given in (path, str(path), [str(path)]):
        pd.testing.assert_frame_equal(nblib.score(given, language="es"), expected)
    with pytest.raises(NblibError, match="missing.csv"):
        nblib.score([str(path), "missing.csv"], language="es")


def test_reasoning_gets_its_own_column_only_when_there_is_some():
    assert "reasoning_lpr" not in nblib.score([ES], "es")
    row = nblib.score([f"<think>{EN}</think>{ES}", ES], "es").iloc[-1]
    assert (row.lpr, row.clean, row.reasoning_lpr) == (100, 100, 0)


def test_fewer_metrics_give_the_same_figures(replies):
    some = nblib.score(replies, metrics=["wpr", "lpr"])
    assert "clean" not in some
    pd.testing.assert_frame_equal(some, nblib.score(replies)[some.columns])


@pytest.mark.parametrize(
    ("records", "metrics", "message"),
    [([], ["lpr"], "no replies"), ([{"completion": ES}], ["bleu"], "Choose among lpr")],
)
def test_bad_requests_are_explained(records, metrics, message):
    with pytest.raises(NblibError, match=message):
        score_records(records, "es", metrics=metrics)


def test_scoring_records_imports_nothing_heavy():
    code = (
        "import sys; from nblib.measure.metrics import score_records;"
        "score_records([{'completion': '火山是一种会喷出岩浆的山'}], 'zh');"
        "print(*{'pandas', 'scipy', 'torch'} & sys.modules.keys(), end='')"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b""
    )


def test_decomposed_accents_score_the_same_in_memory_as_in_a_file(tmp_path):
    apart = [unicodedata.normalize("NFD", "El niño pequeño soñó con una montaña mágica.")]
    table = pd.DataFrame({"completion": apart})
    table.to_csv(tmp_path / "log.csv", index=False)
    from_file = nblib.score(tmp_path / "log.csv", "es")
    assert from_file["lpr"].iloc[-1] == 100
    for rows in (table, table.to_dict("records"), apart):
        pd.testing.assert_frame_equal(nblib.score(rows, "es"), from_file)
    assert list(table["completion"]) == list(assess(table, "es")["completion"]) == apart


@pytest.mark.parametrize("nothing", ["", None])
def test_a_failed_request_in_a_table_is_no_empty_reply(nothing):
    good = "La Tierra gira sobre su eje una vez al día."
    replies = pd.DataFrame({"completion": [good, nothing], "status": ["ok", "failed"]})
    with pytest.warns(UserWarning, match="1 of 2 set aside"):
        total = nblib.score(replies, language="es").iloc[-1]
    assert (total.n, total.clean) == (1, 100)
