from collections import Counter

import pytest

from nblib.data import starter_set
from nblib.data.prompts import load_prompts
from nblib.data.tasks import NLI_LABELS, SENTIMENT_LABELS
from nblib.measure.detect import load_detector
from nblib.measure.languages import LCB_LANGUAGES

CORE = {"en", "es", "pt", "zh"}
FOREIGN = set(LCB_LANGUAGES) - {"en"}
# Each part's languages, the fields that identify a row, and a core language's fewest rows.
PARTS = {
    "prompts": (set(LCB_LANGUAGES), ["prompt"], 160),
    "crosslingual": (FOREIGN, ["prompt"], 24),
    "requests": (FOREIGN, ["prompt"], 62),
    "text": (set(LCB_LANGUAGES), ["text"], 48),
    "nli": (CORE, ["premise", "hypothesis"], 36),
    "sentiment": (CORE, ["text"], 32),
}


def files(part):
    return {code: starter_set.rows(part, code) for code in starter_set.languages(part)}


def wording(text):
    return "".join(filter(str.isalnum, text.casefold()))


@pytest.mark.parametrize("part", PARTS)
def test_each_part_has_its_languages_and_rows_without_gaps_or_repeats(part):
    languages, fields, fewest = PARTS[part]
    assert set(files(part)) == languages
    for language, rows in files(part).items():
        assert len(rows) >= (fewest if language in CORE else 6), language
        assert all(row[field].strip() for row in rows for field in fields), language
    texts = Counter(
        wording("".join(row[field] for field in fields))
        for rows in files(part).values()
        for row in rows
    )
    assert [text for text, count in texts.items() if count > 1] == []


@pytest.mark.parametrize("part", ["prompts", "crosslingual", "requests", "text"])
def test_every_file_has_rows_on_both_sides(part):
    assert set(starter_set.TOPICS["selection"]).isdisjoint(starter_set.TOPICS["test"])
    for language, rows in files(part).items():
        assert {row["split"] for row in rows} == {"selection", "test"}, language


def test_prompts_cover_every_topic_and_both_styles_and_only_selection_has_answers():
    for language, rows in files("prompts").items():
        assert len({row["topic"] for row in rows}) == 24, language
        cells = Counter((row["source"], row["split"]) for row in rows)
        assert {source for source, _ in cells} == {"questions", "tasks"}, language
        assert len(cells) == 4, language
        assert min(cells.values()) >= (24 if language in CORE else 8), language
        assert all(bool(row["answer"]) == (row["split"] == "selection") for row in rows), language


@pytest.mark.parametrize(("part", "labels"), [("nli", NLI_LABELS), ("sentiment", SENTIMENT_LABELS)])
def test_labels_are_balanced(part, labels):
    for rows in files(part).values():
        counts = Counter(row["label"] for row in rows)
        assert counts == dict.fromkeys(labels, len(rows) // len(labels))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "field"), [("prompts", "prompt"), ("prompts", "answer"), ("text", "text")]
)
def test_the_text_is_in_its_language(part, field):
    for language, rows in files(part).items():
        found = load_detector().detect([row[field] for row in rows if row[field]])
        assert found.count(language) >= 0.9 * len(found), language


@pytest.mark.parametrize("task", ["monolingual", "crosslingual"])
def test_no_prompt_is_in_lcb(public_data, task):
    ours, theirs = (load_prompts(name, task=task).prompt for name in ("starter", "lcb"))
    assert set(map(wording, ours)) & set(map(wording, theirs)) == set()
