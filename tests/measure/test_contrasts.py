import pandas as pd
import pytest

from nblib.measure.contrasts import contrasts, means, overall
from nblib.measure.intervals import paired_difference, unpaired_difference, wilson
from nblib.measure.verdicts import DOES_NOT_HOLD, HOLDS, TOO_FEW, no_harm


def rows(method, values, language="es"):
    prompts = [f"{language} {number}" for number in range(len(values))]
    return pd.DataFrame({"method": method, "language": language, "prompt": prompts, "ok": values})


BAD, GOOD = [True] * 10 + [False] * 30, [True] * 35 + [False] * 5


def test_items_are_paired_by_name_and_not_by_place():
    table = pd.concat([rows("original", BAD), rows("edit", GOOD).iloc[::-1]])
    (row,) = contrasts(table, "ok", "edit").itertuples()
    expected = paired_difference(BAD, GOOD)
    assert (row.language, row.n, row.before, row.after) == ("es", 40, 25, 87.5)
    assert (row.difference_low, row.p_value) == (100 * expected.low, expected.p_value)
    assert row.verdict == HOLDS


def test_each_language_has_a_verdict_and_the_last_row_pools_them():
    sides = [("original", BAD), ("edit", GOOD), ("original", GOOD, "zh"), ("edit", BAD, "zh")]
    compared = contrasts(pd.concat([rows(*side) for side in sides]), "ok", "edit")
    assert list(compared["verdict"]) == [HOLDS, DOES_NOT_HOLD, TOO_FEW]
    assert list(overall(compared, "edit")[["language", "n", "difference"]]) == ["all", 80, 0]


def test_a_missing_value_takes_its_partner_with_it():
    table = pd.concat([rows("original", [1.0, 2.0, 9.0]), rows("edit", [2.0, 4.0, None])])
    row = overall(contrasts(table, "ok", "edit", scale=1))
    assert list(row[["n", "before", "after"]]) == [2, 1.5, 3]


def test_repeated_draws_do_not_count_as_more_samples():
    table = pd.concat([rows("original", BAD), rows("random", BAD), rows("random", GOOD)])
    row = overall(contrasts(table, "ok", "random"))
    assert (row["n"], row["after"]) == (40, (25 + 87.5) / 2)


def test_unpaired_samples_may_differ_in_size():
    table = pd.concat([rows("original", BAD[:25]), rows("edit", GOOD)])
    row = overall(contrasts(table, "ok", "edit", on=None))
    assert row["p_value"] == unpaired_difference(BAD[:25], GOOD).p_value


@pytest.mark.parametrize(("right", "verdict"), [(50, TOO_FEW), (90, HOLDS)])
def test_a_model_at_chance_cannot_show_that_it_was_not_harmed(right, verdict):
    answers = [True] * right + [False] * (100 - right)
    table = pd.concat([rows("original", answers), rows("edit", answers)])
    assert overall(contrasts(table, "ok", "edit", rule=no_harm, chance=0.5))["verdict"] == verdict


def test_an_empty_table_gives_no_verdict():
    row = overall(contrasts(rows("original", []), "ok", "edit"))
    assert (row["n"], row["verdict"]) == (0, TOO_FEW)


def test_means_carry_their_intervals():
    (row,) = means(rows("original", BAD), "ok", scale=100).itertuples()
    assert (row.n, row.ok, row.ok_low) == (40, 25, 100 * wilson(10, 40)[0])
