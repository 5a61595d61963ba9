"""Replies to prompts, cached one by one so that a killed run resumes."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import torch
from torch import Tensor
from transformers import TopPLogitsWarper

from nblib import cache
from nblib.errors import NblibError
from nblib.models.decoding import Request, decode
from nblib.models.model import Model
from nblib.models.packing import Ids, check_length
from nblib.progress import progress

_VERSION = 1


def generate(
    model: Model,
    prompts: str | Iterable[str] | pd.DataFrame,
    max_new_tokens: int = 100,
    *,
    system_prompt: str = "",
    chat_template: bool = True,
    temperature: float = 0.0,
    top_p: float = 1.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Reply to each prompt.

    Args:
        model: The model, with any edit in force.
        prompts: Texts, or a table with a `prompt` column, whose other columns are kept. A
            `system_prompt` column gives each row its own.
        max_new_tokens: The longest reply.
        system_prompt: A system prompt for every row.
        chat_template: False feeds the prompts as they are.
        temperature: 0 is greedy.
        top_p: The nucleus to sample from.
        seed: With the prompt, it fixes a sampled reply, whatever else is in the batch.

    Returns:
        The prompts with `completion`, `prompt_ids`, `completion_ids`, and `finished`, which is
        false where ``max_new_tokens`` cut the reply short.
    """
    table = as_prompt_table(prompts)
    encoded = encode_prompts(model, table, max_new_tokens, system_prompt, chat_template)
    replies = continue_sequences(
        model, encoded, max_new_tokens, temperature=temperature, top_p=top_p, seed=seed
    )
    return with_replies(model, table, encoded, replies, max_new_tokens)


def as_prompt_table(prompts: str | Iterable[str] | pd.DataFrame) -> pd.DataFrame:
    """``prompts`` as a table with a `prompt` column."""
    if not isinstance(prompts, pd.DataFrame):
        return pd.DataFrame({"prompt": [prompts] if isinstance(prompts, str) else list(prompts)})
    if "prompt" not in prompts:
        raise NblibError(f"The table needs a `prompt` column. It has {list(prompts.columns)}.")
    return prompts


def encode_prompts(
    model: Model,
    prompts: pd.DataFrame,
    max_new_tokens: int = 0,
    system_prompt: str = "",
    chat_template: bool = True,
) -> list[list[int]]:
    """Each prompt's token ids. One that leaves no room for the reply is refused by name."""
    systems = prompts.get("system_prompt", pd.Series([system_prompt] * len(prompts)))
    encoded = []
    for number, (text, system) in enumerate(
        zip(prompts["prompt"], systems.fillna(system_prompt), strict=True), start=1
    ):
        if not isinstance(text, str) or not text.strip():
            raise NblibError(f"Prompt {number} is {text!r}. Every prompt must be some text.")
        encoded.append(model.encode(text, system, chat_template))
        check_length(model, encoded[-1], f"Prompt {number} ({text[:40]!r})", max_new_tokens)
    return encoded


def with_replies(
    model: Model,
    prompts: pd.DataFrame,
    prompt_ids: Sequence[Ids],
    replies: Sequence[Ids],
    max_new_tokens: int,
) -> pd.DataFrame:
    """``prompts`` with the columns that :func:`generate` adds."""

    def column(values: Iterable[object], dtype: type) -> pd.Series:
        return pd.Series(list(values), index=prompts.index, dtype=dtype)

    finished = [len(ids) < max_new_tokens for ids in replies]
    # The limit can fall inside a character, and that half is our doing, not the model's.
    texts = [
        model.decode(ids).rstrip("" if whole else "\ufffd")
        for ids, whole in zip(replies, finished, strict=True)
    ]
    return prompts.assign(
        completion=column(texts, str),
        prompt_ids=column(map(list, prompt_ids), object),
        completion_ids=column(map(list, replies), object),
        finished=column(finished, bool),
    )


def continue_sequences(
    model: Model,
    sequences: Sequence[Ids],
    max_new_tokens: int | Sequence[int],
    *,
    temperature: float = 0.0,
    top_p: float = 1.0,
    seed: int = 0,
) -> list[list[int]]:
    """The tokens that follow each sequence, without the end token."""
    limits = (
        max_new_tokens
        if isinstance(max_new_tokens, Sequence)
        else [max_new_tokens] * len(sequences)
    )
    if temperature < 0 or not 0 < top_p <= 1 or any(limit < 0 for limit in limits):
        raise NblibError("Use max_new_tokens >= 0, temperature >= 0 and 0 < top_p <= 1.")
    jobs = [(tuple(map(int, ids)), int(n)) for ids, n in zip(sequences, limits, strict=True)]
    for row, (ids, limit) in enumerate(jobs):
        check_length(model, ids, f"Sequence {row}", limit)
    model_key = model.cache_key()
    settings = cache.digest([_VERSION, model_key, temperature and [temperature, top_p, seed]])
    replies: dict[tuple[tuple[int, ...], int], Any] = {
        job: [] if not job[1] else model_key and cache.read_json("replies", [settings, job])
        for job in jobs
    }
    requests = [
        Request(ids, limit, [], _generator(seed, ids) if temperature else None)
        for (ids, limit), reply in replies.items()
        if reply is None
    ]

    def choose(logits: Tensor, rows: Sequence[Request]) -> list[int]:
        if not temperature:
            return logits.argmax(-1).tolist()
        scores = TopPLogitsWarper(top_p)(None, logits.float() / temperature)  # type: ignore[arg-type]
        pairs = zip(scores.softmax(-1).cpu(), rows, strict=True)
        return [int(torch.multinomial(p, 1, generator=row.generator)) for p, row in pairs]

    if requests:
        with progress("Generating tokens", sum(request.limit for request in requests)) as advance:
            for request in decode(model, requests, choose, advance):
                job = (tuple(request.ids), request.limit)
                replies[job] = request.reply
                if model_key:
                    cache.write_json("replies", [settings, job], request.reply)
    return [list(replies[job]) for job in jobs]


def _generator(seed: int, ids: Ids) -> torch.Generator:
    return torch.Generator().manual_seed(int(cache.digest([seed, ids])[:15], 16))
