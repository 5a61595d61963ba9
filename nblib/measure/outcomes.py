"""What became of assessed replies, and how that differs between two ways of answering."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nblib.errors import NblibError
from nblib.measure.intervals import paired_difference
from nblib.measure.verdicts import gain

if TYPE_CHECKING:
    import pandas as pd

OUTCOMES = ("clean", "echo", "loop or empty", "confused")
POOLED = "all"


def outcomes(assessed: "pd.DataFrame") -> "pd.Series":
    """One of `OUTCOMES` for each reply. Of several faults, confusion counts first, then echo."""
    import pandas as pd

    return (
        pd.Series("loop or empty", index=assessed.index, name="outcome")
        .mask(assessed["echo"], "echo")
        .mask(assessed["confused"], "confused")
        .mask(assessed["clean"], "clean")
    )


def outcome_shares(assessed: "pd.DataFrame", by: Sequence[str] = ("language",)) -> "pd.DataFrame":
    """The number of `replies` with each `outcome`, and their `share` of the group in percent."""
    import pandas as pd

    rows = []
    for key, group in assessed.groupby(list(by), sort=False):
        counts = outcomes(group).value_counts().reindex(OUTCOMES, fill_value=0)
        rows += [(*key, outcome, n, 100 * n / len(group)) for outcome, n in counts.items()]
    return pd.DataFrame(rows, columns=[*by, "outcome", "replies", "share"])


def paired_gains(before: "pd.DataFrame", after: "pd.DataFrame", column: str) -> "pd.DataFrame":
    """How much more often ``column`` is true in ``after``, on the same prompts in the same order.

    Returns:
        A row for each `language`, and a last for `all` prompts pooled: `n` pairs, the `difference`
        in percentage points with its interval, `p_value`, and the `verdict` on there being a gain.
    """
    import pandas as pd

    if list(before["prompt"]) != list(after["prompt"]):
        raise NblibError("A paired comparison needs replies to the same prompts, in one order.")
    languages = before["language"].to_numpy()
    rows = []
    for language in [*dict.fromkeys(languages), POOLED]:
        chosen = (languages == language) | (language == POOLED)
        found = paired_difference(before[column][chosen], after[column][chosen])
        points = [100 * share for share in (found.difference, found.low, found.high)]
        rows.append((language, found.n, *points, found.p_value, gain(found)))
    interval = ["difference", "difference_low", "difference_high"]
    return pd.DataFrame(rows, columns=["language", "n", *interval, "p_value", "verdict"])
