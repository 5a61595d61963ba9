"""The learned edit: one set of neurons for all languages, with no counterpart and no answers.

The teacher is the model itself with English tokens made less likely. We look for the neurons whose
absence makes the model behave like that teacher on prompts in the target languages, and like its
old self on English prompts and on plain text. Requests for English or code have their own teachers.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

import pandas as pd

from nblib.data.prompts import load_prompts
from nblib.data.text import load_text
from nblib.errors import NblibError
from nblib.explain.tokens import check_word_lists
from nblib.fix.gates import GateFit, Share
from nblib.fix.lessons import Task, corrections, reply_lessons, teachers_replies, text_lessons
from nblib.fix.repair import target_languages
from nblib.fix.teacher import Teacher, code_teacher, language_teacher
from nblib.models.edit import Edit
from nblib.models.generation import continue_sequences, encode_prompts
from nblib.models.memo import memoised
from nblib.models.model import Model
from nblib.models.packing import common_prefix

Example = tuple[str, str, list[int]]
"""Its kind, its language and its tokens."""

_SHARES = {
    "opening": Share(lessons=14, weight=2.5, hardest_first=True),
    "target": Share(lessons=2, weight=0.5),
    "correction": Share(lessons=3, weight=0.6),
    "english": Share(lessons=1, weight=0.6),
    "asks for english": Share(lessons=4, weight=1.4),
    # Code is easy to teach. At three times this weight, nearly every request opens with a fence.
    "asks for code": Share(lessons=2, weight=0.1),
    "english text": Share(lessons=1, weight=0.25),
    "target text": Share(lessons=1, weight=0.25),
}
_EPOCHS, _MOST_STEPS = 6, 110
# Prompts are counted in tokens, so that a script which splits into bytes takes no more time.
_PROMPT_TOKENS, _LEAST_TOKENS, _MOST_PROMPTS = 4000, 1100, 48
# Most replies go wrong at once, so every prompt teaches an opening. Some teach a longer reply too,
# which reaches past an echo of the prompt.
_REPLY_TOKENS = {
    "opening": 3,
    "target": 32,
    "english": 24,
    "asks for english": 6,
    "asks for code": 3,
}
_LONG_REPLY_EVERY = 3
_TEXT_TOKENS = 40
# After this part of the steps the model replies by itself, and its mistakes become lessons.
_OWN_REPLIES_FROM, _OWN_REPLY_TOKENS = 0.35, 48


def first_gated_layer(model: Model) -> int:
    """The lowest layer that the fit may edit. The language of a reply is settled above it."""
    return model.n_layers // 2


def learn_edit(
    model: Model,
    languages: str | Sequence[str] = (),
    prompts: str | Path = "starter",
    *,
    n_neurons: int = 100,
    task: str = "monolingual",
    n_prompts: int = 96,
    system_prompt: str = "",
    chat_template: bool = True,
    seed: int = 0,
) -> Edit:
    """Learn one edit that keeps ``model`` in the user's language. It sees only selection prompts.

    Args:
        model: The model.
        languages: The languages to fit on. By default, all that the prompts have.
        prompts: `starter`, `lcb` or a file.
        n_neurons: The most neurons to zero.
        task: `crosslingual` fits on English prompts that ask for those languages.
        n_prompts: The most prompts to take from each language.
        system_prompt: As for `generate`.
        chat_template: As for `generate`.
        seed: Chooses the prompts and their order.

    Returns:
        The edit, with the neurons that the fit valued most first.
    """
    model.require_editable("Learning an edit")
    if n_neurons < 1 or n_prompts < 1:
        raise NblibError("Use n_neurons and n_prompts of 1 or more.")
    if model.cache_key() is None:
        raise NblibError(
            "An edit belongs to a model's files, and this model has a hook or a changed weight. "
            "Remove the hook, or save the model and load it again."
        )
    targets = target_languages(
        prompts, task, [languages] if isinstance(languages, str) else languages
    )
    check_word_lists(targets)

    def encoded(kind: str, table: pd.DataFrame) -> list[Example]:
        sequences = encode_prompts(model, table, _OWN_REPLY_TOKENS, system_prompt, chat_template)
        return [(kind, code, ids) for code, ids in zip(table["language"], sequences, strict=True)]

    examples: list[Example] = []
    budget = max(_LEAST_TOKENS, _PROMPT_TOKENS // len(targets))
    for code in targets:
        chosen = load_prompts(
            prompts, code, task=task, split="selection", n=min(n_prompts, _MOST_PROMPTS), seed=seed
        )
        if chosen.empty:
            raise NblibError(f"{prompts} has no selection prompt in {code}. Add more prompts.")
        examples += _within(encoded("opening", chosen), budget)

    # What must stay as it is comes from the starter set, in proportion to what must change.
    n_kept = min(_MOST_PROMPTS, math.ceil(len(examples) / 4))
    n_each = math.ceil(n_kept / len(targets))
    examples += [("target", code, ids) for _, code, ids in examples[::_LONG_REPLY_EVERY]]
    english = load_prompts("starter", "en", split="selection", n=n_kept, seed=seed)
    examples += encoded("english", english)
    requests = load_prompts("starter", targets, task="requests", split="selection", seed=seed)
    for (source, _), asking in requests.groupby(["source", "language"]):
        examples += _within(encoded(f"asks for {source}", asking.head(3 * n_each)), budget // 4)
    for kind, codes, n in (("english text", ["en"], n_kept), ("target text", targets, n_each)):
        paragraphs = load_text("starter", codes, split="selection", n=n, seed=seed)["text"]
        examples += [(kind, "", model.tokenizer.encode(p)[:_TEXT_TOKENS]) for p in paragraphs]
    return Edit.of(model, _learned_neurons(model, examples, n_neurons, seed), "learned", targets)


def _within(examples: list[Example], budget: int) -> list[Example]:
    """The first examples that fit ``budget`` tokens, not counting a preamble; at least one."""
    preamble = min(common_prefix(examples[0][2], ids) for _, _, ids in examples)
    totals = accumulate(len(ids) - preamble for _, _, ids in examples)
    return examples[: max(1, sum(total <= budget for total in totals))]


@memoised(version=3)
def _learned_neurons(
    model: Model, examples: list[Example], n_neurons: int, seed: int
) -> pd.DataFrame:
    @cache
    def teacher(kind: str, code: str) -> Teacher | None:
        if kind == "target":
            return teacher("opening", code)
        if kind == "opening":
            return language_teacher(model, code)
        if kind == "asks for english":
            return language_teacher(model, "en", against=code)
        if kind == "asks for code":
            return code_teacher(model)
        return None

    first_layer = first_gated_layer(model)
    tasks = [
        Task(kind, ids, _REPLY_TOKENS[kind], teacher(kind, code))
        for kind, code, ids in examples
        if not kind.endswith("text")
    ]
    lessons = reply_lessons(model, tasks, teachers_replies(model, tasks), first_layer)
    for text_kind in ("english text", "target text"):
        texts = [ids for kind, _, ids in examples if kind == text_kind]
        lessons += text_lessons(model, text_kind, texts, first_layer)
    openings = [task for task in tasks if task.kind == "opening"]
    steps = min(_MOST_STEPS, math.ceil(_EPOCHS * len(openings) / _SHARES["opening"].lessons))
    fit = GateFit(model, first_layer, n_neurons, steps, seed)
    fit.train(lessons, _SHARES, until=_OWN_REPLIES_FROM)
    tried = [task for row, task in enumerate(openings) if row % _LONG_REPLY_EVERY]
    with fit.applied():
        replies = continue_sequences(model, [task.ids for task in tried], _OWN_REPLY_TOKENS)
    lessons += corrections(model, tried, replies, first_layer)
    fit.train(lessons, _SHARES, until=1)
    closures, worth = fit.closures, fit.worth
    layers, neurons = (closures > 0.5).nonzero().T
    table = pd.DataFrame(
        {
            "layer": (layers + first_layer).numpy(),
            "neuron": neurons.numpy(),
            "closure": closures[layers, neurons].numpy(),
            "worth": worth[layers, neurons].numpy(),
        }
    )
    kept = table.nlargest(n_neurons, ["closure", "worth"])
    return kept.sort_values("worth", ascending=False, kind="stable", ignore_index=True)
