"""The time to reach a held-out KL divergence with the lens, against KL training from the identity.

    python benchmarks/lens.py [--patience 12] [--optimiser adam|sgd]

The goal is the mean over layers that our regression reaches. The peer trains on the same text until
it gets there too, or has used PATIENCE times our time. Checks of its progress are not timed.
"""

import argparse
import itertools
import random
import time

import torch
from timing import SMALL, empty_cache, plain_copy, report, timed

import nblib
from nblib.data.text import load_text
from nblib.explain.lens import Lens, fit_lens, held_out_kl

# tuned-lens's own two choices.
OPTIMISERS = {
    "sgd": lambda weights: torch.optim.SGD(weights, lr=0.1, momentum=0.9, nesterov=True),
    "adam": lambda weights: torch.optim.Adam(weights, lr=1e-3),
}
STEP_TOKENS = 64

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default=SMALL)
parser.add_argument("--patience", type=int, default=12)
parser.add_argument("--optimiser", choices=OPTIMISERS, default="adam")
options = parser.parse_args()

model = nblib.load_model(options.model, dtype="float32", device="cpu")
plain = plain_copy(model)
fitting, held_out = (
    list(map(model.tokenizer.encode, load_text("starter", ["es", "zh", "en"], **which)["text"]))
    for which in ({"split": "selection", "n": 12}, {"split": "test", "n": 2})
)


def mean_kl(translators):
    with empty_cache():
        return held_out_kl(Lens(model, translators), held_out)["kl"][:-1].mean()


def kl_training():
    """Yield the translators after each step."""
    layers, width, rng = model.n_layers, model.config.hidden_size, random.Random(0)
    weights = [torch.zeros(width, width, requires_grad=True) for _ in range(layers)]
    biases = [torch.zeros(width, requires_grad=True) for _ in range(layers)]
    optimiser = OPTIMISERS[options.optimiser](weights + biases)
    # One pass serves every step, and a step mixes tokens from all the texts.
    passes = (plain.model(torch.tensor([ids]), output_hidden_states=True) for ids in fitting)
    states = torch.cat([torch.cat(one.hidden_states)[:, 1:] for one in passes], dim=1)
    while True:
        *inputs, final = states[:, rng.sample(range(states.shape[1]), STEP_TOKENS)]
        wanted = plain.lm_head(final).softmax(-1)
        for hidden, weight, bias in zip(inputs, weights, biases, strict=True):
            logits = plain.lm_head(plain.model.norm(hidden + hidden @ weight.T + bias))
            torch.nn.functional.cross_entropy(logits, wanted).backward()
        torch.nn.utils.clip_grad_norm_(weights + biases, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        yield {"weight": torch.stack(weights).detach(), "bias": torch.stack(biases).detach()}


timed(fit_lens, model, fitting[:1])  # loads the weights
ours, lens = timed(fit_lens, model, fitting)
goal, steps, spent = mean_kl(lens.translators), kl_training(), 0.0
for multiple in itertools.count(3, 3):
    while spent < multiple * ours:
        started = time.perf_counter()
        translators = next(steps)
        spent += time.perf_counter() - started
    reached = mean_kl(translators)
    print(f"  KL training after {spent:.0f} s: {reached:.2f}", flush=True)
    if reached <= goal or multiple >= options.patience:
        break
remark = f"It {'had' if reached <= goal else 'had only'} reached {reached:.2f} by then."
work = f"a lens with a KL of {goal:.2f}, from {sum(map(len, fitting)):,} tokens"
report(work, ours, f"KL training with {options.optimiser}", spent, remark)
