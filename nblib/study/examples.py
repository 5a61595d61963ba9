"""Example replies, chosen by a fixed rule and never by how well they come out."""

from collections.abc import Sequence

import pandas as pd

from nblib.measure.languages import language_name
from nblib.measure.outcomes import outcomes
from nblib.measure.spans import confused_spans
from nblib.show.text import Html, Reply, exchange
from nblib.study.setup import Setup


def example_card(study: Setup, reply: pd.Series, what: str = "") -> Html:
    """One of the model's replies under its prompt, with any confused stretches marked.

    Args:
        study: Its detector marks the stretches.
        reply: Has `prompt`, `completion` and `language`.
        what: The start of a caption, for a reply that was chosen as a confused one. If it is not
            confused, the caption says that it only stands in.
    """
    prompt, text, language = reply[["prompt", "completion", "language"]]
    spans, name = confused_spans(text, language, prompt, study.detector), study.model.public_name
    caption = (
        f"{what} of {name}, with the confused stretch marked."
        if spans
        else f"None of these replies of {name} is confused in this run, so the first stands in."
    )
    return exchange(prompt, Reply(text, spans), language=language, caption=what and caption)


def reply_card(study: Setup, replies: pd.DataFrame, label: str) -> Reply:
    """The first of these assessed replies, with its outcome and any confused stretches."""
    prompt, text, language = replies.iloc[0][["prompt", "completion", "language"]]
    spans = confused_spans(text, language, prompt, study.detector)
    return Reply(text, spans, label, outcomes(replies).iloc[0])


def side_by_side(
    study: Setup, replies: pd.DataFrame, methods: Sequence[str], each: int = 1, limit: int = 4
) -> list[Html]:
    """The methods' replies to each language's first prompts that confused the first method.

    A language with too few of those makes up the number with its first other prompts.

    Args:
        study: Its detector marks the confused stretches.
        replies: The assessed replies of all ``methods``.
        methods: Whose replies to show, from left to right.
        each: Prompts a language.
        limit: Prompts in all. The first languages get them.
    """
    first = replies[replies["method"] == methods[0]]
    chosen = [
        row
        for _, rows in first.groupby("language", sort=False)
        for row in rows.sort_values("confused", ascending=False, kind="stable")
        .head(each)
        .to_dict("records")
    ]
    views = []
    for row in chosen[:limit]:
        prompt, language = row["prompt"], row["language"]
        same = replies[(replies["prompt"] == prompt) & (replies["language"] == language)]
        cards = [reply_card(study, same[same["method"] == m], m.capitalize()) for m in methods]
        caption = f"A test prompt in {language_name(language)}. Confused stretches are marked"
        if not row["confused"]:
            caption = f"A test prompt in {language_name(language)}, for want of a confused one"
        limit_note = f"; replies stop at {study.params.max_new_tokens} tokens."
        views.append(exchange(prompt, *cards, language=language, caption=caption + limit_note))
    return views
