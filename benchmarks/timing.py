"""What the benchmarks share: an empty cache, a clock, and one form for a result."""

import os
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch
from transformers import AutoModelForCausalLM

SMALL, MEDIUM, LARGE = (f"HuggingFaceTB/SmolLM2-{n}-Instruct" for n in ("135M", "360M", "1.7B"))


@contextmanager
def empty_cache():
    with TemporaryDirectory() as folder, patch.dict(os.environ, NBLIB_CACHE=folder):
        yield


def timed(work, *arguments):
    """The seconds that ``work`` takes from an empty cache, and its result."""
    with empty_cache():
        started = time.perf_counter()
        result = work(*arguments)
        return time.perf_counter() - started, result


def plain_copy(model):
    """The model as transformers loads it, with nothing of ours."""
    network = AutoModelForCausalLM.from_pretrained(model.folder, dtype=torch.float32)
    return network.eval().requires_grad_(False)


def report(work, ours, peer, theirs, remark=""):
    print(
        f"RESULT {work}: {ours:.2f} s, against {theirs:.2f} s for {peer}: "
        f"{theirs / ours:.2f}x. {remark}",
        flush=True,
    )
