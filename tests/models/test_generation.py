import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

from nblib import NblibError, generate, load_model
from nblib.models import decoding
from nblib.models.generation import continue_sequences
from nblib.models.model import EDITABLE_TYPES

PROMPTS = [
    "¿Qué es un volcán?",
    "¿Qué es un río?",
    "火山是什么？",
    "Hi",
    "¿Qué es un volcán?",
    "Explain, at some length and with care, why the sea is salty. " * 12,
]


def plain_reply(network, ids, limit, stop_ids):
    """What transformers itself gives for one prompt."""
    output = network.generate(
        torch.tensor([ids], device=network.device),
        attention_mask=torch.ones(1, len(ids), dtype=torch.long, device=network.device),
        max_new_tokens=limit,
        do_sample=False,
        eos_token_id=list(stop_ids),
    )
    return [token for token in output[0, len(ids) :].tolist() if token not in stop_ids]


def assert_same_as_transformers(model, prompts, limit):
    network = AutoModelForCausalLM.from_pretrained(model.folder, dtype=model.dtype)
    replies = generate(model, prompts, limit)
    for reply in replies.itertuples():
        assert reply.completion_ids == plain_reply(network, reply.prompt_ids, limit, model.stop_ids)
    return replies


@pytest.mark.parametrize("model_type", [*EDITABLE_TYPES, "gpt2", "xglm"])
def test_a_batch_equals_one_at_a_time(tiny_folder, model_type):
    assert_same_as_transformers(load_model(tiny_folder(model_type), device="cpu"), PROMPTS, 8)


def test_rows_that_finish_early_leave_the_others_unchanged(tiny):
    tiny.stop_ids = frozenset(range(2, 60))
    replies = assert_same_as_transformers(tiny, [f"Pregunta {n * 37}" for n in range(16)], 16)
    assert replies["completion_ids"].map(len).nunique() > 3
    assert replies["finished"].any()


def test_a_sliding_window_is_honoured(tiny_folder):
    model = load_model(tiny_folder("mistral", sliding_window=56), device="cpu")
    assert_same_as_transformers(model, PROMPTS, 8)


def test_a_small_budget_changes_only_the_batches(tiny, monkeypatch):
    monkeypatch.setattr(decoding, "_CPU_BYTES", 2**16)
    assert_same_as_transformers(tiny, PROMPTS, 5)


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(st.lists(st.integers(3, 6), min_size=1, max_size=9), st.integers(1, 5)),
        min_size=1,
        max_size=6,
    )
)
def test_any_mix_of_shared_prefixes_and_limits(tiny_folder, jobs):
    model = load_model(tiny_folder(), device="cpu")
    replies = continue_sequences(model, [ids for ids, _ in jobs], [limit for _, limit in jobs])
    assert replies == [plain_reply(model.hf, ids, limit, model.stop_ids) for ids, limit in jobs]


def test_a_sampled_reply_depends_on_the_seed_and_not_on_the_batch(tiny, monkeypatch, tmp_path):
    options = {"max_new_tokens": 8, "temperature": 1.0, "top_p": 0.9}
    together = generate(tiny, PROMPTS[:3], **options)["completion_ids"]
    monkeypatch.setenv("NBLIB_CACHE", str(tmp_path))
    assert generate(tiny, PROMPTS[1], **options)["completion_ids"][0] == together[1]
    assert generate(tiny, PROMPTS[1], **options, seed=1)["completion_ids"][0] != together[1]


def test_a_table_keeps_its_columns_and_may_give_system_prompts(tiny):
    prompts = pd.DataFrame(
        {"prompt": ["Hola", "Hola"], "system_prompt": ["Sé breve.", None], "note": ["a", "b"]},
        index=[7, 3],
    )
    replies = generate(tiny, prompts, 2)
    assert list(replies["note"]) == ["a", "b"]
    assert ["Sé breve." in tiny.decode(ids) for ids in replies["prompt_ids"]] == [True, False]


def test_raw_prompts_get_no_template(tiny):
    assert tiny.decode(generate(tiny, "Hola", 1, chat_template=False)["prompt_ids"][0]) == "Hola"


def test_no_prompts_give_no_replies(tiny):
    assert generate(tiny, [])[["prompt", "completion"]].empty


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        (["Hola", "una palabra " * 900], r"Prompt 2 \('una palabra.*at most 1024"),
        (["Hola", " "], "Prompt 2"),
        ([None], "Prompt 1"),
        (pd.DataFrame({"text": ["Hola"]}), "`prompt` column"),
    ],
)
def test_bad_prompts_are_refused_by_name_before_loading(tiny, prompts, message):
    with pytest.raises(NblibError, match=message):
        generate(tiny, prompts)
    assert tiny._hf is None


def test_bfloat16_mostly_agrees_with_float32(tiny_folder):
    prompts = [f"Pregunta {n * 37}" for n in range(12)]
    full, half = (
        generate(load_model(tiny_folder(), dtype=dtype, device="cpu"), prompts, 2)["completion_ids"]
        for dtype in ("float32", "bfloat16")
    )
    assert (full == half).mean() > 0.6


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_same_replies(tiny_folder):
    assert_same_as_transformers(load_model(tiny_folder(), dtype="float32"), PROMPTS, 8)


@pytest.mark.slow
def test_the_real_model_in_a_batch_equals_one_at_a_time(small):
    replies = assert_same_as_transformers(small, [*PROMPTS[:4], "What is a volcano?"], 12)
    assert "volcano" in replies["completion"].iloc[-1]
