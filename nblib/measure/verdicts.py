"""One rule, fixed before any run, that turns a comparison into a verdict.

A claim *holds* when the 95% interval supports it, and *does not hold* when the interval rules it
out. An interval that allows both gives *too few samples*, which is no evidence either way.
"""

from typing import Literal

from nblib.measure.intervals import Comparison

Verdict = Literal["holds", "does not hold", "too few samples"]
HOLDS: Verdict = "holds"
DOES_NOT_HOLD: Verdict = "does not hold"
TOO_FEW: Verdict = "too few samples"

MIN_SAMPLES = 10
"""Below this there is no verdict: a handful of values can agree by luck, and look certain."""
SHARE_MARGIN = 0.05
"""The smallest change that matters in a share or a probability: five points."""
LOSS_MARGIN = 0.05
"""The smallest change that matters in a loss, in nats a token: about 5% of perplexity."""
_LEVEL = 0.05


def gain(
    comparison: Comparison, margin: float = SHARE_MARGIN, *, lower_is_better: bool = False
) -> Verdict:
    """The verdict on "the second sample is better than the first".

    It holds if the interval lies wholly on the better side of zero and the test agrees. Otherwise
    it does not hold if the interval rules out a gain as large as ``margin``.

    Args:
        comparison: The second sample minus the first.
        margin: The smallest gain that matters, in the comparison's units.
        lower_is_better: True for a loss, or for the rate of a fault.
    """
    worst, best = _bounds(comparison, lower_is_better)
    if worst > 0 and comparison.p_value < _LEVEL:
        return HOLDS
    return DOES_NOT_HOLD if worst <= 0 and best < margin else TOO_FEW


def no_harm(
    comparison: Comparison, margin: float = SHARE_MARGIN, *, lower_is_better: bool = False
) -> Verdict:
    """The verdict on "the second sample is at most ``margin`` worse than the first".

    Failing to find harm is not enough: the interval must rule out a harm as large as ``margin``.
    The claim does not hold if the whole interval shows a larger one. Arguments are as for `gain`.
    """
    worst, best = _bounds(comparison, lower_is_better)
    if worst > -margin:
        return HOLDS
    return DOES_NOT_HOLD if best < -margin else TOO_FEW


def _bounds(comparison: Comparison, lower_is_better: bool) -> tuple[float, float]:
    """The least and the greatest improvement that the data allow; NaN fails every check."""
    if comparison.n < MIN_SAMPLES:
        return float("nan"), float("nan")
    low, high = comparison.low, comparison.high
    return (-high, -low) if lower_is_better else (low, high)
