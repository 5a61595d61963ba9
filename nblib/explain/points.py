"""Confusion points: the first token of a reply's first stretch in an unintended language."""

from collections.abc import Sequence

import pandas as pd

from nblib.explain.tokens import TARGET, token_languages
from nblib.measure.detect import Detector
from nblib.measure.spans import confused_spans
from nblib.models.generation import continue_sequences, with_replies
from nblib.models.likelihood import next_tokens
from nblib.models.model import Model

_REPLY_COLUMNS = ["id", "task", "source", "language", "split", "prompt"]


def token_at(model: Model, ids: Sequence[int], character: int) -> int:
    """The index of the token in which a character of the decoded text starts.

    A token may end inside a character, so this is the longest prefix of tokens that decodes to
    whole characters and does not reach past ``character``.
    """
    before = model.decode(ids)[:character]
    return max(n for n in range(len(ids)) if before.startswith(model.decode(ids[:n])))


def locate_points(
    model: Model, replies: pd.DataFrame, detector: Detector | None = None
) -> pd.DataFrame:
    """Where each reply's language was settled.

    That is the confusion point of a confused reply, and the first target-language token of a
    correct one. A reply with neither, such as an empty one, is left out.

    Args:
        model: The model that wrote the replies.
        replies: From `generate`, with a `language` column.
        detector: Finds the stretches in another language.

    Returns:
        The replies with `group` (`confused` or `correct`), `point` (an index into
        `completion_ids`), `token_id` (the token there), `prefix_ids` (all that precedes it, prompt
        included) and `switched_to` (the unintended language).
    """
    found = []
    for position, reply in enumerate(replies.itertuples()):
        ids = list(reply.completion_ids)
        if spans := confused_spans(reply.completion, reply.language, reply.prompt, detector):
            group, point, other = (
                "confused",
                token_at(model, ids, spans[0].start),
                spans[0].language,
            )
        elif TARGET in (kinds := token_languages(model, ids, reply.language)):
            group, point, other = "correct", kinds.index(TARGET), None
        else:
            continue
        found.append((position, group, point, ids[point], [*reply.prompt_ids, *ids[:point]], other))
    columns = ["position", "group", "point", "token_id", "prefix_ids", "switched_to"]
    points = pd.DataFrame(found, columns=columns).astype({"position": int, "point": int})
    kept = replies.iloc[points.pop("position")]
    return kept.assign(**points.set_axis(kept.index))


def counterpart_choices(counterpart: Model, points: pd.DataFrame) -> list[int]:
    """The token that the counterpart would write at each point, after the same prefix."""
    return next_tokens(counterpart, list(points["prefix_ids"]), k=1)["token_id"].tolist()


def second_choices(model: Model, points: pd.DataFrame) -> list[int]:
    """At each point, the model's likeliest token other than the one that it wrote."""
    top = next_tokens(model, list(points["prefix_ids"]), k=2)["token_id"].to_numpy().reshape(-1, 2)
    pairs = zip(top.tolist(), points["token_id"], strict=True)
    return [first if first != written else second for (first, second), written in pairs]


def replace_and_continue(
    model: Model,
    points: pd.DataFrame,
    tokens: Sequence[int],
    max_new_tokens: int,
    *,
    temperature: float = 0.0,
    top_p: float = 1.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Put ``tokens`` at the points and let ``model`` go on, to the same length as any reply."""
    openings, sequences, limits = [], [], []
    for reply, token in zip(points.itertuples(), tokens, strict=True):
        ends = token in model.stop_ids
        openings.append([*reply.completion_ids[: reply.point], *([] if ends else [token])])
        sequences.append([*reply.prefix_ids, token])
        limits.append(0 if ends else max_new_tokens - len(openings[-1]))
    rests = continue_sequences(
        model, sequences, limits, temperature=temperature, top_p=top_p, seed=seed
    )
    replies = [opening + rest for opening, rest in zip(openings, rests, strict=True)]
    prompts = points[[column for column in _REPLY_COLUMNS if column in points]]
    return with_replies(model, prompts, list(points["prompt_ids"]), replies, max_new_tokens)
