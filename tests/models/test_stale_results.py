"""Whatever changes a result must get past the cache, and must not poison it."""

from contextlib import contextmanager

import pandas as pd
import pytest
import torch

from nblib import Edit, NblibError, generate, load_model, top_neurons
from nblib.models.likelihood import next_tokens
from tests.tiny_models import save_tiny_model

PROMPTS = ["¿Qué es un volcán?", "Hola"]


def results(model):
    """One result from each kind of cache entry."""
    sequences = [model.encode(prompt) for prompt in PROMPTS]
    return [
        generate(model, PROMPTS, 6)["completion_ids"].tolist(),
        next_tokens(model, sequences)["probability"].round(4).tolist(),
    ]


def entries(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@contextmanager
def torch_hook(model):
    with model.hf.model.layers[1].mlp.register_forward_hook(lambda _, __, out: -3 * out):
        yield


@contextmanager
def global_hook(model):
    mlp = model.hf.model.layers[1].mlp
    register = torch.nn.modules.module.register_module_forward_hook
    with register(lambda module, _, out: -3 * out if module is mlp else None):
        yield


@contextmanager
def transformer_lens_hook(model):
    with model.bridge.hooks(fwd_hooks=[("blocks.1.mlp.hook_post", lambda x, hook: -3 * x)]):
        yield


@contextmanager
def added_hook(model):
    model.bridge.add_hook("blocks.1.hook_resid_post", lambda x, hook: -x)
    yield
    model.bridge.reset_hooks()


@contextmanager
def weight_changed_through_data(model):
    weight = model.hf.model.layers[1].mlp.down_proj.weight
    weight.data *= -1
    yield
    weight.data *= -1


@contextmanager
def replaced_forward(model):
    mlp = model.hf.model.layers[1].mlp
    mlp.forward = lambda x: 5 * x
    yield
    del mlp.forward


@contextmanager
def swapped_layers(model):
    layers = model.hf.model.layers
    layers[1].mlp, layers[2].mlp = layers[2].mlp, layers[1].mlp
    yield
    layers[1].mlp, layers[2].mlp = layers[2].mlp, layers[1].mlp


@contextmanager
def keyless_intervention(model):
    with model.intervening({"blocks.1.mlp.hook_post": lambda x: -3 * x}):
        yield


@pytest.mark.parametrize(
    "change",
    [
        torch_hook,
        global_hook,
        transformer_lens_hook,
        added_hook,
        weight_changed_through_data,
        replaced_forward,
        swapped_layers,
        keyless_intervention,
    ],
)
def test_a_users_change_neither_reads_nor_writes_the_cache(tiny, cache_folder, change):
    before = results(tiny)
    stored = entries(cache_folder)
    with change(tiny):
        during = results(tiny)
    assert during[0] != before[0] and during[1] != before[1]
    assert entries(cache_folder) == stored
    assert tiny.cache_key() is not None
    assert results(tiny) == before


def test_a_users_hook_sees_one_sequence_at_a_time_and_survives_our_own(tiny):
    lengths = []
    tiny.bridge.add_hook("blocks.0.mlp.hook_post", lambda x, hook: lengths.append(x.shape[:2]))
    top_neurons(tiny, [5, 6, 7], 9, k=3)
    generate(tiny, PROMPTS, 1)
    assert lengths == [(1, 3), *((1, len(tiny.encode(prompt))) for prompt in PROMPTS)]


def test_a_hook_that_would_be_missed_is_refused(tiny):
    with torch_hook(tiny), pytest.raises(NblibError, match="model.bridge.add_hook"):
        top_neurons(tiny, [5, 6, 7], 9, k=3)


def test_using_the_bridge_keeps_the_cache_in_use(tiny):
    key = tiny.cache_key()
    tiny.bridge.run_with_cache(torch.tensor([[5, 6, 7]]))
    tiny.hf(torch.tensor([[5, 6, 7]]), output_hidden_states=True)
    assert tiny.cache_key() == key


def test_each_edit_has_its_own_results(tiny):
    seen = [results(tiny)]
    for layer in (0, 1):
        with Edit.of(tiny, [(layer, n) for n in range(40)]).applied(tiny):
            seen.append(results(tiny))
    assert len({str(result) for result in seen}) == 3


@pytest.mark.parametrize(
    "setting",
    [
        {"max_new_tokens": 7},
        {"system_prompt": "Sé breve."},
        {"chat_template": False},
        {"temperature": 2.0},
    ],
)
def test_each_setting_has_its_own_replies(tiny, setting):
    usual = generate(tiny, PROMPTS, 6)["completion_ids"].tolist()
    assert (
        generate(tiny, PROMPTS, **{"max_new_tokens": 6} | setting)["completion_ids"].tolist()
        != usual
    )


def test_another_dtype_has_its_own_results(tiny, tiny_folder):
    assert results(tiny)[1] != results(load_model(tiny_folder(), dtype="bfloat16"))[1]


@pytest.mark.parametrize("change", [{"seed": 1}, {"rms_norm_eps": 5.0}])
def test_a_folder_saved_over_has_its_own_results(tmp_path, change):
    before = results(load_model(save_tiny_model(tmp_path)))
    assert results(load_model(save_tiny_model(tmp_path, **change))) != before


def test_files_that_change_before_the_weights_load_are_refused(tmp_path):
    model = load_model(save_tiny_model(tmp_path))
    save_tiny_model(tmp_path, seed=1)
    with pytest.raises(NblibError, match="have changed"):
        results(model)


def test_a_hit_loads_no_weights_even_under_an_edit(tiny, tiny_folder):
    edit = Edit.of(tiny, [(1, 2)])
    with edit.applied(tiny):
        first = results(tiny)
    again = load_model(tiny_folder(), device="cpu")
    with edit.applied(again):
        assert results(again) == first
    assert again._hf is None


def test_a_cached_table_equals_a_fresh_one(tiny):
    pd.testing.assert_frame_equal(next_tokens(tiny, [[5, 6]]), next_tokens(tiny, [[5, 6]]))


def test_entries_cut_short_are_computed_again(tiny, cache_folder):
    before = results(tiny)
    for path in entries(cache_folder):
        path.write_bytes(path.read_bytes()[:5])
    assert results(tiny) == before
