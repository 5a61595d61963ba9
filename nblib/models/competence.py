"""What a model can still do: classify, and predict plain text."""

import numpy as np
import pandas as pd

from nblib.models.likelihood import sequence_losses
from nblib.models.model import Model
from nblib.models.packing import common_prefix

# The frame is English in every language, so that only the understanding of the text differs.
NLI_FRAME = "{premise}\nQuestion: {hypothesis} True, False or Neither?\nAnswer:"
NLI_WORDS = {"entailment": " True", "contradiction": " False", "neutral": " Neither"}
SENTIMENT_FRAME = "Review: {text}\nThe sentiment of this review is"
SENTIMENT_WORDS = {"positive": " positive", "negative": " negative"}
TASKS = {"nli": (NLI_FRAME, NLI_WORDS), "sentiment": (SENTIMENT_FRAME, SENTIMENT_WORDS)}


def classify(model: Model, rows: pd.DataFrame, frame: str, words: dict[str, str]) -> pd.DataFrame:
    """Pick for each row the label whose word the model finds likeliest after the frame.

    Args:
        model: The model, with any edit in force.
        rows: A table with `label` and the columns that ``frame`` names.
        frame: A format string for the text that precedes the label word.
        words: Each label's word.

    Returns:
        ``rows`` with `predicted`, `correct` and `chance`.
    """
    sequences, starts = [], []
    for row in rows.to_dict("records"):
        options = [model.tokenizer.encode(frame.format(**row) + word) for word in words.values()]
        sequences += options
        starts += [min(common_prefix(options[0], other) for other in options[1:])] * len(options)
    losses = sequence_losses(model, sequences, starts)["loss"].to_numpy().reshape(-1, len(words))
    predicted = np.array(list(words))[losses.argmin(axis=1)]
    correct = predicted == rows["label"].to_numpy()
    return rows.assign(predicted=predicted, correct=correct, chance=1 / len(words))


def text_loss(model: Model, texts: pd.DataFrame, column: str = "text") -> pd.DataFrame:
    """``texts`` with the mean `loss` a token, in nats, and the number of `tokens` that it is over.

    The first token has no context and is left out, so a text of one token has no loss.
    """
    sequences = [model.tokenizer.encode(text) or [0] for text in texts[column]]
    losses = sequence_losses(model, sequences, [1] * len(sequences)).set_axis(texts.index)
    tokens = losses["tokens"]
    return texts.assign(loss=losses["loss"] / tokens.where(tokens > 0), tokens=tokens)


def perplexity(judge: Model, replies: pd.DataFrame) -> pd.DataFrame:
    """``replies`` with each `completion`'s `perplexity` under ``judge``, and its log, `loss`."""
    scored = text_loss(judge, replies, "completion")
    return scored.assign(perplexity=np.exp(scored["loss"].astype(float)))
