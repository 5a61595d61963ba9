import numpy as np
import pandas as pd
import pytest
import torch

from nblib.errors import NblibError
from nblib.explain.gradients import ablate_neurons, input_gradients, neuron_gradients, prompt_span
from nblib.explain.integration import TOLERANCE
from tests.tiny_models import VOCABULARY

IDS, TARGET = [1, 40, 300, 77, 120, 9, 250], 33
NEURONS = pd.DataFrame({"layer": [0, 1, 3, 3, 2], "neuron": [4, 47, 0, 11, 4]})


def log_p(model, hooks=(), ids=IDS, target=TARGET):
    logits = model.bridge.run_with_hooks(torch.tensor([ids]), fwd_hooks=list(hooks))
    return logits[0, -1].float().log_softmax(-1)[target]


def scaling(layer, neurons, factor):
    def scale(activations, hook):
        gates = torch.ones_like(activations)
        gates[0, -1, neurons] = factor
        return activations * gates

    return f"blocks.{layer}.mlp.hook_post", scale


def blanking(model, positions):
    def blank(embeddings, hook):
        embeddings[0, positions] = model.hf.get_input_embeddings().weight.mean(0)
        return embeddings

    return "hook_embed", blank


def assert_complete(scores, change, slack):
    assert abs(scores.sum() - change) <= max(TOLERANCE * abs(change), 0.02) + slack


def test_ablation_equals_a_plain_hook(family, tolerance):
    falls = [log_p(family) - log_p(family, [scaling(n, k, 0)]) for n, k in NEURONS.to_numpy()]
    table = ablate_neurons(family, IDS, TARGET, NEURONS)
    np.testing.assert_allclose(table["ablation"], falls, atol=tolerance)
    assert table["ablation"].abs().max() > 0.02


def test_more_ablations_than_fit_in_a_row_keep_their_order(llama):
    every = pd.DataFrame([(n, k) for n in range(4) for k in range(48)], columns=NEURONS.columns)
    many = NEURONS.merge(ablate_neurons(llama, IDS, TARGET, every))["ablation"]
    np.testing.assert_allclose(
        many, ablate_neurons(llama, IDS, TARGET, NEURONS)["ablation"], atol=1e-4
    )


def test_each_layers_scores_sum_to_the_effect_of_removing_it(family, tolerance):
    table = neuron_gradients(family, IDS, TARGET)
    assert len(table) == family.n_layers * family.n_neurons
    assert table["converged"].all()
    for layer, rows in table.groupby("layer"):
        change = float(log_p(family) - log_p(family, [scaling(layer, slice(None), 0)]))
        assert rows["change"].iloc[0] == pytest.approx(change, abs=tolerance)
        assert_complete(rows["score"], change, 2 * tolerance)


def test_each_neurons_score_equals_a_plain_riemann_sum(llama):
    total, steps = torch.zeros(llama.n_neurons), 24
    for step in range(steps):
        gates = torch.full_like(total, (step + 0.5) / steps).requires_grad_()
        total += torch.autograd.grad(log_p(llama, [scaling(1, slice(None), gates)]), gates)[0]
    scores = neuron_gradients(llama, IDS, TARGET).query("layer == 1")["score"]
    np.testing.assert_allclose(scores, total / steps, atol=0.02 * float(total.abs().max()) / steps)


def test_input_scores_sum_to_the_effect_of_blanking_the_tokens(family, tolerance):
    table = input_gradients(family, IDS, TARGET, 2, 5)
    assert table["token_id"].tolist() == IDS[2:5]
    intact = log_p(family)
    change = float(intact - log_p(family, [blanking(family, slice(2, 5))]))
    assert_complete(table["score"], change, 2 * tolerance)
    alone = [intact - log_p(family, [blanking(family, position)]) for position in range(2, 5)]
    np.testing.assert_allclose(table["ablation"], alone, atol=tolerance)


def test_a_users_hook_is_honoured_and_ours_are_gone_afterwards(tiny):
    before = ablate_neurons(tiny, IDS, TARGET, NEURONS)["ablation"]
    with tiny.bridge.hooks(fwd_hooks=[scaling(0, 4, 0)]):
        during = ablate_neurons(tiny, IDS, TARGET, NEURONS)["ablation"]
    assert abs(before[0]) > 1e-4
    assert during[0] == 0
    assert tiny.cache_key() is not None


def test_a_prefix_of_one_token_and_no_neurons_work(llama):
    fall = float(log_p(llama, ids=[7]) - log_p(llama, [scaling(0, 4, 0)], ids=[7]))
    assert ablate_neurons(llama, [7], TARGET, NEURONS)["ablation"][0] == pytest.approx(
        fall, abs=1e-4
    )
    assert ablate_neurons(llama, IDS, TARGET, NEURONS.head(0)).empty


@pytest.mark.parametrize(
    "call",
    [
        lambda model: neuron_gradients(model, [], TARGET),
        lambda model: neuron_gradients(model, IDS, VOCABULARY),
        lambda model: input_gradients(model, IDS, TARGET, 3, 3),
        lambda model: input_gradients(model, IDS, TARGET, 3, 99),
        lambda model: ablate_neurons(model, IDS, TARGET, NEURONS.assign(layer=4)),
        lambda model: ablate_neurons(model, IDS, TARGET, NEURONS.assign(neuron=-1)),
    ],
)
def test_bad_arguments_are_refused(llama, call):
    with pytest.raises(NblibError):
        call(llama)


@pytest.mark.parametrize(
    "prompt", ["¿Qué es un volcán?", "什么是火山？", "Be of help.", "a", "sis"]
)
def test_the_prompts_span_leaves_out_the_template(llama, prompt):
    ids = llama.encode(prompt)
    start, stop = prompt_span(llama, ids, prompt)
    assert llama.decode(ids[start:stop]) == prompt
    assert llama.decode(ids[:start]).endswith("user\n")


@pytest.mark.slow
def test_integrated_gradients_converge_on_the_real_model(small, question):
    ids, target = question
    layers = neuron_gradients(small, ids, target).groupby("layer")
    assert layers["converged"].all().all()
    for _, rows in layers:
        assert_complete(rows["score"], rows["change"].iloc[0], 1e-3)
    start, stop = prompt_span(small, ids, "¿Qué es un volcán?")
    words = input_gradients(small, ids, target, start, stop)
    blanked = log_p(small, [blanking(small, slice(start, stop))], ids, target)
    assert_complete(words["score"], float(log_p(small, [], ids, target) - blanked), 1e-3)
    assert words["converged"].all()
