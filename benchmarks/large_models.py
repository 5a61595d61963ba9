"""How time and memory grow with the model and with the number of samples.

    python benchmarks/large_models.py [--models NAME ...] [--layers N] [--work NAME ...]

`llama3` stands for Llama-3-8B's width and vocabulary, with random weights in bfloat16: all 32
layers on a GPU, and otherwise 2. Memory is the peak beyond the loaded weights.
"""

import argparse
import ctypes
import gc
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import torch
from timing import LARGE, MEDIUM, SMALL, timed
from transformers import AutoModelForCausalLM, LlamaConfig

import nblib
from nblib.data.prompts import load_prompts
from nblib.explain.importance import attribute
from nblib.explain.lens import fit_lens
from nblib.models.generation import continue_sequences

GPU = torch.cuda.is_available()
WORK = {
    "attribution": attribute,
    "lens": fit_lens,
    "generation": lambda model, sequences: continue_sequences(model, sequences, 100),
    "edit": lambda model, sequences: nblib.learn_edit(model, "es", n_prompts=len(sequences)),
}


def save_llama3(folder, layers):
    config = LlamaConfig(
        vocab_size=128_256,
        hidden_size=4096,
        intermediate_size=14_336,
        num_hidden_layers=layers,
        num_attention_heads=32,
        num_key_value_heads=8,
        max_position_embeddings=8192,
    )
    torch.manual_seed(0)
    with torch.device("cuda" if GPU else "cpu"):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    nblib.load_model(SMALL).tokenizer.save_pretrained(folder)
    return folder


def in_use():
    return torch.cuda.memory_allocated() if GPU else psutil.Process().memory_info().rss


def measured(work, *arguments):
    """Seconds, and the peak of memory above what was in use before, in GB."""
    gc.collect()
    if psutil.LINUX:  # or what the last piece of work freed would hide this one's needs
        ctypes.CDLL(None).malloc_trim(0)
    readings, done = [in_use()], threading.Event()

    def watch():
        while not done.is_set():
            readings.append(in_use())
            time.sleep(0.002)

    threading.Thread(target=watch, daemon=True).start()
    seconds, _ = timed(work, *arguments)
    done.set()
    return seconds, (max(readings) - readings[0]) / 1e9


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--models", nargs="+", default=[SMALL, MEDIUM, LARGE, "llama3"])
parser.add_argument("--layers", type=int, default=32 if GPU else 2)
parser.add_argument("--samples", type=int, nargs="+", default=[64, 256] if GPU else [16, 32])
parser.add_argument("--work", nargs="+", choices=WORK, default=[*WORK][: 4 if GPU else 2])
options = parser.parse_args()

prompts = load_prompts("starter", ["es", "pt"], split="selection")["prompt"]
print("model, weights GB, work, samples, seconds, extra GB")
for name in options.models:
    with TemporaryDirectory() as scratch:
        if name == "llama3":
            model = nblib.load_model(save_llama3(Path(scratch), options.layers), dtype="bfloat16")
        else:
            model = nblib.load_model(name)
        sequences = [model.encode(prompt) for prompt in prompts]
        timed(attribute, model, sequences[-1:])  # loads the weights
        weights = model.hf.get_memory_footprint() / 1e9
        for work in options.work:
            for n in options.samples:
                seconds, extra = measured(WORK[work], model, sequences[:n])
                print(f"{name}, {weights:.2f}, {work}, {n}, {seconds:.1f}, {extra:.2f}", flush=True)
        model.release()
