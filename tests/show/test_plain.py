import csv
import io
import json

from hypothesis import given
from hypothesis import strategies as st

from nblib.show.plain import as_csv, as_json, blocks, printable, score_table


def row(source, language, lpr, **more):
    low, high = (None, None) if lpr is None else (lpr / 2, 100.0)
    return {
        **{"model": "m", "task": None, "source": source, "language": language, "n": 1200},
        **{"skipped": 0, "lpr": lpr, "wpr": None, "lpr_low": low, "lpr_high": high},
        **{"detector": "lingua", "word_list": None, **more},
    }


def test_a_table_lines_up_its_figures_under_their_name():
    rows = [row("all", "zh", 8.0), row("all", "es", 100.0), row("all", "no", None)]
    assert score_table([*rows, row("all", "all", 54.0)]).splitlines()[:6] == [
        "m",
        "language      n  skipped    lpr",
        "es        1,200        0  100.0 [50, 100]",
        "no        1,200        0      -",
        "zh        1,200        0    8.0 [4, 100]",
        "all       1,200        0   54.0 [27, 100]",
    ]


def test_an_average_of_one_term_is_not_repeated():
    def layout(*sources):
        rows = [row(source, code, 50.0) for source in sources for code in ("es", "all")]
        return [(name, len(group)) for name, group in blocks(rows)[0].sources]

    assert layout("web", "all") == [("", 1)]
    assert layout("web", "", "all") == [("web", 1), ("no source", 1), ("all sources", 1)]


def test_echo_and_loop_get_a_column_only_when_they_occur():
    (block,) = blocks([row("all", "es", 50.0, clean=40.0, echo=10.0, loop=0.0)])
    assert block.metrics == ["lpr", "clean", "echo"]


@given(st.text('=+-@ \t\r\n",a1'))
def test_no_cell_is_a_formula_and_json_is_exact(text):
    rows = [{"text": text, "value": -1.5}]
    _, (cell, value) = csv.reader(io.StringIO(as_csv(rows), newline=""))
    assert cell in (text, f"'{text}")
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert value == "-1.5"
    assert json.loads(as_json(rows)) == rows


def test_control_characters_are_spelled_out():
    assert printable("año\x1b[2J\r\u202e中") == "año\\x1b[2J\\r\\u202e中"
