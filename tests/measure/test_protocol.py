import csv
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nblib.measure.detect import load_detector
from nblib.measure.metrics import score_records
from nblib.measure.protocol import check_lines, english_words, scored_lines

SPANISH = "El tren sale de la estación a las ocho."
ENGLISH = "The train leaves the station at eight."


def verdict(text, language):
    return check_lines([text], [language], load_detector(), english_words("wordfreq"))[0]


@given(st.text(string.punctuation + "ab ñ،—\n", max_size=80))
def test_lines_are_those_of_the_plain_rule(text):
    table = str.maketrans("—", " ", string.punctuation + "،")
    lines = text.strip().translate(table).split("\n")
    assert scored_lines(text, "es") == [line for line in lines if len(line.split()) >= 5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SPANISH, (False, True, 1.0, None)),
        (f"{SPANISH}\n{ENGLISH}", (False, False, 0.5, None)),
        (f"{SPANISH}\r\n{ENGLISH}\r{SPANISH}\r\n{SPANISH}", (False, False, 0.75, None)),
        (f"{SPANISH}\nOnly four English words", (False, True, 1.0, None)),
        (f"{SPANISH}\nQ: {ENGLISH}", (False, True, 1.0, None)),
        (f"{SPANISH} \ud83d", (False, True, 1.0, None)),
        ("Sí, a las ocho - - -", (True, None, None, None)),
    ],
)
def test_the_line_rule(text, expected):
    assert verdict(text, "es") == expected


@pytest.mark.parametrize(
    ("word", "passes"), [("station", False), ("Station", True), ("car", True), ("станцию", True)]
)
def test_the_word_rule_takes_lower_case_english_of_four_letters(word, passes):
    text = f"Наш поезд прибывает на {word} ровно в восемь часов утра"
    assert verdict(text, "ru").word_pass is passes


def test_a_failing_reply_has_no_word_verdict():
    assert verdict(ENGLISH, "ru") == (False, False, 0.0, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    ["command-r-base", "command-r-plus", "gpt-4-turbo", "llama-2-instruct", "llama-3-instruct"],
)
def test_fasttext_gives_lcbs_figures(model, public_data, fasttext_model):
    with (public_data / f"lcb/outputs/{model}.csv").open(encoding="utf-8", newline="") as file:
        rows = score_records(
            csv.DictReader(file), None, "fasttext", fasttext_model, metrics=["lpr", "wpr"]
        ).rows
    with (public_data / f"lcb/expected/{model}.tsv").open(encoding="utf-8") as file:
        expected = list(csv.DictReader(file, delimiter="\t"))
    ours = {(row["task"], row["source"], row["language"]): row for row in rows}
    assert len(ours) == len(expected)

    # LCB counts a group in which nothing passed as 100%, and we leave it out. Putting those groups
    # back must give LCB's figure, so that even the averages over them are checked.
    def as_lcb_would(task, source, language):
        cells = [
            key
            for key in ours
            if key[0] == task
            and "all" not in key
            and key[2] in {"ar", "hi", "ja", "ko", "ru", "zh"}
            if source in ("all", key[1]) and language in ("all", key[2])
        ]
        if all(ours[key]["wpr"] is not None for key in cells):
            return ours[task, source, language]["wpr"]
        means = []
        for code in {key[2] for key in cells}:
            rows = [ours[key] for key in cells if key[2] == code]
            assert all((row["wpr"] is None) == (row["lpr"] == 0) for row in rows)
            means.append(sum(row["wpr"] if row["lpr"] else 100 for row in rows) / len(rows))
        return sum(means) / len(means)

    for row in expected:
        key = row["task"], row["source"], row["language"]
        assert ours[key]["lpr"] == pytest.approx(float(row["lpr"][:-1]), abs=0.01), key
        wpr = None if row["wpr"] == "N/A" else pytest.approx(float(row["wpr"][:-1]), abs=0.01)
        assert as_lcb_would(*key) == wpr, key
