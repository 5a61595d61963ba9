import pandas as pd
import pytest

from nblib.errors import NblibError
from nblib.explain import tokens
from nblib.explain.tokens import (
    label_tokens,
    language_shares,
    token_frequencies,
    token_languages,
    token_texts,
)
from nblib.measure.detect import load_detector


def kinds(model, text, language, detector=None):
    return token_languages(model, model.tokenizer.encode(text), language, detector)


@pytest.mark.slow
def test_tokens_go_to_the_language_that_uses_them(llama, word_lists):
    assert kinds(llama, " que the", "es") == ["target", "english"]
    assert set(kinds(llama, " a, 12!\n", "es")) == {"neither"}
    assert set(kinds(llama, "<|end|>", "es")) == {"neither"}
    assert float(token_frequencies(llama, "es").sum()) == pytest.approx(1, abs=1e-4)


@pytest.mark.slow
def test_the_bytes_of_a_chinese_character_are_chinese(llama, word_lists):
    assert kinds(llama, "山", "zh") == ["target"] * 3


def test_a_language_without_a_word_list_is_refused():
    with pytest.raises(NblibError, match="no word list for Swahili"):
        tokens.check_word_lists(["es", "sw"])


def test_part_of_a_character_is_shown_as_its_bytes(llama):
    ids = llama.tokenizer.encode("山 the")
    assert token_texts(llama, ids) == ["⟨e5⟩", "⟨b1⟩", "⟨b1⟩", " the"]


@pytest.mark.slow
def test_labels_follow_the_rows_of_a_table(llama, word_lists):
    que, the = llama.tokenizer.encode(" que the")
    table = label_tokens(llama, pd.DataFrame({"token_id": [the, que, the]}, index=[7, 7, 2]), "es")
    assert table["token"].tolist() == [" the", " que", " the"]
    assert table["kind"].tolist() == ["english", "target", "english"]


def test_shares_count_and_sum_each_kind_and_keep_zeros():
    top = pd.DataFrame(
        {
            "layer": [0, 0, 0, 1],
            "kind": ["english", "english", "neither", "target"],
            "probability": [0.5, 0.25, 0.125, 0.75],
        }
    )
    assert language_shares(top, ["layer"]).to_numpy().tolist() == [
        [0, "english", 2, 0.75],
        [1, "english", 0, 0.0],
        [0, "target", 0, 0.0],
        [1, "target", 1, 0.75],
    ]


@pytest.mark.slow
def test_both_rules_label_the_real_models_plain_cases(small):
    assert kinds(small, " que which.", "es") == ["target", "english", "neither"]
    assert set(kinds(small, "火山是什么", "zh")) == {"target"}
    assert kinds(small, "的 which.", "zh", load_detector()) == ["target", "english", "neither"]
