import numpy as np
import pytest
import torch

from nblib import load_model
from nblib.data.text import load_text
from nblib.errors import NblibError
from nblib.explain.lens import Lens, fit_lens, held_out_kl, lens_grid, load_lens, top_tokens
from nblib.explain.lens_fit import refine_translators

PREFIXES = [[5, 80, 300, 41], [5, 80, 7], [9]]


def paragraphs(model, split, n, length=80):
    texts = load_text("starter", ["es", "en"], split=split, n=n)["text"]
    return [model.tokenizer.encode(text)[:length] for text in texts]


def random_translators(model):
    width, generator = model.config.hidden_size, torch.Generator().manual_seed(0)
    shapes = {"weight": (model.n_layers, width, width), "bias": (model.n_layers, width)}
    return {name: torch.randn(shape, generator=generator) for name, shape in shapes.items()}


def publish(model, translators, folder):
    """Save a lens as the tuned-lens library does."""
    from tuned_lens.nn.lenses import TunedLens, TunedLensConfig
    from tuned_lens.nn.unembed import Unembed

    unembed = Unembed.__new__(Unembed)  # its constructor does not know today's model classes
    torch.nn.Module.__init__(unembed)
    unembed.unembedding, unembed.final_norm = model.hf.lm_head, model.hf.model.norm
    lens = TunedLens(unembed, TunedLensConfig("tiny", model.config.hidden_size, model.n_layers))
    for layer, translator in enumerate(lens):
        translator.load_state_dict({name: part[layer] for name, part in translators.items()})
    lens.save(folder)
    return lens


def test_the_tuned_lens_beats_the_logit_lens_on_held_out_text(family):
    held_out = paragraphs(family, "test", 3)
    lenses = (fit_lens(family, paragraphs(family, "selection", 8)), Lens(family))
    tuned, logit = (held_out_kl(lens, held_out, every=1)["kl"].to_numpy() for lens in lenses)
    assert (tuned[:-1] < logit[:-1]).all()
    assert tuned[-1] == logit[-1] == 0


def test_the_last_layer_is_the_models_prediction_whatever_the_translators(family, tolerance):
    top = top_tokens(Lens(family, random_translators(family)), PREFIXES, k=3)
    for sample, rows in top[top["layer"] == family.n_layers].groupby("sample"):
        expected = family.hf(torch.tensor([PREFIXES[sample]])).logits[0, -1].float().log_softmax(-1)
        for wanted in (expected[rows["token_id"].tolist()], expected.topk(3).values):
            np.testing.assert_allclose(np.log(rows["probability"]), wanted, atol=tolerance)


def test_layer_l_is_the_input_of_block_l_and_translators_are_residual(llama):
    parts, network = random_translators(llama), llama.load_copy()
    hidden = network(torch.tensor(PREFIXES[:1]), output_hidden_states=True).hidden_states
    top = top_tokens(Lens(llama, parts), PREFIXES[:1], k=4)
    for layer in range(llama.n_layers):
        h = hidden[layer][0, -1]
        translated = h + parts["weight"][layer] @ h + parts["bias"][layer]
        expected = network.lm_head(network.model.norm(translated)).topk(4).indices
        assert top[top["layer"] == layer]["token_id"].tolist() == expected.tolist()


def test_the_grid_reads_each_position_without_seeing_later_ones(llama):
    ids = PREFIXES[0]
    last = lens_grid(Lens(llama), ids, [1, 3]).query(f"layer == {llama.n_layers}")
    assert last["input_id"].tolist() == [ids[1], ids[3]]
    choices = llama.hf(torch.tensor([ids])).logits[0].argmax(-1)
    assert last["token_id"].tolist() == choices[[1, 3]].tolist()


def test_kl_refinement_lowers_kl_and_leaves_its_start_alone(llama):
    text = paragraphs(llama, "selection", 2, length=40)
    start = fit_lens(llama, text)
    weights = start.translators["weight"].clone()
    before, after = (
        held_out_kl(lens, text, 1)["kl"] for lens in (start, fit_lens(llama, text, 10))
    )
    assert (after[:-1] < before[:-1]).all()
    refine_translators(llama, start.translators, text, 1)
    assert torch.equal(start.translators["weight"], weights)


def test_a_token_with_a_zero_embedding_does_not_spoil_the_fit(llama):
    assert not llama.hf.get_input_embeddings().weight[0].any()
    lens = fit_lens(llama, [[5, 0, 7], *paragraphs(llama, "selection", 1)])
    assert lens.translators["weight"].isfinite().all()


def test_a_changed_translator_is_not_answered_from_the_cache(llama):
    lens = Lens(llama, random_translators(llama))
    before = top_tokens(lens, PREFIXES)
    for part in lens.translators.values():
        part.zero_()
    after = top_tokens(lens, PREFIXES)
    assert not after.equals(before)
    assert after.equals(top_tokens(Lens(llama), PREFIXES))


def test_a_lens_saved_by_the_tuned_lens_library_loads(llama, tmp_path):
    published = publish(llama, random_translators(llama), tmp_path)
    loaded = load_lens(llama, str(tmp_path))
    residuals = torch.randn(3, llama.config.hidden_size, generator=torch.Generator().manual_seed(1))
    for layer in range(llama.n_layers):
        torch.testing.assert_close(loaded.logits(residuals, layer), published(residuals, layer))


@pytest.mark.parametrize("shape", [{"num_hidden_layers": 2}, {"hidden_size": 16}])
def test_a_lens_of_another_shape_is_refused(llama, tiny_folder, tmp_path, shape):
    other = load_model(tiny_folder(**shape), device="cpu")
    publish(other, random_translators(other), tmp_path)
    with pytest.raises(NblibError, match="another shape"):
        load_lens(llama, str(tmp_path))


def test_a_damaged_lens_is_refused(llama, tmp_path):
    publish(llama, random_translators(llama), tmp_path)
    (tmp_path / "params.pt").write_bytes(b"not a lens")
    with pytest.raises(NblibError, match="does not load"):
        load_lens(llama, str(tmp_path))


def test_gemma_2_is_refused(shared_tiny):
    with pytest.raises(NblibError, match="gemma2"):
        Lens(shared_tiny("gemma2"))


@pytest.mark.slow
def test_on_the_real_model_the_tuned_lens_halves_the_held_out_kl(small):
    held_out = paragraphs(small, "test", 1)
    lenses = (fit_lens(small, paragraphs(small, "selection", 10)), Lens(small))
    tuned, logit = (held_out_kl(lens, held_out)["kl"] for lens in lenses)
    assert tuned.mean() < logit.mean() / 2
    assert tuned.iloc[-1] == 0
