"""Greedy replies to mixed LCB prompts, against transformers' own ways.

    python benchmarks/generation.py [--sizes 48 480] [--tokens 100]

Every way races on the first size. On the others, only the winning way runs in full, at the batch
size that does best on a sample. The run stops if two replies differ anywhere but at a rounding tie.
"""

import argparse
import random
import sys
from functools import partial

import torch
from timing import SMALL, plain_copy, report, timed
from transformers import ContinuousBatchingConfig, GenerationConfig

import nblib
from nblib.data.prompts import load_prompts
from nblib.models.packing import common_prefix

# One very long prompt would flatter us, since only the peers pad to it.
LONGEST_PROMPT = 256
TIE = 1e-3  # in logits

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default=SMALL)
parser.add_argument("--sizes", type=int, nargs="+", default=[48, 480])
parser.add_argument("--tokens", type=int, default=100)
options = parser.parse_args()

model = nblib.load_model(options.model, dtype="float32", device="cpu")
plain, tokenizer = plain_copy(model), model.tokenizer
greedy = GenerationConfig(
    max_new_tokens=options.tokens,
    do_sample=False,
    eos_token_id=tokenizer.eos_token_id,
    pad_token_id=tokenizer.pad_token_id,
)


def without_end(tokens):
    return tokens[: tokens.index(greedy.eos_token_id)] if greedy.eos_token_id in tokens else tokens


def in_file_order(sequences, size):
    replies = []
    for start in range(0, len(sequences), size):
        batch = tokenizer.pad(
            {"input_ids": sequences[start : start + size]}, padding_side="left", return_tensors="pt"
        )
        output = plain.generate(**batch, generation_config=greedy)
        replies += map(without_end, output[:, batch["input_ids"].shape[1] :].tolist())
    return replies


def sorted_by_length(sequences, size):
    order = sorted(range(len(sequences)), key=lambda row: len(sequences[row]))
    replies = dict(zip(order, in_file_order([sequences[row] for row in order], size), strict=True))
    return [replies[row] for row in range(len(sequences))]


def generate_batch(sequences, size):
    settings = ContinuousBatchingConfig(
        page_size=32, num_blocks=12 * size, max_batch_tokens=256, max_requests_per_batch=size
    )
    results = plain.generate_batch(
        sequences, greedy, continuous_batching_config=settings, progress_bar=False
    )
    replies = {tuple(one.prompt_ids): without_end(one.generated_tokens) for one in results.values()}
    return [replies[tuple(ids)] for ids in sequences]


def ours(prompts):
    return list(nblib.generate(model, prompts, options.tokens)["completion_ids"])


def agreement(sequences, replies, others):
    ties = 0
    for ids, first, second in zip(sequences, replies, others, strict=False):
        if first != second:
            same = common_prefix(first, second)
            logits = plain(torch.tensor([ids + first[:same]]), logits_to_keep=1).logits[0, 0]
            a, b = (logits[[*reply, greedy.eos_token_id][same]] for reply in (first, second))
            if abs(a - b) > TIE:
                sys.exit(f"Two replies part at token {same}, where there is no tie.")
            ties += 1
    return f"{len(others) - ties} of {len(others)} replies are identical; any other parts at a tie."


def race(candidates, sequences):
    results = []
    for way, size in candidates:
        seconds, replies = timed(way, sequences, size)
        print(f"  {way.__name__} in {size}s, {len(sequences)} prompts: {seconds:.1f} s", flush=True)
        results.append((seconds, way, size, replies))
    return min(results, key=lambda result: result[0])


def cost_of_an_edit(prompts):
    """An edit changes how long the replies are, so both sides ignore the end token."""
    rng = random.Random(0)
    upper = range(model.n_layers // 2, model.n_layers)
    neurons = [(rng.choice(upper), rng.randrange(model.n_neurons)) for _ in range(100)]
    edits = {"plain": nblib.Edit.of(model, []), "edited": nblib.Edit.of(model, neurons)}
    seconds = {name: [] for name in edits}
    stop_ids, model.stop_ids = model.stop_ids, frozenset()
    for name in [*edits] * 3:
        with edits[name].applied(model):
            seconds[name].append(timed(nblib.generate, model, prompts, options.tokens // 4)[0])
    model.stop_ids = stop_ids
    work = f"{len(prompts)} replies of {options.tokens // 4} tokens under an edit, best of 3"
    report(work, min(seconds["edited"]), "no edit", min(seconds["plain"]))


pool = load_prompts("lcb")["prompt"].drop_duplicates().sample(frac=1, random_state=0)
pool = [prompt for prompt in pool if len(model.encode(prompt)) <= LONGEST_PROMPT]
timed(partial(nblib.generate, max_new_tokens=2), model, pool[-8:])  # loads the weights
plain(torch.tensor([model.encode(pool[-1])]))

best = None
for n in options.sizes:
    prompts = pool[:n]
    sequences = [model.encode(prompt) for prompt in prompts]
    seconds, replies = timed(ours, prompts)
    if best is None:
        alone, first = timed(in_file_order, sequences[:4], 1)
        agreement(sequences, replies, first)
        token_seconds = alone / sum(len(reply) + 1 for reply in first)
        cost_of_an_edit(prompts)
        ways = [(sorted_by_length, 16), (sorted_by_length, 24), (in_file_order, 48)]
        best = race([*ways, (generate_batch, 48)], sequences)
    else:
        typical = sorted(sequences, key=len)[max(0, n // 2 - 32) :][:64]
        _, way, size, _ = race([(best[1], 32), (best[1], 64)], typical)
        best = race([(way, size)], sequences)
    alone = token_seconds * sum(len(reply) + 1 for reply in replies)
    report(f"{n} replies", seconds, "one at a time", alone, "Scaled from 4 prompts, by tokens.")
    peer = f"{best[1].__name__} in {best[2]}s"
    report(f"{n} replies", seconds, peer, best[0], agreement(sequences, replies, best[3]))
