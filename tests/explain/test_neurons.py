import pandas as pd
import pytest
import torch

from nblib.errors import NblibError
from nblib.explain.neurons import aggregate, by_layer, compare, mean_activations, promoted_tokens

COLUMNS = ["sample", "layer", "neuron", "score"]
LISTS = pd.DataFrame(
    [(0, 2, 5, 1.0), (0, 2, 6, 3.0), (1, 2, 5, 1.5), (1, 0, 5, 0.5)], columns=COLUMNS
)


def test_neurons_are_counted_and_ranked_by_their_summed_score():
    assert aggregate(LISTS).to_numpy().tolist() == [
        [2, 6, 1, 3.0, 1],
        [2, 5, 2, 2.5, 2],
        [0, 5, 1, 0.5, 3],
    ]


def test_a_neuron_that_the_counterpart_does_not_list_scores_zero_and_has_no_rank():
    theirs = pd.DataFrame([(0, 2, 5, 4.0), (0, 3, 3, 9.0)], columns=COLUMNS)
    both = compare(LISTS, theirs)
    assert both["drop"].tolist() == [3.0, -1.5, 0.5]
    assert both["counterpart_rank"].fillna(0).tolist() == [0, 2, 0]


def test_layers_without_a_listed_neuron_count_as_zero():
    table = by_layer(LISTS, 3)
    assert table["count"].tolist() == [0, 0, 2, 1, 0, 1]
    assert table["score"].tolist() == [0, 0, 4.0, 0.5, 0, 1.5]


def test_no_samples_give_empty_summaries():
    none = LISTS.head(0)
    assert aggregate(none).empty and compare(none, none).empty and by_layer(none, 3).empty


@pytest.mark.parametrize("activation", [2.0, -2.0])
def test_promoted_tokens_are_those_whose_logits_the_neurons_output_raises(llama, activation):
    neuron = pd.DataFrame({"layer": [2], "neuron": [7], "activation": [activation]})
    network = llama.hf
    output = network.model.layers[2].mlp.down_proj(activation * torch.eye(llama.n_neurons)[7])
    expected = network.lm_head(network.model.norm(output)).topk(5).indices
    assert promoted_tokens(llama, neuron, 5)["token_id"].tolist() == expected.tolist()


def test_mean_activations_are_those_at_the_last_tokens(family, tolerance):
    sequences, name = [[4, 9, 100], [4, 9], [300]], "blocks.2.mlp.hook_post"
    caches = [
        family.bridge.run_with_cache(torch.tensor([ids]), names_filter=name)[1] for ids in sequences
    ]
    expected = torch.stack([cache[name][0, -1, [5, 6]] for cache in caches]).float().mean(0)
    found = mean_activations(family, LISTS.head(2), sequences)["activation"]
    assert found.tolist() == pytest.approx(expected.tolist(), abs=tolerance)


def test_unknown_neurons_and_gemma_2_are_refused(llama, shared_tiny):
    with pytest.raises(NblibError, match="from 0 to 47"):
        promoted_tokens(llama, LISTS.assign(neuron=48))
    with pytest.raises(NblibError, match="gemma2"):
        promoted_tokens(shared_tiny("gemma2"), LISTS)
