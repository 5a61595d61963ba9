import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nblib import load_model
from nblib.models import competence
from nblib.models.packing import pack

SEQUENCES = st.lists(st.lists(st.integers(3, 5), min_size=1, max_size=7), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def model(tiny_folder):
    return load_model(tiny_folder(), device="cpu")


@given(sequences=SEQUENCES)
def test_a_pack_gives_each_sequence_its_own_logits_and_computes_no_prefix_twice(model, sequences):
    (one,) = pack(model, sequences)
    assert len(one.ids) == len({tuple(ids[: n + 1]) for ids in sequences for n in range(len(ids))})
    logits = one.run(model.hf, range(len(one.ids)))
    for row, path in zip(one.rows, one.paths, strict=True):
        alone = model.hf(torch.tensor([sequences[row]])).logits[0]
        torch.testing.assert_close(logits[path], alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model_type", ["llama", "xglm"])
def test_text_loss_is_transformers_own(tiny_folder, model_type):
    model = load_model(tiny_folder(model_type), device="cpu")
    texts = pd.DataFrame({"text": ["El río crece.", "El río baja en verano.", "火山", "", "a"]})
    losses = competence.text_loss(model, texts)["loss"]
    for text, loss in zip(texts["text"][:3], losses, strict=False):
        ids = torch.tensor([model.tokenizer.encode(text)])
        expected = torch.nn.functional.cross_entropy(model.hf(ids).logits[0, :-1], ids[0, 1:])
        assert loss == pytest.approx(float(expected), rel=1e-4)
    assert losses[3:].isna().all()


def test_classify_picks_the_likeliest_word(model):
    rows = pd.DataFrame({"text": [f"Caso {n * 91}" for n in range(12)], "label": "x"})
    words = {"x": " the", "y": " de", "z": " la"}

    def likelihood(text):
        ids = torch.tensor([model.tokenizer.encode(text)])
        return -float(model.hf(ids, labels=ids).loss) * (ids.shape[1] - 1)

    expected = [max(words, key=lambda w: likelihood(text + words[w])) for text in rows["text"]]
    result = competence.classify(model, rows, "{text}", words)
    assert len(set(expected)) > 1
    assert list(result["predicted"]) == expected
    assert list(result["correct"]) == [label == "x" for label in expected]


def test_no_rows_give_empty_tables(model):
    empty = pd.DataFrame({"text": [], "completion": [], "label": []}, dtype=str)
    assert competence.classify(model, empty, *competence.TASKS["sentiment"]).empty
    assert competence.perplexity(model, empty).empty
