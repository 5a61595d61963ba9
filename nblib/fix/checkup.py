"""What an edit gains and costs on held-out data, and whether it is worth keeping.

The limits below are fixed in advance. They decide only whether a checkpoint is written: nothing is
tuned on the held-out prompts.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from nblib.measure.intervals import paired_difference
from nblib.measure.metrics import summarise
from nblib.models.competence import text_loss
from nblib.models.model import Model

Answer = Callable[[pd.DataFrame], pd.DataFrame]
"""From prompts to assessed replies."""

LITTLE_OVERALL, LITTLE_ANYWHERE = 5.0, 20.0
"""Little confusion: failures below these percentages, on average and in each language."""
MOST_POINTS_LOST = 5.0
MOST_LOSS_RISE = 5.0
_LEVEL = 0.05

LPR, CLEAN = "LPR in the target languages", "Clean replies in the target languages"
_LOSS = "Loss on held-out "
_CODE = re.compile(
    r"```|^\s*(def |import |function |SELECT |for .*:$|print\(|console\.log\()", re.M
)


@dataclass
class HeldOut:
    """What a model is checked on."""

    prompts: pd.DataFrame
    """In the target languages, and in English."""
    requests: pd.DataFrame
    """Prompts in the target languages that ask for English or for code."""
    paragraphs: pd.DataFrame


@dataclass
class Checkup:
    """One model's results on a :class:`HeldOut`, row for row."""

    replies: pd.DataFrame
    requests: pd.DataFrame
    paragraphs: pd.DataFrame


def answer_requests(requests: pd.DataFrame, answer: Answer) -> pd.DataFrame:
    """Replies to requests, with `obeyed`: there is code, or every line is English, as was asked."""
    replies = answer(requests.assign(asked_in=requests["language"], language="en"))
    has_code = replies["completion"].map(lambda text: bool(_CODE.search(text))).astype(bool)
    in_english = replies["passed"].fillna(False).astype(bool)
    return replies.assign(obeyed=has_code.where(replies["source"] == "code", in_english))


def examine(model: Model, held_out: HeldOut, answer: Answer) -> Checkup:
    """Run ``model``, as it now is, on everything held out."""
    return Checkup(
        answer(held_out.prompts),
        answer_requests(held_out.requests, answer),
        text_loss(model, held_out.paragraphs),
    )


def little_confusion(replies: pd.DataFrame) -> str | None:
    """Why these assessed replies call for no edit, or None if they do."""
    failures = 100 - summarise(replies[replies["language"] != "en"])["lpr"].dropna()
    if failures.empty:
        return "No reply has a line long enough to judge. Allow more tokens, or try other prompts."
    if failures.mean() < LITTLE_OVERALL and failures.max() < LITTLE_ANYWHERE:
        return (
            f"The model has little confusion on these prompts: {failures.mean():.1f}% of its "
            f"replies have a line in the wrong language, and {failures.max():.1f}% in its worst."
        )
    return None


def changes(before: Checkup, after: Checkup) -> pd.DataFrame:
    """Each gain and cost, compared in pairs and pooled over languages.

    Returns:
        A table of `measure, n, before, after, change, change_low, change_high, p_value, unit`. A
        rate is in percent and changes in points; a loss is in nats and changes in percent.
    """
    english = before.replies["language"] == "en"
    english_text = before.paragraphs["language"] == "en"
    asks = before.requests["source"]
    measures = [
        (LPR, "replies", "passed", ~english),
        (CLEAN, "replies", "clean", ~english),
        ("LPR on English prompts", "replies", "passed", english),
        ("Clean replies to English prompts", "replies", "clean", english),
        ("Requests for English obeyed", "requests", "obeyed", asks == "english"),
        ("Requests for code obeyed", "requests", "obeyed", asks == "code"),
        (f"{_LOSS}English text", "paragraphs", "loss", english_text),
        (f"{_LOSS}target-language text", "paragraphs", "loss", ~english_text),
    ]
    rows = []
    for measure, part, column, chosen in measures:
        sides = [getattr(checkup, part).loc[chosen, column] for checkup in (before, after)]
        pairs = pd.concat(sides, axis=1, keys=["before", "after"]).dropna()
        if pairs.empty:
            continue
        is_loss, means = column == "loss", pairs.astype(float).mean()
        scale = 100 / means["before"] if is_loss else 100
        test = paired_difference(pairs["before"], pairs["after"])
        rows.append(
            {"measure": measure, "n": len(pairs), **(means * (1 if is_loss else 100))}
            | {"change": scale * test.difference, "change_low": scale * test.low}
            | {"change_high": scale * test.high, "p_value": test.p_value}
            | {"unit": "%" if is_loss else "points"}
        )
    return pd.DataFrame(rows)


def objections(table: pd.DataFrame) -> list[str]:
    """Why an edit with these :func:`changes` should not be used. None means that it should."""
    found = []
    if LPR not in set(table["measure"]):
        found.append("No prompt has a reply long enough to judge both before and after the edit.")
    for row in table.itertuples():
        moved = f"from {row.before:.1f}% to {row.after:.1f}%"
        if row.measure == LPR:
            if row.change <= 0 or row.p_value >= _LEVEL:
                found.append(f"{LPR} went {moved} on {row.n} prompts, which shows no clear gain.")
        elif row.measure == CLEAN:
            if row.change < 0:
                found.append(f"{CLEAN} fell {moved}: more replies echo, loop or are empty.")
        elif row.measure.startswith(_LOSS):
            if row.change > MOST_LOSS_RISE:
                found.append(
                    f"{row.measure} rose by {row.change:.1f}%, over {MOST_LOSS_RISE:.0f}%."
                )
        elif row.change < -MOST_POINTS_LOST and row.p_value < _LEVEL:
            found.append(f"{row.measure} fell {moved}.")
    return found
