import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nblib.measure.intervals import (
    Tally,
    mean_interval,
    paired_difference,
    unpaired_difference,
    weighted_share,
    wilson,
)


@given(st.integers(0, 50), st.integers(0, 50))
def test_wilson_is_scipys(successes, failures):
    if n := successes + failures:
        expected = stats.binomtest(successes, n).proportion_ci(method="wilson")
        assert wilson(successes, n) == pytest.approx(tuple(expected))
    else:
        assert all(map(math.isnan, wilson(0, 0)))


@pytest.mark.parametrize(
    ("shares", "sizes"),
    [
        ([0.99] * 15, [100] * 15),
        ([0.05, 0.5, 0.95], [20, 20, 20]),
        ([0.5] + [0.98] * 5, [5] + [200] * 5),
        ([0.3, 0.6], [8, 300]),
    ],
)
def test_an_average_of_groups_is_covered_about_95_times_in_100(shares, sizes):
    draws = np.random.default_rng(0).binomial(sizes, shares, (2000, len(sizes))).tolist()
    covered = 0
    for draw in draws:
        groups = [(1 / len(sizes), Tally(n, k, k)) for n, k in zip(sizes, draw, strict=True)]
        _, low, high = weighted_share(groups)
        covered += low <= np.mean(shares) <= high
    assert 0.93 <= covered / len(draws) <= 0.99


def test_perfect_groups_keep_the_width_of_their_pooled_sample():
    assert weighted_share([(0.1, Tally(20, 20, 20))] * 10) == pytest.approx((1, *wilson(200, 200)))
    assert weighted_share([(0.1, Tally(20, 0, 0))] * 10) == pytest.approx((0, *wilson(0, 200)))


def test_numbers_get_students_intervals_and_tests():
    a, b = np.random.default_rng(0).normal([[0], [1]], [[1], [3]], (2, 12))
    assert mean_interval(a) == pytest.approx(
        (a.mean(), *stats.ttest_1samp(a, 0).confidence_interval())
    )
    for ours, theirs in [
        (paired_difference(a, b), stats.ttest_rel(b, a)),
        (unpaired_difference(a, b), stats.ttest_ind(b, a, equal_var=False)),
    ]:
        expected = (b.mean() - a.mean(), *theirs.confidence_interval(), theirs.pvalue)
        assert ours[:4] == pytest.approx(expected)


def test_paired_booleans_get_mcnemars_exact_test_without_missing_pairs():
    before = pd.Series([False] * 7 + [True] * 5 + [None], dtype="boolean")
    after = np.array([True] * 7 + [False] + [True] * 5)
    result = paired_difference(before, after)
    assert (result.difference, result.n) == (0.5, 12)
    assert result.p_value == pytest.approx(2 * (1 + 8) / 2**8)


def test_unpaired_booleans_get_newcombes_interval():
    a, b = [True] * 48 + [False] * 32, [True] * 56 + [False] * 14
    assert unpaired_difference(a, b)[:3] == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_a_difference_of_shares_lies_in_an_interval_with_some_width(pairs):
    for compare in (paired_difference, unpaired_difference):
        result = compare(*zip(*pairs, strict=True))
        assert result.low <= result.difference <= result.high and result.low < result.high


@pytest.mark.parametrize("compare", [paired_difference, unpaired_difference])
@pytest.mark.parametrize(("a", "b"), [([], []), ([1.0], [5.0]), ([math.nan], [2.0])])
def test_too_little_data_claims_nothing(compare, a, b):
    result = compare(a, b)
    assert math.isnan(result.low) and math.isnan(result.high) and result.p_value == 1
