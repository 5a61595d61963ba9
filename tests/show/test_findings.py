import pandas as pd

from nblib.show.findings import change_in_words, claims_table, contrast_table

ROW = {
    "method": "edit",
    "language": "es",
    "n": 1200,
    "before": 52.0,
    "after": 75.0,
    "difference": 23.0,
    "difference_low": -1.25,
    "difference_high": 36.0,
    "p_value": 0.2,
    "verdict": "too few samples",
}


def test_a_change_reads_with_its_signs_and_its_interval():
    assert change_in_words(ROW) == (
        "75.0% against 52.0%, or +23.0 points (95% interval −1.2 to +36.0; n = 1,200)"
    )
    assert "+23.00 nats" in change_in_words(ROW, "nats")


def test_what_is_missing_is_said_and_not_printed_as_nan():
    assert change_in_words(ROW | {"difference": float("nan")}) == "nothing to compare"
    assert change_in_words(ROW | {"difference_low": float("nan")}).endswith("points (n = 1,200)")


def test_the_method_shows_only_if_there_are_several():
    one = contrast_table(pd.DataFrame([ROW]), "Caption", claim="A gain?").markup
    two = contrast_table(pd.DataFrame([ROW, ROW | {"method": "b"}]), "Caption", claim="?").markup
    assert "too few samples" in one
    assert ("Method" in one, "Method" in two) == (False, True)


def test_a_claims_text_stays_text():
    row = {"claim": "<script>", "test": "<i>", "evidence": "<img>", "verdict": "holds"}
    markup = claims_table(pd.DataFrame([row]), "Caption").markup
    assert "&lt;script&gt;" in markup
    assert not any(tag in markup for tag in ("<script", "<i>", "<img"))
