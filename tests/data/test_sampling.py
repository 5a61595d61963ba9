from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nblib.data.sampling import halve, sample
from nblib.errors import NblibError


def rows_of(kinds):
    return [{"id": index, "kind": kind} for index, kind in enumerate(kinds)]


@given(st.lists(st.integers(0, 12)))
def test_a_group_stays_on_one_side_and_test_gets_at_least_half(groups):
    splits = halve(groups)
    assert len(set(zip(groups, splits, strict=True))) == len(set(groups))
    assert 2 * splits.count("test") >= len(groups)


def test_the_split_never_changes():
    assert "".join(split[0] for split in halve(range(10))) == "sttsstttss"


@given(st.text("abc"), st.integers(0, 20), st.integers())
def test_a_sample_is_the_start_of_a_whole_ordering(kinds, n, seed):
    rows = rows_of(kinds)
    whole = sample(rows, None, seed, by="kind")
    assert sorted(whole, key=lambda row: row["id"]) == rows
    assert sample(rows[::-1], n, seed, by="kind") == whole[:n]


def test_values_take_turns_until_one_runs_out():
    rows = rows_of("aaaabb")
    assert "".join(row["kind"] for row in sample(rows, None, 0, by="kind")) == "ababaa"
    balanced = sample(rows, None, 0, by="kind", balanced=True)
    assert Counter(row["kind"] for row in balanced) == {"a": 2, "b": 2}


def test_a_negative_count_is_refused():
    with pytest.raises(NblibError, match="0 or more"):
        sample(rows_of("ab"), -1, 0)
