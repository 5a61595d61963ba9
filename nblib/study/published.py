"""Our scores for the replies of large models that LCB publishes."""

import pandas as pd

from nblib.data.lcb import PUBLISHED_MODELS, published_replies
from nblib.measure.metrics import summarise
from nblib.progress import track
from nblib.study.setup import Setup


def published_scores(study: Setup) -> pd.DataFrame:
    """Each published `model`'s scores on all of LCB, by `task` and `language`.

    The language `average` is the mean of the study's targets.
    """
    tables = []
    for model in track(PUBLISHED_MODELS, "Scoring models"):
        replies = published_replies(model)
        replies = study.assess(replies[replies["language"].isin(study.languages)])
        targets = replies[replies["language"] != "en"]
        tables += [
            summarise(replies, ["model", "task", "language"]),
            summarise(targets, ["model", "task"]).assign(language="average"),
        ]
    return pd.concat(tables, ignore_index=True)
