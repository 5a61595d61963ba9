import json
import subprocess
import sys

import pandas as pd
import pytest

from nblib.data.replies import read_replies
from nblib.errors import NblibError

CHAT = [
    {"role": "system", "content": "You are helpful."},
    {"role": "user", "content": "¿Llueve?"},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "rain"},
    {"role": "assistant", "content": "Sí, llueve."},
    {"role": "user", "content": "¿Y mañana?"},
    {"role": "assistant", "content": "Sunny."},
]
EXCHANGES = [("¿Llueve?", "Sí, llueve."), ("¿Y mañana?", "Sunny.")]


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.jsonl", **options):
        if not isinstance(content, str | bytes):
            content = "\n".join(map(json.dumps, content))
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_replies(tmp_path / name, **options)

    return read


def pairs(log):
    return [(record["prompt"], record["completion"]) for record in log.records]


@pytest.mark.parametrize(
    "header",
    [
        "prompt,completion",
        "Question,Answer",
        "user_message,Model Response",
        "input,text",
        "message,response",
    ],
)
def test_columns_are_found_under_their_usual_names(read, header):
    assert pairs(read(f"{header}\n¿Llueve?,Sí.", "log.csv")) == [("¿Llueve?", "Sí.")]


def test_columns_can_be_named(read):
    options = {"reply_column": "salida", "prompt_column": "entrada", "language_column": "idioma"}
    log = read("Mi registro\nEntrada;Salida;Idioma;answer\na;b;es;gold", "log.csv", **options)
    assert pairs(log) == [("a", "b")]
    assert log.records[0]["language"] == "es"


def test_a_dotted_path_reaches_into_a_record(read):
    rows = [{"result": {"best": [{"words": "Hola"}]}}, {"result": {"best": []}}]
    assert pairs(read(rows, reply_column="result.best.0.words")) == [("", "Hola"), ("", "")]


def test_a_choice_between_reply_columns_is_noted(read):
    log = read([{"answer": "gold", "response": "mine"}])
    assert pairs(log) == [("", "mine")]
    assert "from 'response', not 'answer'" in log.notes[0]


@pytest.mark.parametrize(
    ("written", "code"),
    [("pt", "pt"), ("PT-br", "pt"), ("zh_CN", "zh"), (" Portuguese ", "pt"), ("no", "no")],
)
def test_languages_are_read_however_they_are_written(read, written, code):
    assert read(f"reply,lang\nNA,{written}", "log.csv").records[0]["language"] == code


def test_a_given_language_overrules_the_file_and_says_so(read):
    log = read("reply,language\na,\nb,fr\nc,python", "log.csv", language="Spanish")
    assert [record["language"] for record in log.records] == ["es"] * 3
    assert "line 3" in log.notes[0]


def as_parts(turn):
    hidden = {"type": "thinking", "thinking": "Let me see."}
    return turn | {"content": [hidden, {"type": "text", "text": turn["content"] or ""}]}


SHARE_GPT = [
    {"from": role, "value": text}
    for exchange in EXCHANGES
    for role, text in zip(("human", "gpt"), exchange, strict=True)
]
CHAT_LOGS = {
    "messages.jsonl": [{"messages": CHAT}],
    "one-conversation.json": json.dumps({"model": "m", "messages": CHAT}, indent=1),
    "bare-turns.json": json.dumps(CHAT),
    "bare-conversations.json": json.dumps([CHAT[:5], CHAT[5:]]),
    "parts.jsonl": [{"messages": list(map(as_parts, CHAT))}],
    "sharegpt.json": json.dumps([{"conversations": SHARE_GPT}]),
    "messages.csv": pd.DataFrame({"id": [1], "messages": [json.dumps(CHAT)]}).to_csv(index=False),
    "messages.parquet": pd.DataFrame({"messages": [CHAT]}).to_parquet(),
    "turns.jsonl": CHAT,
    "interleaved.csv": "conversation_id,Role,Content\n1,User,¿Llueve?\n2,User,¿Y mañana?\n"
    '1,Assistant,"Sí, llueve."\n2,Assistant,Sunny.',
    "endpoint.jsonl": [
        {
            "request": {"messages": [CHAT[0], {"role": "user", "content": prompt}]},
            "response": {"body": {"choices": [{"message": {"content": reply}}]}},
        }
        for prompt, reply in EXCHANGES
    ],
    "history.jsonl": [
        {"messages": CHAT[:2], "completion": "Sí, llueve."},
        {"messages": CHAT[:6], "completion": "Sunny."},
    ],
}


