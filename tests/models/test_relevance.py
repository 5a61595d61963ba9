import pandas as pd
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from nblib.models.relevance import Encoder, load_encoder, relevance
from nblib.params import Params

PROMPT = "¿Qué es un volcán y cómo se forma?"


def replies(*completions):
    return pd.DataFrame({"prompt": PROMPT, "completion": completions}, index=[5] * len(completions))


def test_it_is_the_cosine_of_unpadded_means(tiny_folder):
    folder = tiny_folder("bert", is_decoder=False)
    network, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)

    def mean(text):
        with torch.no_grad():
            return network(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)

    texts = ["Lava.", "Una montaña alta por la que sale roca fundida desde muy abajo."]
    expected = [float(torch.cosine_similarity(mean(PROMPT), mean(text), 0)) for text in texts]
    found = relevance(load_encoder(folder), replies(*texts, f"<think>Hm</think>\n{texts[0]}"))
    assert list(found["relevance"]) == pytest.approx([*expected, expected[0]], abs=1e-5)


def test_echoes_and_empty_replies_have_none_and_long_ones_do(tiny_folder):
    encoder = load_encoder(tiny_folder("bert", is_decoder=False))
    found = relevance(encoder, replies(PROMPT, " ", None, "<think>Hm", "Sale lava. " * 900))
    assert list(found["relevance"].notna()) == [False] * 4 + [True]
    assert relevance(encoder, replies())["relevance"].dtype == float


def test_the_cache_serves_only_the_same_encoder(tiny_folder, monkeypatch):
    encoder = load_encoder(tiny_folder("bert", is_decoder=False))
    other = load_encoder(tiny_folder("bert", is_decoder=False, seed=1))
    first = relevance(encoder, replies("Lava."))
    assert not relevance(other, replies("Lava.")).equals(first)
    monkeypatch.delattr(Encoder, "embed")
    assert relevance(encoder, replies("Lava.")).equals(first)


@pytest.mark.slow
def test_the_real_encoder_follows_the_subject_across_languages():
    texts = ["Una montaña que expulsa lava.", "A mountain that spews lava.", "一座喷出岩浆的山。"]
    table = replies(*texts, "Me gusta el queso con pan.")
    *on_subject, off = relevance(load_encoder(Params().relevance_model), table)["relevance"]
    assert min(on_subject) > off + 0.25
