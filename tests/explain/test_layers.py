import numpy as np
import pandas as pd
import pytest

from nblib.explain.layers import group_gaps, layer_claims, parting_layers

N_LAYERS = 12


def readings(turn, n=20, groups=("correct", "confused"), language="es"):
    """English leads everywhere, except in correct replies from layer ``turn`` on."""
    rng, rows = np.random.default_rng(0), []
    for index, group in enumerate(groups):
        for sample in range(n):
            for layer in range(N_LAYERS + 1):
                target = 0.8 if group == "correct" and layer >= turn else 0.1
                noise = 0.1 * sample / n if layer else rng.uniform(0, 0.001)
                for kind, p in (("target", target + noise), ("english", 0.9 - target)):
                    rows.append((language, group, index * n + sample, layer, kind, p))
    return pd.DataFrame(
        rows, columns=["language", "group", "sample", "layer", "kind", "probability"]
    )


def verdicts(shares):
    return layer_claims(shares, N_LAYERS).set_index("claim")["verdict"].to_dict()


def test_the_gap_opens_at_the_planted_layer_of_each_language():
    gaps = group_gaps(pd.concat([readings(11), readings(3, language="zh")]))
    assert gaps["difference"][:13].tolist() == pytest.approx([0] * 11 + [1.4] * 2, abs=1e-3)
    assert parting_layers(gaps).to_numpy().tolist() == [["es", 11, 11], ["zh", 3, 3]]


def test_a_gap_that_closes_again_is_no_parting():
    gaps = pd.DataFrame({"language": "es", "layer": range(5), "difference": [1, 0, 0.2, 0.6, 1]})
    gaps["difference_low"] = gaps["difference"] - 0.1
    assert parting_layers(gaps).to_numpy().tolist() == [["es", 2, 3]]


def test_groups_that_never_part_have_no_landmarks():
    assert parting_layers(group_gaps(readings(99))).iloc[0, 1:].isna().all()


def test_the_claims_hold_for_a_late_turn_and_fail_for_an_early_one():
    assert set(verdicts(readings(11)).values()) == {"holds"}
    assert set(verdicts(readings(2)).values()) == {"does not hold"}


def test_a_missing_group_gives_no_gap_and_no_verdict():
    only_correct = readings(11, groups=["correct"])
    assert parting_layers(group_gaps(only_correct)).empty
    assert verdicts(only_correct)["late parting"] == "too few samples"
    assert set(verdicts(readings(11, groups=["confused"])).values()) == {"too few samples"}
    assert verdicts(only_correct.head(0)) == {}
