import random

import pytest

from nblib.measure.intervals import Comparison, paired_difference
from nblib.measure.verdicts import DOES_NOT_HOLD, HOLDS, TOO_FEW, gain, no_harm


@pytest.mark.parametrize(
    ("low", "high", "as_gain", "as_no_harm"),
    [
        (0.10, 0.30, HOLDS, HOLDS),
        (0.01, 0.03, HOLDS, HOLDS),
        (-0.02, 0.20, TOO_FEW, HOLDS),
        (-0.02, 0.02, DOES_NOT_HOLD, HOLDS),
        (-0.20, 0.20, TOO_FEW, TOO_FEW),
        (-0.20, -0.01, DOES_NOT_HOLD, TOO_FEW),
        (-0.30, -0.10, DOES_NOT_HOLD, DOES_NOT_HOLD),
    ],
)
def test_the_interval_decides_in_either_direction(low, high, as_gain, as_no_harm):
    rise = Comparison((low + high) / 2, low, high, 0.01, 100)
    fall = Comparison(-rise.difference, -high, -low, 0.01, 100)
    assert gain(rise) == gain(fall, lower_is_better=True) == as_gain
    assert no_harm(rise) == no_harm(fall, lower_is_better=True) == as_no_harm


@pytest.mark.parametrize("n", [0, 1, 9])
def test_a_handful_of_samples_gets_no_verdict_however_well_they_agree(n):
    comparison = paired_difference([0.0] * n, [1.0] * n)
    assert gain(comparison) == no_harm(comparison) == TOO_FEW


def test_a_gain_needs_the_exact_test_as_well_as_the_interval():
    comparison = paired_difference([False] * 48, [True] * 5 + [False] * 43)
    assert comparison.low > 0
    assert gain(comparison) == TOO_FEW


def test_false_claims_rarely_hold():
    rng = random.Random(0)

    def compare(before, after):
        return paired_difference(*([rng.random() < p for _ in range(48)] for p in (before, after)))

    assert sum(gain(compare(0.6, 0.6)) == HOLDS for _ in range(200)) <= 10
    assert sum(no_harm(compare(0.6, 0.55)) == HOLDS for _ in range(200)) <= 10
    assert sum(gain(compare(0.5, 0.95)) == HOLDS for _ in range(200)) >= 190
