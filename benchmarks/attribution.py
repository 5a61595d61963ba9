"""The exact top 300 neurons, against scoring every neuron as the paper's code does.

    python benchmarks/attribution.py [--models NAME ...]

Both sides include the forward pass. Brute force costs the same on every sample, so it is timed on
one, and the run stops if its top 300 are not ours.
"""

import argparse
import sys

import torch
from timing import MEDIUM, SMALL, plain_copy, report, timed

import nblib
from nblib.data.prompts import load_prompts
from nblib.explain.importance import attribute

SAMPLES, K = 32, 300


def brute_force(network, ids):
    """Equation 5 for every neuron and the model's top token: [layers, neurons]."""
    inputs = {}

    def keep(module, arguments):
        inputs[module] = arguments[0][0, -1]

    blocks, norm = network.model.layers, network.model.norm
    watched = [norm, *(m for b in blocks for m in (b.post_attention_layernorm, b.mlp.down_proj))]
    handles = [module.register_forward_pre_hook(keep) for module in watched]
    target = network(torch.tensor([ids]), logits_to_keep=1).logits[0, 0].argmax()
    for handle in handles:
        handle.remove()
    gain = norm.weight * (inputs[norm].square().mean() + norm.variance_epsilon).rsqrt()

    def log_p(residuals):
        return network.lm_head(residuals * gain).log_softmax(-1)[..., target]

    scores = []
    for block in blocks:
        residual, down = inputs[block.post_attention_layernorm], block.mlp.down_proj
        scores.append(log_p(residual + inputs[down][:, None] * down.weight.T) - log_p(residual))
    return torch.stack(scores)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--models", nargs="+", default=[SMALL, MEDIUM])
for name in parser.parse_args().models:
    model = nblib.load_model(name, dtype="float32", device="cpu")
    prompts = load_prompts("lcb", ["es", "zh", "pt", "tr"], split="selection", n=SAMPLES // 4)
    sequences = [model.encode(prompt) for prompt in prompts["prompt"]]
    timed(attribute, model, [sequences[0][:-1]])  # loads the weights
    seconds, table = timed(attribute, model, sequences, None, K)
    theirs, scores = timed(brute_force, plain_copy(model), sequences[0])
    top = table[table["sample"] == 0]
    found = scores[top["layer"].tolist(), top["neuron"].tolist()]
    error = max(
        (found - scores.flatten().topk(K).values).abs().max(),
        (found - torch.tensor(top["score"].tolist())).abs().max(),
    )
    if error > 1e-3:
        sys.exit(f"The top neurons' scores differ by {error:.1e}.")
    remark = f"Largest error {error:.0e}; {table['scored'].mean():.0f} neurons scored on average."
    report(f"top neurons of {name}, a sample", seconds / SAMPLES, "brute force", theirs, remark)
