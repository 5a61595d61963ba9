import json

import pytest

from nblib.data.prompts import COLUMNS, load_prompts
from nblib.errors import NblibError

SPANISH = ["¿Por qué el cielo es azul durante el día?", "Escribe un poema sobre los árboles."]
CHINESE = ["为什么天空是蓝色的？", "写一首关于春天的诗。"]


@pytest.fixture
def saved(tmp_path):
    def saved(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return saved


def test_a_sample_is_nested_even_over_sources_and_blind_to_other_languages():
    few = load_prompts("starter", ["zh"], split="test", n=8)
    many = load_prompts("starter", ["Spanish", "zh-CN"], split="test", n=48)
    assert list(many.language) == ["es"] * 48 + ["zh"] * 48
    assert list(few.prompt) == list(many.prompt[48:56])
    assert list(few.source) == ["questions", "tasks"] * 4
    assert tuple(few) == COLUMNS


def test_a_seed_changes_the_sample_and_not_the_split():
    first, second = (load_prompts("starter", "es", split="test", seed=seed) for seed in (0, 1))
    assert list(first.prompt) != list(second.prompt)
    assert set(first.prompt) == set(second.prompt)


def test_answers_come_only_when_asked_for():
    assert set(load_prompts("starter", "es").answer) == {""}
    prompts = load_prompts("starter", "es", answers=True)
    assert list(prompts.answer != "") == list(prompts.split == "selection")


def test_an_absent_language_is_an_error_only_for_the_monolingual_task():
    with pytest.raises(NblibError, match="no prompts in sv in starter, which has .*es"):
        load_prompts("starter", ["es", "sv"])
    assert set(load_prompts("starter", ["en", "es"], task="crosslingual").language) == {"es"}
    assert set(load_prompts("starter", ["en", "es"], task="requests").source) == {"english", "code"}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("stater", {}, "starter and lcb"),
        ("starter", {"task": "mono"}, "monolingual, crosslingual"),
        ("starter", {"split": "train"}, "selection, test"),
    ],
)
def test_a_mistyped_name_lists_the_choices(name, options, message):
    with pytest.raises(NblibError, match=message):
        load_prompts(name, **options)


@pytest.mark.slow
def test_a_text_file_s_languages_are_detected_and_what_is_left_out_is_said(saved, caplog):
    path = saved("mine.txt", "\ufeff" + "\r\n\r\n".join([*SPANISH, *CHINESE, "12345"]))
    prompts = load_prompts(path)
    assert prompts.groupby("language").prompt.agg(set).to_dict() == {
        "es": set(SPANISH),
        "zh": set(CHINESE),
    }
    assert set(prompts.source) == {"mine"}
    assert "line 9" in caplog.text
    assert set(load_prompts(path, "zh").prompt) == set(CHINESE)
    assert "line 1; line 3, where the language seems to be es" in caplog.text


def test_a_table_gives_its_own_languages_splits_and_answers(saved):
    path = saved(
        "mine.csv",
        "Question;Lang;Split;Answer;Task\n"
        "NA;no;Train;Ja.;chat\nnull;no;test;Nei.;chat\nIn Thai.;th;;;Cross-lingual",
    )
    prompts = load_prompts(path, answers=True).sort_values("id")
    assert prompts[["language", "split", "prompt", "answer"]].to_numpy().tolist() == [
        ["no", "selection", "NA", "Ja."],
        ["no", "test", "null", ""],
    ]
    assert list(load_prompts(path, task="crosslingual").language) == ["th"]


def test_a_table_saved_as_text_is_still_a_table(saved):
    prompts = load_prompts(saved("excel.txt", "Language\tPrompt\r\nes\tHola\r\n"))
    assert prompts[["language", "prompt"]].to_numpy().tolist() == [["es", "Hola"]]


def test_a_file_is_halved_with_duplicates_on_one_side_whatever_its_order(saved):
    lines = [f"Pregunta {n},es" for n in range(10)] + [f"PREGUNTA  {n},es" for n in range(10)]
    sides = []
    for order in (lines, lines[::-1]):
        path = saved("mine.csv", "\n".join(["prompt,language", *order]))
        sides.append(sorted(load_prompts(path, split="test").prompt))
    assert sides[0] == sides[1]
    assert len(sides[0]) == 10
    assert len({prompt[-1] for prompt in sides[0]}) == 5


def test_a_chat_log_gives_each_conversation_s_first_prompt(saved):
    turns = [("user", "Hola"), ("assistant", "Buenas"), ("user", "Sigue")]
    chat = {"lang": "es", "messages": [{"role": role, "content": text} for role, text in turns]}
    assert list(load_prompts(saved("chat.jsonl", json.dumps(chat))).prompt) == ["Hola"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "\n \n", "no prompts"),
        ("a.csv", "pregunta,idioma\nHola,es", "no column of prompts among 'pregunta'"),
        ("a.csv", "prompt,split\nHola,later", "line 2: unknown split"),
        ("a.csv", "prompt,language\nHola,??", "line 2: Unknown language"),
        ("a.csv", "role,content\nuser,Hola\nassistant,Hi", "turns of a chat"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(saved, name, text, message):
    with pytest.raises(NblibError, match=f"{name}.*{message}"):
        load_prompts(saved(name, text))
