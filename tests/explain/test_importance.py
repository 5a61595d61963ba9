import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nblib import Edit, top_neurons
from nblib.errors import NblibError
from nblib.explain.importance import attribute
from tests.tiny_models import VOCABULARY

token_ids = st.integers(0, VOCABULARY - 1)
PREFIXES = [[5, 80, 300, 41], [5, 80, 7], [9], [200, 201, 202, 203, 204]]


def brute_force(network, ids, target, layers=None):
    """Equation 5 for every neuron, from plain torch hooks on a model of its own."""
    seen, blocks = {}, network.model.layers

    def watch(key, module):
        return module.register_forward_pre_hook(
            lambda _, inputs: seen.update({key: inputs[0][0, -1].float()})
        )

    handles = [watch("final", network.model.norm)]
    for n, block in enumerate(blocks):
        handles += [watch(("r", n), block.post_attention_layernorm)]
        handles += [watch(("m", n), block.mlp.down_proj)]
    network(torch.tensor([ids]), logits_to_keep=1)
    for handle in handles:
        handle.remove()
    scale = (seen["final"].square().mean() + network.config.rms_norm_eps).sqrt()

    def log_p(residuals):
        normed = residuals / scale * network.model.norm.weight.float()
        return (normed @ network.lm_head.weight.float().T).log_softmax(-1)[..., target]

    scores = []
    for n in layers or range(len(blocks)):
        outputs = seen["m", n][:, None] * blocks[n].mlp.down_proj.weight.float().T
        scores.append(log_p(seen["r", n] + outputs) - log_p(seen["r", n]))
    return torch.stack(scores).numpy()


@pytest.fixture(scope="session")
def plain(family):
    return family.load_copy()


@settings(max_examples=12)
@given(ids=st.lists(token_ids, min_size=1, max_size=12), target=token_ids, k=st.integers(1, 250))
def test_the_top_k_equals_brute_force(family, plain, tolerance, ids, target, k):
    expected = brute_force(plain, ids, target)
    top = top_neurons(family, ids, target, k)
    close = {"atol": tolerance / 2, "rtol": 0}
    np.testing.assert_allclose(top["score"], np.sort(expected, None)[::-1][:k], **close)
    np.testing.assert_allclose(top["score"], expected[top["layer"], top["neuron"]], **close)
    assert not top.duplicated(["layer", "neuron"]).any()


def test_the_bound_spares_most_neurons(llama):
    scored = attribute(llama, PREFIXES, k=5)["scored"]
    assert 5 <= scored.min() <= scored.max() < llama.n_layers * llama.n_neurons / 2


def test_a_batch_equals_one_at_a_time_and_no_target_means_the_top_token(llama):
    network, table = llama.load_copy(), attribute(llama, PREFIXES, k=7)
    for sample, ids in enumerate(PREFIXES):
        own = int(network(torch.tensor([ids])).logits[0, -1].argmax())
        rows = table[table["sample"] == sample]
        assert set(rows["target_id"]) == {own}
        expected = brute_force(network, ids, own)[rows["layer"], rows["neuron"]]
        np.testing.assert_allclose(rows["score"], expected, atol=1e-4)


def test_an_edited_neuron_leaves_the_list_despite_the_cache(llama):
    before = top_neurons(llama, PREFIXES[0], 17, 5)
    best = tuple(before[["layer", "neuron"]].iloc[0])
    with Edit.of(llama, [best], "test", ["es"]).applied(llama):
        during = top_neurons(llama, PREFIXES[0], 17, 5)
    assert best not in set(zip(during["layer"], during["neuron"], strict=True))
    assert top_neurons(llama, PREFIXES[0], 17, 5).equals(before)


def test_no_samples_give_an_empty_table_with_its_columns(llama):
    table = attribute(llama, [])
    assert table.empty
    assert table.dtypes.equals(attribute(llama, PREFIXES[:1], k=1).dtypes)


@pytest.mark.parametrize(
    ("ids", "target", "k"), [([5], 3, 0), ([5], VOCABULARY, 1), ([5], -1, 1), ([], 3, 1)]
)
def test_bad_arguments_are_refused(llama, ids, target, k):
    with pytest.raises(NblibError):
        top_neurons(llama, ids, target, k)


def test_gemma_2_is_refused(shared_tiny):
    with pytest.raises(NblibError, match="Equation 5.*gemma2"):
        top_neurons(shared_tiny("gemma2"), [5, 6], 7)


@pytest.mark.slow
def test_the_real_models_list_equals_brute_force_in_its_last_layer(small, question):
    last, top = small.n_layers - 1, attribute(small, [question[0]], [question[1]], k=300)
    expected = brute_force(small.hf, *question, layers=[last])[0]
    listed = top[top["layer"] == last]
    assert len(listed) > 10
    np.testing.assert_allclose(listed["score"], expected[listed["neuron"]], atol=1e-3)
    assert np.delete(expected, listed["neuron"]).max() <= top["score"].min() + 1e-3
    assert top["scored"].max() < 0.05 * small.n_layers * small.n_neurons
