import pandas as pd
import pytest

from nblib.errors import NblibError
from nblib.measure.outcomes import outcome_shares, outcomes, paired_gains

REPLIES = pd.DataFrame(
    {
        "language": ["es", "es", "es", "es", "zh"],
        "clean": [True, False, False, False, True],
        "echo": [False, True, True, False, False],
        "confused": [False, False, True, False, False],
    }
)


def test_a_reply_has_one_outcome_and_confusion_counts_first():
    assert outcomes(REPLIES).tolist() == ["clean", "echo", "confused", "loop or empty", "clean"]


def test_shares_list_every_outcome_in_every_group():
    assert outcome_shares(REPLIES)["share"].tolist() == [25, 25, 25, 25, 100, 0, 0, 0]


def test_gains_are_paired_within_a_language_and_then_pooled():
    before = pd.DataFrame(
        {"language": ["es"] * 20 + ["zh"] * 5, "prompt": range(25), "clean": False}
    )
    gains = paired_gains(before, before.assign(clean=before["language"] == "es"), "clean")
    assert gains["language"].tolist() == ["es", "zh", "all"]
    assert gains["difference"].tolist() == [100, 0, 80]
    assert gains["verdict"].tolist() == ["holds", "too few samples", "holds"]
    with pytest.raises(NblibError, match="same prompts"):
        paired_gains(before, before[::-1], "clean")
