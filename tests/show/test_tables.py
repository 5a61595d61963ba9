import pandas as pd
import pytest
from bs4 import BeautifulSoup

from nblib.show.tables import header, table, wide
from nblib.show.text import Html

SCORES = pd.DataFrame(
    {
        "method": ["original", "original", "edited"],
        "language": ["zh", "es", "es"],
        "lpr": [54.17, None, 100.0],
        "lpr_low": [40.3, None, 92.6],
        "lpr_high": [67.4, None, 100.0],
    }
)


def rows(view):
    soup = BeautifulSoup(view.markup, "html.parser")
    return [[cell.get_text() for cell in row.find_all(["th", "td"])] for row in soup.find_all("tr")]


def test_a_pivot_keeps_order_and_intervals_and_shows_gaps_as_dashes():
    assert rows(table(wide(SCORES, "method", "language", "lpr"), "Caption")) == [
        ["Method", "zh", "es"],
        ["original", "54.2 [40, 67]", "–"],
        ["edited", "–", "100.0 [93, 100]"],
    ]


def test_a_pivot_refuses_to_choose_between_rows():
    with pytest.raises(pd.errors.MergeError):
        wide(pd.concat([SCORES, SCORES]), "method", "language", "lpr")


def test_each_kind_of_value_has_its_form():
    frame = pd.DataFrame(
        {"n": [4096], "change": [-0.01], "loss": [-2.345678], "holds": [True], "ids": [[1, 2]]},
        index=pd.Index(["es"], name="language"),
    )
    shown = rows(table(frame, "Caption", digits={"loss": 3}, headers={"n": "Replies"}))
    assert shown[0][:2] == ["Language", "Replies"]
    assert shown[1] == ["es", "4096", "0.0", "−2.346", "yes", "1, 2"]


def test_only_html_cells_are_mark_up():
    view = table(pd.DataFrame({"<A>": ["<b>x</b>", Html("<em>y</em>")]}), "<u>")
    assert rows(view) == [["<A>"], ["<b>x</b>"], ["y"]]
    assert "<u>" not in view.markup


def test_an_empty_table_says_so():
    assert rows(table(SCORES[:0], "Caption"))[1] == ["No rows in this run."]


def test_columns_of_several_levels_get_one_header():
    frame = SCORES.pivot(index="method", columns="language", values=["lpr"])
    assert rows(table(frame, "Caption"))[0] == ["Method", "LPR es", "LPR zh"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("token_count", "Token count"),
        ("lpr_change", "LPR change"),
        ("paper_lpr", "Paper LPR"),
        ("es", "es"),
        ("SmolLM2", "SmolLM2"),
    ],
)
def test_headers(name, expected):
    assert header(name) == expected
