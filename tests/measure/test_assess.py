import pandas as pd
import pytest

from nblib.errors import NblibError
from nblib.measure.assess import assess
from nblib.measure.detect import load_detector
from nblib.measure.spans import confused_spans

SPANISH = "Un volcán es una montaña por la que sale la lava."
THOUGHT = "The user is asking me what a volcano is."
FAULTS = ["empty", "echo", "loop", "stray", "confused"]


def one(completion, language, prompt=""):
    return assess(pd.DataFrame({"completion": [completion], "prompt": [prompt]}), language).iloc[0]


def faults(row):
    return {name for name in FAULTS if row[name]}


@pytest.mark.parametrize(
    ("completion", "language"),
    [
        ("THE PARCEL WILL ARRIVE ON MONDAY MORNING", "en"),
        ("EL PAQUETE LLEGARÁ EL LUNES POR LA MAÑANA", "es"),
        ("ПОСЫЛКА ПРИБУДЕТ В ПОНЕДЕЛЬНИК РАНО УТРОМ", "ru"),
        ("週末は家でDIYをして、新しい本棚を作りました。", "ja"),
        ("Pakken kommer ikke før mandag morgen, så du må vente litt.", "no"),
        ("Kifurushi chako kitafika Jumatatu asubuhi nyumbani kwako.", "Swahili"),
        ("Το δέμα θα φτάσει τη Δευτέρα το πρωί.", "el"),
        ("พัสดุของคุณจะมาถึงในเช้าวันจันทร์", "th"),
        ("החבילה שלך תגיע ביום שני בבוקר", "he"),
        ("আপনার পার্সেল সোমবার সকালে বাড়িতে পৌঁছাবে", "bn"),
    ],
)
def test_good_replies_pass_and_are_clean(completion, language):
    row = one(completion, language)
    assert row.passed and row.clean


@pytest.mark.parametrize(
    ("completion", "language", "prompt", "expected"),
    [
        ("Hôm nay tôi 在家 nấu cơm cho cả gia đình.", "vi", "", {"stray", "confused"}),
        ("Сегодня я буду 집에서 готовить ужин для всей семьи.", "ru", "", {"stray", "confused"}),
        ("週末は友達と公園へ行って、サンドイッチをateしました。", "ja", "", {"stray", "confused"}),
        ("週末は公園へ行って、パンをateしました。", "ja", "Reply in Japanese.", {"confused"}),
        (SPANISH, "es", SPANISH, {"echo"}),
        ("Es una montaña muy alta. " * 4, "es", "", {"loop"}),
    ],
)
def test_faults_that_the_line_rule_passes(completion, language, prompt, expected):
    row = one(completion, language, prompt)
    assert row.passed and not row.clean
    assert faults(row) == expected
    assert row.confused == bool(confused_spans(completion, language, prompt))


def test_code_fails_the_protocol_but_is_clean():
    row = one(f"{SPANISH}\n```python\n# read all of the lines in the file\n```", "es")
    assert (row.passed, row.line_acc, row.clean) == (False, 0.5, True)


@pytest.mark.parametrize(
    "block",
    [
        f"<think>\n{THOUGHT}\n</think>\n\n",
        f" <Thinking>{THOUGHT}</Thinking>",
        f"[THINK]{THOUGHT}[/THINK]",
        f"{THOUGHT}\n</think>",
        f"<think>{THOUGHT}</think><think>{THOUGHT}</think>",
    ],
)
def test_reasoning_is_judged_apart_from_the_answer(block):
    row = one(block + SPANISH, "es")
    assert (row.passed, row.clean, row.has_reasoning, row.reasoning_passed) == (1, 1, 1, 0)
    assert row.completion == block + SPANISH


def test_reasoning_that_never_ends_leaves_an_empty_answer():
    row = one(f"<think>{SPANISH}", "es")
    assert row.skipped and faults(row) == {"empty"} and row.reasoning_passed


def test_a_reply_about_think_tags_is_all_answer():
    row = one("El modelo escribe su razonamiento entre <think> y </think> al empezar.", "es")
    assert row.clean and not row.has_reasoning


@pytest.mark.parametrize(
    ("completion", "expected"),
    [
        *[(text, set()) for text in ("Sí.", "NA", "null", "None", "=1+1", 42)],
        *[(blank, {"empty"}) for blank in ("", None, float("nan"), pd.NA)],
        ("Yes, of course.", {"confused"}),
    ],
)
def test_a_short_reply_is_skipped_by_the_line_rule_and_judged_whole(completion, expected):
    row = one(completion, "es")
    assert row.skipped and pd.isna(row.passed) and pd.isna(row.line_acc)
    assert faults(row) == expected and row.clean == (not expected)


def test_rows_columns_and_index_are_kept_and_the_input_is_not_changed():
    replies = pd.DataFrame(
        {"completion": [SPANISH, THOUGHT], "language": ["ES-mx", "Portuguese"], "ids": [[1], [2]]},
        index=[7, 7],
    )
    before = replies.copy()
    assessed = assess(replies)
    pd.testing.assert_frame_equal(replies, before)
    assert assessed.index.tolist() == [7, 7] and assessed.ids.tolist() == [[1], [2]]
    assert assessed.language.tolist() == ["es", "pt"]
    assert assessed.passed.tolist() == [True, False]
    assert assess(replies, language="en").passed.tolist() == [False, True]
    assert assessed.attrs == {"detector": "lingua", "word_list": "wordfreq"}
    assert assess(replies.iloc[:0], "es").columns.tolist() == assessed.columns.tolist()


def test_a_reply_whose_prompt_has_no_words_is_kept_but_not_judged():
    replies = pd.DataFrame({"completion": [SPANISH] * 2, "prompt": ["¿Qué es un volcán?", "2+2"]})
    assessed = assess(replies)
    assert assessed.language.tolist() == ["es", "und"]
    assert assessed.clean.tolist() == [True, pd.NA]
    pd.testing.assert_frame_equal(assess(assessed), assessed)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"text": ["a"]}, {}, "'completion' column.*text"),
        ({"completion": ["a"]}, {}, "which language"),
        ({"completion": ["a", "b"], "language": ["es", "Elvish"]}, {}, "Reply 2.*Elvish"),
        ({"completion": ["a"]}, {"language": "es", "word_list": "mine"}, "lcb or wordfreq"),
    ],
)
def test_bad_input_is_explained(columns, options, message):
    with pytest.raises(NblibError, match=message):
        assess(pd.DataFrame(columns), **options)


def test_a_detector_that_could_never_pass_the_language_is_refused():
    with pytest.raises(NblibError, match="languages=\\['sv'\\]"):
        assess(pd.DataFrame({"completion": ["Hej"]}), "sv", load_detector())
