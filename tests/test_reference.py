"""The published reference run."""

import pandas as pd
import pytest

import nblib
from nblib.data.lcb import prompt_rows
from nblib.measure.languages import LCB_LANGUAGES
from nblib.params import load_params
from nblib.reference import FOLDER, reference_table
from nblib.resources import resource
from nblib.study import beside, provenance
from nblib.study.claims import CLAIMS

TARGETS = set(LCB_LANGUAGES) - {"en"}


def test_every_table_has_its_command_and_commit():
    runs = reference_table("runs")
    assert {*runs.table, "runs"} == {path.stem for path in resource(FOLDER).glob("*.csv")}
    assert runs.commit.str.fullmatch("[0-9a-f]{40}").all()


def test_the_run_was_made_with_todays_profile_and_has_todays_claims():
    wanted = provenance.parameters(load_params("reference"))
    assert list(reference_table("setup_parameters").value.fillna("")) == list(wanted.value)
    assert list(reference_table("claims").name) == [claim.name for claim in CLAIMS]


def test_every_method_has_fifty_replies_in_every_language():
    methods = reference_table("methods")
    assert {"method", "language", "n", "skipped", "lpr", "acc", "clean"} <= set(methods)
    assert {"original", "counterpart", "comparative", "learned"} <= set(methods.method)
    assert all(set(rows.language) >= TARGETS for _, rows in methods.groupby("method"))
    assert methods.n.min() >= 50


def test_tables_from_different_chapters_agree():
    key = ["method", "language"]
    ours = reference_table("methods").set_index(key).lpr
    for name in ("benchmark_by_language", "editing_scores"):
        both = pd.concat([ours, reference_table(name).set_index(key).lpr], axis=1, join="inner")
        assert len(both) == 2 * len(TARGETS) and both.diff(axis=1).abs().max().max() < 1e-9


def test_no_table_holds_a_prompt(public_data):
    text = "".join(path.read_text("utf-8") for path in resource(FOLDER).glob("*.csv"))
    cells = {cell for line in text.splitlines() for cell in line.split(",") if len(cell) > 12}
    words = "\n".join(cell for cell in cells if not cell.lstrip("-")[0].isdigit())
    assert not [row for row in prompt_rows("monolingual") if row["prompt"].strip()[:30] in words]


def test_languages_that_the_model_cannot_write_are_marked():
    names = set(beside.named("methods").language)
    assert {"Hindi †", "Korean †", "Spanish"} <= names


def test_an_unknown_table_is_refused_with_the_choices():
    with pytest.raises(nblib.NblibError, match="methods"):
        reference_table("method")


@pytest.mark.slow
def test_the_published_edit_fits_its_model_and_changes_its_reply(small):
    edit, prompt = nblib.reference_edit(), "¿Qué provocó la Revolución francesa?"
    assert 0 < len(edit) <= 100 and set(edit.languages) == TARGETS
    before = nblib.generate(small, prompt, 12).completion[0]
    with edit.applied(small):
        assert nblib.generate(small, prompt, 12).completion[0] != before
