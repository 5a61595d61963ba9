import csv
import gzip
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nblib.data.tables import read_table
from nblib.errors import NblibError

NAMES = ["reply", "language"]
ROWS = [
    {"reply": 'Dijo "hola", y se fue;\nluego volvió.', "language": "es"},
    {"reply": "NA", "language": "no"},
    {"reply": "null", "language": "no"},
    {"reply": "None", "language": "no"},
    {"reply": "=1+1", "language": "en"},
    {"reply": "007", "language": "en"},
    {"reply": "", "language": "zh"},
]
FRAME = pd.DataFrame(ROWS)
CSV = FRAME.to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, NAMES, **options)

    return read


def cells(table):
    return [{name: row[name] for name in NAMES if name in row} for _, row in table.rows]


SAVED_AS = {
    "plain.csv": CSV,
    "UPPER.CSV": CSV,
    "indexed.csv": FRAME.to_csv(),
    "semicolons.csv": FRAME.to_csv(index=False, sep=";"),
    "pipes.csv": FRAME.to_csv(index=False, sep="|"),
    "tabs.csv": FRAME.to_csv(index=False, sep="\t"),
    "tabs.tsv": FRAME.to_csv(index=False, sep="\t"),
    "quoted.csv": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "bom.csv": "\ufeff" + FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "windows.csv": CSV.replace("\n", "\r\n"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "header-case.csv": CSV.replace("reply,language", "REPLY, Language "),
    "blank-rows.csv": "\n,\n" + CSV.replace("NA,no\n", "NA,no\n\n , \n") + ",\n\n",
    "title.csv": 'Reply\n"Exported today, by Ana",\n\n' + CSV,
    "excel-hint.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "trailing-delimiter.csv": FRAME.assign(**{"": ""}).to_csv(index=False),
    "joined.csv": FRAME[:2].to_csv(index=False) + "\ufeff" + FRAME[2:].to_csv(index=False),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "records.json": json.dumps(ROWS, indent=2),
    "bom.json": "\ufeff" + json.dumps(ROWS, ensure_ascii=False),
    "wrapped.json": json.dumps({"count": 7, "results": ROWS}),
    "by-id.json": FRAME.to_json(orient="index"),
    "columns.json": FRAME.to_json(),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "split.json": FRAME.to_json(orient="split"),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "lines.json": "\r\n\r\n".join(map(json.dumps, ROWS)),
    "array.jsonl": json.dumps(ROWS),
    "table.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_however_a_table_is_saved_its_cells_are_the_same_text(read, name):
    assert cells(read(name, SAVED_AS[name])) == ROWS


def test_a_workbook_is_read_below_its_title_and_across_its_sheets(tmp_path):
    path = tmp_path / "log.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"About": ["Exported today"]}).to_excel(writer, sheet_name="Cover")
        FRAME[:3].to_excel(writer, sheet_name="May", startrow=2, startcol=1, index=False)
        FRAME[3:].to_excel(writer, sheet_name="June", index=False)
        writer.sheets["May"]["A1"] = "Support replies"
    table = read_table(path, NAMES)
    assert cells(table) == ROWS
    assert table.rows[0][0] == "sheet 'May', row 4"
    assert ["Cover" in note or "title" in note for note in table.notes] == [True, True]


def test_a_workbook_s_numbers_and_line_ends_become_plain_text(tmp_path):
    book = openpyxl.Workbook()
    for row in (["reply"], [42], ["uno_x000D_\ndos"]):
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    found = cells(read_table(tmp_path / "log.xlsx", NAMES))
    assert found == [{"reply": "42"}, {"reply": "uno\ndos"}]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(",;|\t\n\"' aé中\u2028="), min_size=1), st.sampled_from(",;\t"))
def test_any_text_survives_a_round_trip(read, replies, delimiter):
    rows = [{"reply": reply, "language": "es"} for reply in replies]
    assert cells(read("log.csv", pd.DataFrame(rows).to_csv(index=False, sep=delimiter))) == rows


def test_one_column_may_hold_unquoted_delimiters_and_empty_cells(read):
    table = read("log.csv", 'reply\nSí, claro; vale\n\n""\n"uno\ndos"\n')
    assert [row["reply"] for row in cells(table)] == ["Sí, claro; vale", "", "uno\ndos"]


def test_a_tsv_without_quoting_keeps_its_quotes_and_its_rows(read):
    table = read("log.tsv", 'reply\tlanguage\n"Hola, dijo\tes\nMide 5"\tes\n')
    assert [row["reply"] for row in cells(table)] == ['"Hola, dijo', 'Mide 5"']


def test_a_space_after_each_comma_is_no_part_of_a_cell(read):
    table = read("log.csv", '"language", "reply"\nes, "Sí, claro"\n')
    assert cells(table) == [{"reply": "Sí, claro", "language": "es"}]


def test_a_very_long_cell_is_read(read):
    assert cells(read("log.csv", "reply,language\n" + "a" * 300_000 + ",es"))[0]["language"] == "es"


def test_lines_that_are_passed_over_are_noted(read):
    notes = read("log.csv", "My log\nreply,language\nHola,es\nreply,language\nHej,sv\n").notes
    assert [note.split(": ")[1][:6] for note in notes] == ["line 1", "line 4"]


def test_another_encoding_can_be_named(read):
    assert cells(read("log.csv", CSV.encode("utf-16"), encoding="utf-16")) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "reply\nok\nvolvió".encode("cp1252"), "line 3: not utf-8"),
        ("a.csv", CSV.encode("utf-16"), "not utf-8"),
        ("a.csv", b"r\0e\0p\0l\0y\0", "not utf-8"),
        ("a.csv", "", "no rows"),
        ("a.csv", "reply,language\n", "no rows"),
        ("a.csv", 'reply,language\nHola,es\n"cut sh', "line 3: a quoted cell"),
        ("a.csv", 'reply,language\n"a\nb",es\nSí, claro,es\n', "line 4: .* this row 3"),
        ("a.csv", "reply,language\nuno\ndos,es\n", "line 2: .* this row 1"),
        ("a.csv", "reply,Reply\na,b\n", "two columns"),
        ("a.csv.gz", "reply\nHola", "cannot be read"),
        ("a.jsonl", '{"reply": "a"}\n{"reply": "b', "line 2: not valid JSON"),
        ("a.jsonl", '{"reply": "a"}\n\n7\n', "line 3: expected a record"),
        ("a.json", "[" * 100_000, "cannot be read"),
        ("a.json", json.dumps({"train": ROWS, "test": ROWS}), "several lists"),
        ("a.parquet", CSV, "as Parquet"),
        ("a.xlsx", CSV, "as an xlsx"),
        ("a.xls", CSV, "unknown format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_cause(read, name, content, message):
    with pytest.raises(NblibError, match=f"{name}.*{message}"):
        read(name, content)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(NblibError, match="absent.csv: no such file"):
        read_table(tmp_path / "absent.csv", NAMES)
    with pytest.raises(NblibError, match="folder"):
        read_table(tmp_path, NAMES)
