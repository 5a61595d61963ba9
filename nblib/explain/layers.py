"""What the lens's readings add up to: where correct and confused replies part, and the verdicts.

Every function takes a table of `language, group, sample, layer, kind, probability`, with a row for
English and a row for the target language at each layer of each reply.
"""

import pandas as pd

from nblib.explain.tokens import ENGLISH, TARGET
from nblib.measure.intervals import Comparison, paired_difference, unpaired_difference
from nblib.measure.verdicts import gain

_BOUNDED = ["difference", "difference_low", "difference_high"]


def first_late_layer(n_layers: int) -> int:
    """Where the last quarter of the blocks begins, which is what we mean by late."""
    return 3 * n_layers // 4


def leans(shares: pd.DataFrame, group: str) -> pd.DataFrame:
    """P(target) − P(English), with a row for each reply in ``group`` and a column a layer."""
    signs = shares["kind"].map({TARGET: 1, ENGLISH: -1})
    signed = shares.assign(lean=shares["probability"] * signs)[shares["group"] == group]
    table = signed.groupby(["language", "sample", "layer"])["lean"].sum().unstack("layer")
    return table.reindex(columns=sorted(shares["layer"].unique()))


def group_gaps(shares: pd.DataFrame) -> pd.DataFrame:
    """The correct replies' lean minus the confused ones', in each language that has both.

    Returns:
        A table of `language, layer`, and `difference` with its interval.
    """
    rows = []
    for language, part in shares.groupby("language", sort=False):
        confused, correct = leans(part, "confused"), leans(part, "correct")
        if len(confused) and len(correct):
            for layer in correct:
                gap = unpaired_difference(confused[layer], correct[layer])
                rows.append((language, layer, *gap[:3]))
    return pd.DataFrame(rows, columns=["language", "layer", *_BOUNDED])


def parting_layers(gaps: pd.DataFrame) -> pd.DataFrame:
    """Two landmarks of each language's gap, both missing unless the last layer shows a gap.

    Returns:
        A table of `language`; `clear_from`, the layer from which the interval stays above zero;
        and `half_from`, the layer from which the gap stays above half of its final size.
    """
    rows = []
    for language, part in gaps.groupby("language", sort=False):
        down = part.sort_values("layer", ascending=False)
        clear = down["difference_low"] > 0
        half = (down["difference"] >= down["difference"].iloc[0] / 2) & clear.iloc[0]
        rows.append((language, *(down["layer"][test.cummin()].min() for test in (clear, half))))
    table = pd.DataFrame(rows, columns=["language", "clear_from", "half_from"])
    return table.astype({"clear_from": "Int64", "half_from": "Int64"})


def layer_claims(shares: pd.DataFrame, n_layers: int) -> pd.DataFrame:
    """The paper's three claims about layers, tested in each language.

    - `English first`: in correct replies, English leads over the middle third of the layers.
    - `late turn`: in correct replies, the lean rises more in the last quarter than from the middle
      third up to there.
    - `late parting`: the gap between the groups grows more in the last quarter than before it.

    Returns:
        A table of `claim, language, n`, a `difference` in probability that is positive if the
        claim is right, its interval, and the `verdict`.
    """
    late = first_late_layer(n_layers)
    middle = list(range(n_layers // 3, 2 * n_layers // 3 + 1))
    rows = []
    for language, part in shares.groupby("language", sort=False):
        confused, correct = leans(part, "confused"), leans(part, "correct")
        midway = correct[middle].mean(axis="columns")
        tests: dict[str, Comparison] = {
            "English first": paired_difference(midway, 0 * midway),
            "late turn": paired_difference(
                correct[late] - midway, correct[n_layers] - correct[late]
            ),
            "late parting": unpaired_difference(
                *(lean[n_layers] - 2 * lean[late] for lean in (confused, correct))
            ),
        }
        rows += [(claim, language, test.n, *test[:3], gain(test)) for claim, test in tests.items()]
    return pd.DataFrame(rows, columns=["claim", "language", "n", *_BOUNDED, "verdict"])
