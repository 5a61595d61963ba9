"""The multilingual counterpart: tune one, or check that a published one fits."""

import random
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from transformers import AutoTokenizer

from nblib import cache
from nblib.errors import NblibError
from nblib.models import checkpoint
from nblib.models.generation import encode_prompts
from nblib.models.likelihood import token_losses
from nblib.models.model import Model, read_config
from nblib.models.packing import pack
from nblib.progress import track

_VERSION = 1
_BATCH_SIZE = 8
_SHAPE = ("model_type", "num_hidden_layers", "hidden_size", "intermediate_size", "vocab_size")


def tune_counterpart(
    model: Model,
    examples: pd.DataFrame,
    *,
    answer_tokens: int = 24,
    learning_rate: float = 1e-4,
    system_prompt: str = "",
    chat_template: bool = True,
    seed: int = 0,
) -> Model:
    """Tune a copy of ``model`` to answer in the prompt's language, and keep it in the cache.

    One epoch of AdamW, with the loss on the start of each answer, where its language is settled.
    The embeddings stay frozen, so a token means the same in both models. The copy starts from the
    model's files, so edits, hooks and changed weights play no part.

    Args:
        model: The original.
        examples: A table with `prompt` and `answer`.
        answer_tokens: How much of each answer to learn from.
        learning_rate: AdamW's.
        system_prompt: As for `generate`.
        chat_template: As for `generate`.
        seed: Orders the examples.
    """
    examples = require_answers(examples)
    prompts = encode_prompts(model, examples, answer_tokens, system_prompt, chat_template)
    answers = model.tokenizer(list(examples["answer"]), add_special_tokens=False)["input_ids"]
    pairs = [(ids, answer[:answer_tokens]) for ids, answer in zip(prompts, answers, strict=True)]
    random.Random(seed).shuffle(pairs)
    original = Model(model.name, model.folder, model.dtype, model.placement)
    folder = cache.entry_path(
        "counterparts", [_VERSION, original.cache_key(), pairs, learning_rate]
    )
    if not folder.exists():
        model.release()
        _save(_train(original, pairs, learning_rate).to(model.dtype), original, folder)
    return Model("tuned counterpart", folder, model.dtype, model.placement)


def require_answers(examples: pd.DataFrame) -> pd.DataFrame:
    """The examples that have an answer, of which there must be some."""
    examples = examples[examples["answer"].str.strip() != ""]
    if examples.empty:
        raise NblibError(
            "Tuning a counterpart needs answers. Add an `answer` column to the prompts, or name a "
            "multilingual model as `counterpart`."
        )
    return examples


def _train(model: Model, pairs: list[tuple[list[int], list[int]]], learning_rate: float) -> Any:
    # Steps this small would be rounded away in bfloat16.
    network = model.load_copy(torch.float32).requires_grad_(True)
    network.get_input_embeddings().requires_grad_(False)
    network.get_output_embeddings().requires_grad_(False)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, lr=learning_rate, weight_decay=0.0, fused=True)
    for start in track(range(0, len(pairs), _BATCH_SIZE), "Tuning the counterpart"):
        batch = pairs[start : start + _BATCH_SIZE]
        sequences = [prompt + answer for prompt, answer in batch]
        starts = [len(prompt) for prompt, _ in batch]
        n_tokens = sum(len(answer) for _, answer in batch)
        for one in pack(model, sequences):
            (torch.cat(token_losses(network, one, sequences, starts)).sum() / n_tokens).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
    return network


def _save(network: Any, original: Model, folder: Path) -> None:
    try:
        with cache.replacing(folder) as temporary, checkpoint.without_progress_bars():
            network.save_pretrained(temporary)
            original.tokenizer.save_pretrained(temporary)
    except OSError:
        if not folder.exists():  # otherwise another process finished the same work first
            raise


def check_counterpart(
    name: str, counterpart: str, revision: str = "", counterpart_revision: str = ""
) -> None:
    """Refuse a counterpart whose neurons or tokens cannot be matched with the model's.

    Only configurations and tokenizers are read, so this comes before any large download.
    """
    folders = {
        which: checkpoint.locate(which, pinned or None, weights=False)
        for which, pinned in ((name, revision), (counterpart, counterpart_revision))
    }
    ours, theirs = (read_config(which, folders[which]) for which in (name, counterpart))
    advice = f"Name a model that was tuned from {name}, or set `counterpart` to `tuned`."
    for field in _SHAPE:
        if (a := getattr(ours, field, None)) != (b := getattr(theirs, field, None)):
            raise NblibError(
                f"The counterpart {counterpart} has another shape: its {field} is {b}, not {a}. "
                + advice
            )
    if _ordinary_tokens(folders[name]) != _ordinary_tokens(folders[counterpart]):
        raise NblibError(f"The counterpart {counterpart} has another vocabulary. {advice}")


def _ordinary_tokens(folder: Path) -> dict[str, int]:
    """Tuning often renames reserved tokens, which does no harm."""
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    added = tokenizer.get_added_vocab()
    return {token: index for token, index in tokenizer.get_vocab().items() if token not in added}
