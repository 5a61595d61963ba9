from types import SimpleNamespace

import pandas as pd
import pytest

from nblib.errors import NblibError
from nblib.measure.verdicts import DOES_NOT_HOLD, HOLDS, TOO_FEW
from nblib.params import Params, load_params
from nblib.study import Study
from nblib.study.claims import CLAIMS, findings

DEPTH, N = 8, 40


def staged(**steps):
    """A study whose steps return prepared tables, so that the right verdicts are known."""
    defaults = {"targets": ["es", "zh"], "edited_languages": lambda: ["es", "zh"]}
    model = SimpleNamespace(n_layers=DEPTH)
    return SimpleNamespace(model=model, params=Params(), **defaults | steps)


def replies(passing):
    def step(method, languages):
        return pd.DataFrame(
            {"method": method, "language": code, "prompt": f"{code}{n}", "clean": n < 10}
            | {"passed": n < passing[method][code]}
            for code in languages
            for n in range(N)
        )

    return step


def verdict(study, name):
    return findings(study, [name]).loc[name, "verdict"]


def test_a_gain_that_is_all_echoes_passes_the_papers_test_and_fails_ours():
    passing = {"original": {"es": 10, "zh": 10}, "comparative": {"es": 38, "zh": 38}}
    found = findings(staged(replies=replies(passing)), ["editing", "editing_clean"])
    assert list(found["verdict"]) == [HOLDS, DOES_NOT_HOLD]
    assert "95.0% against 25.0%" in found.loc["editing", "evidence"]


def test_languages_that_disagree_are_named():
    passing = {"original": {"es": 10, "zh": 38}, "comparative": {"es": 38, "zh": 10}}
    (row,) = findings(staged(replies=replies(passing)), ["editing"]).itertuples()
    assert row.verdict == TOO_FEW
    assert "holds in Spanish" in row.evidence
    assert "does not hold in Chinese" in row.evidence


def test_an_empty_edit_is_no_evidence():
    passing = {"counterpart": {"es": N, "zh": N}, "comparative": {"es": N, "zh": N}}
    assert verdict(staged(replies=replies(passing)), "matches_tuning") == HOLDS
    assert verdict(staged(replies=replies(passing), edited_languages=list), "matches_tuning") == (
        TOO_FEW
    )


@pytest.mark.parametrize(("parting", "expected"), [(DEPTH - 1, HOLDS), (2, DOES_NOT_HOLD)])
def test_a_late_transition_is_told_from_an_early_one(parting, expected):
    shares = pd.DataFrame(
        {"language": "es", "group": group, "sample": n, "layer": layer, "kind": "target"}
        | {"probability": 0.8 * (group == "correct" and layer >= parting) + n / 1000}
        for n, group in enumerate(["correct", "confused"] * 10)
        for layer in range(DEPTH + 1)
    )
    assert verdict(staged(layer_shares=lambda: shares), "late_transition") == expected


@pytest.mark.parametrize(
    ("layer", "shift", "expected"), [(DEPTH - 1, 100, HOLDS), (0, 0, DOES_NOT_HOLD)]
)
def test_the_claims_about_neurons_can_fail(layer, shift, expected):
    def importance(_, of="original"):
        return pd.DataFrame(
            {"sample": sample, "layer": layer, "neuron": neuron + shift * (of == "same")}
            | {"score": 1.0}
            for sample in range(10)
            for neuron in range(5)
        )

    found = findings(staged(importance=importance), ["late_neurons", "suppression"])
    assert list(found["verdict"]) == [expected, expected]


def test_an_unknown_claim_is_refused():
    with pytest.raises(NblibError, match="no claim 'edits'"):
        findings(staged(), ["edits"])


@pytest.mark.slow
def test_every_claim_gets_a_finding_from_a_model_that_writes_garbage(tiny_folder):
    names = dict.fromkeys(["model", "fluency_model", "relevance_model"], str(tiny_folder()))
    found = findings(Study(load_params("smoke", names | {"n_test": 4})))
    assert list(found.index) == [claim.name for claim in CLAIMS]
    assert set(found.loc[found["n"] < 10, "verdict"]) == {TOO_FEW}
    assert not found["evidence"].str.contains(r"\bnan\b").any()
