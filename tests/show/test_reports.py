import re

import pytest

from nblib.show.reports import LONGEST_EXCERPT, Example, Mark, Section, score_report

SCORES = [
    {"model": "<m>", "task": None, "source": "all", "language": language, "n": 9, "skipped": 0}
    | {"lpr": 50.0, "lpr_low": 20.0, "lpr_high": 80.0, "detector": "lingua"}
    for language in ("es", "all")
]


def page_with(answer, marks, text=""):
    example = Example(text, "es", [text], text, text, answer, marks)
    return score_report(SCORES, [Section("Wrong", "Why.", 7, [example])], [text], [text])


def test_every_value_is_escaped():
    page = page_with("<m>", [Mark(0, 2)], text="<m>")
    assert "<m>" not in page
    assert page.count("&lt;m&gt;") == 7


@pytest.mark.parametrize("before", [0, LONGEST_EXCERPT - 2, 100_000])
def test_a_long_reply_is_cut_around_its_first_mark(before):
    page = page_with("a" * before + "WRONG" + "z" * 100_000, [Mark(before, before + 5)])
    assert re.findall("<mark[^>]*>(.*?)</mark>", page) == ["WRONG"]
    assert len(page) - len(page_with("", [])) < 2 * LONGEST_EXCERPT
    assert ("… a" in page, "z …" in page) == (before > 0, True)


def test_a_reply_with_very_many_marks_ends_where_its_marks_do():
    page = page_with("Q " * 500, [Mark(start, start + 1) for start in range(0, 1000, 2)])
    assert 0 < page.count("Q</mark>") == page.count("Q") < 100


def test_a_report_says_when_it_shows_only_some_or_has_nothing_to_show():
    assert "Here are 1, taken in turn" in page_with("a", [])
    assert "every reply is clean" in score_report(SCORES, [], ["log.csv"], [])