@pytest.mark.parametrize("name", CHAT_LOGS)
def test_each_turn_of_the_assistant_is_a_reply_to_the_user_s_last(read, name):
    assert pairs(read(CHAT_LOGS[name], name)) == EXCHANGES


@pytest.mark.parametrize(
    "rows",
    [
        [{"messages": CHAT[:5]}, {"messages": CHAT[:2]}],
        [{"response": "Sí, llueve."}, {"error": "time-out"}],
    ],
)
def test_a_row_without_a_reply_is_kept_as_empty_and_noted(read, rows):
    log = read(rows)
    assert [record["completion"] for record in log.records] == ["Sí, llueve.", ""]
    assert "line 2: counted as empty" in log.notes[0]


def test_missing_values_are_empty_and_numbers_are_text(read):
    log = read([{"reply": value} for value in (None, float("nan"), 42, "null")])
    assert [record["completion"] for record in log.records] == ["", "", "42", "null"]


def test_accents_that_were_saved_apart_are_joined_and_nothing_else_changes(read):
    mixed = "\u00e9 y e\u0301 \uff21\u00a0"
    log = read([{"reply": "Brasi\u0301lia"}, {"reply": mixed}])
    assert [record["completion"] for record in log.records] == ["Bras\u00edlia", mixed]


def test_a_source_column_of_sentences_is_no_group(read):
    log = read([{"source": "A long sentence. " * 20, "model": "m", "output": "Hola"}])
    assert "source" not in log.records[0]
    assert log.records[0]["model"] == "m"


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        ("id,salida\n1,Hola", "a.csv", {}, "'id', 'salida'.*--reply-column"),
        ("prompt,salida\n1,Hola", "a.csv", {}, "no column of replies"),
        ("reply\nHola", "a.csv", {"prompt_column": "pregunta"}, "no column 'pregunta'"),
        ("reply,lang\nHola,es\nHola,Elvish!", "a.csv", {}, "line 3: Unknown language 'Elvish!'"),
        ([{"output": {"words": "Hola"}}], "a.jsonl", {}, "record 1: .*fields ..words"),
        ([{"messages": [{"role": "Ana", "content": "Hola"}]}], "a.jsonl", {}, "role 'Ana'"),
        ([{"messages": CHAT[:2]}], "a.jsonl", {}, "role assistant"),
        ("messages\nHola", "a.csv", {}, "line 2: the messages are not valid JSON"),
    ],
)
def test_a_bad_log_is_named_with_its_cause(read, content, name, options, message):
    with pytest.raises(NblibError, match=f"{name}.*{message}"):
        read(content, name, **options)


def test_text_formats_are_read_without_pandas(tmp_path):
    (tmp_path / "a.csv").write_text("reply\nHola")
    (tmp_path / "a.jsonl").write_text('{"reply": "Hola"}')
    code = (
        "import sys; from nblib.data.replies import read_replies as read;"
        "read('a.csv'); read('a.jsonl'); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"False\n"


def test_lcb_s_files_are_read_as_they_are(public_data):
    log = read_replies(public_data / "lcb/outputs/command-r-base.csv")
    assert len(log.records) == 6586
    assert sum(not record["completion"] for record in log.records) == 134
    assert {record["task"] for record in log.records} == {"monolingual", "crosslingual"}
    assert log.notes == []


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
def test_only_failed_requests_without_text_are_set_aside_and_counted(read, name):
    rows = [("ok", "Hola"), ("failed", ""), ("empty", ""), ("failed", "Ho"), ("failed", None)]
    table = pd.DataFrame(rows, columns=["status", "completion"])
    contents = {
        "log.csv": lambda: table.to_csv(index=False),
        "log.jsonl": lambda: table.to_json(orient="records", lines=True),
        "log.parquet": table.to_parquet,
    }
    log = read(contents[name](), name)
    assert [record["completion"] for record in log.records] == ["Hola", "", "Ho"]
    assert ["2 of 5 set aside" in note for note in log.notes] == [True]


@pytest.mark.parametrize(
    ("answered", "unanswered"),
    [({"completion": "Hola"}, {}), ({"messages": CHAT[:5]}, {"messages": CHAT[:2]})],
)
def test_a_failed_request_is_not_also_said_to_count_as_empty(read, answered, unanswered):
    log = read([answered, {**unanswered, "status": "failed"}])
    assert len(log.records) == 1
    assert ["1 of 2 set aside" in note for note in log.notes] == [True]


def test_a_log_of_only_failed_requests_is_refused(read):
    with pytest.raises(NblibError, match="every request in it failed"):
        read([{"status": "failed", "completion": ""}])
