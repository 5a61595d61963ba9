import subprocess
import sys

import pytest

from nblib.data.lcb import english_words, published_replies
from nblib.data.prompts import load_prompts
from nblib.errors import NblibError
from nblib.measure.languages import LCB_LANGUAGES


def test_the_word_list_keeps_lower_case_words_of_four_letters(tmp_path, monkeypatch):
    monkeypatch.setenv("NBLIB_DATA", str(tmp_path))
    (tmp_path / "lcb").mkdir()
    (tmp_path / "lcb/words").write_text("apple\nthe\nParis\npear\n")
    assert english_words() == {"apple", "pear"}


def test_the_word_list_loads_without_pandas(public_data):
    code = (
        "import sys; from nblib.data.lcb import english_words;"
        "print('water' in english_words(), 'pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"


def test_every_language_has_fifty_test_prompts_a_source(public_data):
    prompts = load_prompts("lcb")
    assert len(prompts) == 2400
    assert set(prompts.language) == set(LCB_LANGUAGES)
    assert set(prompts.groupby(["language", "source", "split"]).size()) == {50}


def test_duplicates_and_aligned_translations_share_a_side(public_data):
    prompts = load_prompts("lcb")
    sides = prompts.groupby(prompts.prompt.str.strip()).split
    assert sides.size().max() > 1
    assert sides.nunique().max() == 1
    assert prompts.query("source == 'dolly'").groupby("id").split.nunique().max() == 1


def test_rewordings_of_a_crosslingual_prompt_share_a_side(public_data):
    prompts = load_prompts("lcb", task="crosslingual")
    assert len(prompts) == 4186
    assert prompts.groupby(["source", "id"]).split.nunique().max() == 1
    triples = prompts.query("source == 'okapi'")
    assert triples.groupby(triples.id // 3).split.nunique().max() == 1


def test_answers_are_published_replies_to_selection_prompts(public_data):
    prompts = load_prompts("lcb", ["es"], answers=True)
    replies = published_replies("command-r-plus")
    joined = prompts.merge(replies[["prompt", "id", "completion"]])
    assert len(joined) == 300
    assert joined.answer.equals(joined.completion.where(joined.split == "selection", ""))


@pytest.mark.parametrize(("model", "rows"), [("command-r-base", 6586), ("llama-2-instruct", 6543)])
def test_every_published_reply_finds_its_prompt(public_data, model, rows):
    replies = published_replies(model)
    assert len(replies) == rows
    assert replies.prompt.str.len().min() > 0
    assert not replies.completion.isna().any()


def test_an_unknown_model_lists_the_known():
    with pytest.raises(NblibError, match="gpt-4-turbo"):
        published_replies("gpt-4")
