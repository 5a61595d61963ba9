import json

import pytest
import torch

from nblib import Edit, NblibError, generate, load_model

IDS = torch.tensor([[5, 9, 200, 31]])
NEURONS = [(0, 3), (2, 7), (2, 40), (3, 0)]


def hook_count(model):
    views = (model.hf, model.bridge)
    return sum(
        len(m._forward_hooks) + len(m._forward_pre_hooks) for v in views for m in v.modules()
    )


def test_an_edit_equals_zeroed_output_weights_in_both_views(each_tiny):
    expected = each_tiny.load_copy()
    for layer, neuron in NEURONS:
        expected.model.layers[layer].mlp.down_proj.weight[:, neuron] = 0
    with Edit.of(each_tiny, NEURONS).applied(each_tiny):
        plain, bridged = each_tiny.hf(IDS).logits, each_tiny.bridge(IDS)
    torch.testing.assert_close(plain, expected(IDS).logits)
    torch.testing.assert_close(bridged, plain, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(each_tiny.hf(IDS).logits, plain, atol=1e-2)
    assert not torch.allclose(each_tiny.bridge(IDS), plain, atol=1e-2)


def test_a_capture_shows_the_zeros_even_after_reset_hooks(tiny):
    with Edit.of(tiny, NEURONS).applied(tiny):
        tiny.bridge.reset_hooks()
        activations = tiny.bridge.run_with_cache(IDS)[1]["blocks.2.mlp.hook_post"]
    assert (activations == 0).all(dim=1)[0].nonzero().flatten().tolist() == [7, 40]


def test_an_empty_edit_equals_the_baseline(tiny):
    baseline = tiny.hf(IDS).logits
    with Edit.of(tiny, []).applied(tiny):
        assert torch.equal(tiny.hf(IDS).logits, baseline)


def test_hooks_are_gone_after_an_error(tiny):
    baseline, hooks = tiny.bridge(IDS), hook_count(tiny)
    with pytest.raises(ZeroDivisionError), Edit.of(tiny, NEURONS).applied(tiny):
        assert hook_count(tiny) > hooks
        raise ZeroDivisionError
    assert hook_count(tiny) == hooks
    assert torch.equal(tiny.bridge(IDS), baseline)


def test_an_edit_outlives_a_release_of_the_weights(tiny):
    with Edit.of(tiny, NEURONS).applied(tiny):
        edited = tiny.hf(IDS).logits
        tiny.release()
        assert tiny._hf is None
        assert torch.equal(tiny.hf(IDS).logits, edited)


def test_it_is_saved_with_its_version_and_model_but_no_path(tiny, tmp_path):
    edit = Edit.of(tiny, NEURONS, "score", ["es"])
    edit.save(tmp_path / "edit.json")
    text = (tmp_path / "edit.json").read_text()
    assert json.loads(text)["format_version"] == 1
    assert str(tiny.folder.parent) not in text
    assert Edit.load(tmp_path / "edit.json") == edit


def test_the_first_format_still_opens(tmp_path):
    (tmp_path / "edit.json").write_text(
        '{"format_version": 1, "model": {"name": "a/b", "revision": "c", "fingerprint": "d"},'
        ' "method": "learned", "languages": ["es"], "neurons": [[29, 5], [3, 1]]}'
    )
    edit = Edit.load(tmp_path / "edit.json")
    assert (edit.by_layer(), edit.languages, edit.model.name) == ({3: [1], 29: [5]}, ("es",), "a/b")


def test_another_model_refuses_it(tiny, tiny_folder):
    other = load_model(tiny_folder(seed=1))
    with pytest.raises(NblibError, match="other weights"), Edit.of(tiny, NEURONS).applied(other):
        generate(other, "Hola")


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format_version": 2}', "newer format"), ("{", "not an edit"), ('{"a": 1}', "not an edit")],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    (tmp_path / "edit.json").write_text(text)
    with pytest.raises(NblibError, match=message):
        Edit.load(tmp_path / "edit.json")


@pytest.mark.parametrize("neuron", [(4, 0), (0, 48), (-1, 0)])
def test_a_neuron_that_the_model_lacks_is_refused(tiny, neuron):
    with pytest.raises(NblibError, match="has no neuron"):
        Edit.of(tiny, [neuron])


def test_an_architecture_without_gated_mlps_is_refused(tiny_folder):
    with pytest.raises(NblibError, match="not available .* gpt2"):
        Edit.of(load_model(tiny_folder("gpt2")), [(0, 0)])
