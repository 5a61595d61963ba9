"""The whole of `nblib fix`, short of writing files: measure, learn, check and decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nblib.data.prompts import load_prompts
from nblib.errors import NblibError
from nblib.fix.checkup import Answer, HeldOut, changes, examine, little_confusion, objections
from nblib.measure.languages import language_code
from nblib.models.edit import Edit
from nblib.models.model import Model


@dataclass
class Outcome:
    """What came of trying to fix a model."""

    replies: pd.DataFrame
    """The held-out replies, with `method`: `original`, then `edited` if there is an edit."""
    reasons: list[str]
    """Why no checkpoint should be written. None means that one should."""
    edit: Edit | None = None
    changes: pd.DataFrame | None = None


def target_languages(prompts: str | Path, task: str, languages: Sequence[str] = ()) -> list[str]:
    """The languages to fix: those asked for, or all that the prompts have, but for English."""
    present = load_prompts(prompts, languages or None, task=task)["language"].unique().tolist()
    if absent := set(map(language_code, languages)) - {*present, "en"}:
        raise NblibError(f"{prompts} has no {task} prompts for {', '.join(sorted(absent))}.")
    if not (targets := [language for language in present if language != "en"]):
        raise NblibError(
            f"There are no {task} prompts in a language other than English. Name a language with "
            "--language, or give other --prompts."
        )
    return targets


def hold_out(
    prompts: pd.DataFrame, paragraphs: pd.DataFrame, n_requests: int, seed: int
) -> HeldOut:
    """Test prompts and paragraphs, with the starter set's test requests in the same languages."""
    languages = prompts["language"].unique().tolist()
    requests = load_prompts(
        "starter", languages, task="requests", split="test", n=n_requests, seed=seed
    )
    return HeldOut(prompts, requests, paragraphs)


def repair(
    model: Model,
    held_out: HeldOut,
    answer: Answer,
    make_edit: Callable[[], Edit],
    announce: Callable[[str], None] = lambda _: None,
) -> Outcome:
    """Measure ``model``; unless it has little confusion, make an edit and check it.

    Args:
        model: The original.
        held_out: What to check on. The edit must not be fitted on any of it.
        answer: Gives ``model``'s assessed replies to prompts.
        make_edit: Learns or loads the edit.
        announce: Told of each stage as it starts.
    """
    announce("Measuring the model")
    original = answer(held_out.prompts).assign(method="original")
    if reason := little_confusion(original):
        return Outcome(original, [reason])
    before = examine(model, held_out, answer)
    announce("Making the edit")
    edit = make_edit()
    announce("Checking the edit")
    with edit.applied(model):
        after = examine(model, held_out, answer)
    table = changes(before, after)
    replies = pd.concat([original, after.replies.assign(method="edited")], ignore_index=True)
    return Outcome(replies, objections(table), edit, table)
