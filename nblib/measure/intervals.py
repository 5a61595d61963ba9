"""95% intervals and tests, in the units of the input (a share is between 0 and 1).

Missing values are left out. With too little data a bound is NaN and a p-value is 1, so that a check
such as ``low > 0`` is false.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

_Z = 1.959963984540054
_NAN = math.nan


class Comparison(NamedTuple):
    """The second sample's mean minus the first's, with its interval and two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float
    n: int


class Tally(NamedTuple):
    """Enough about some values between 0 and 1 to give their mean an interval."""

    n: int
    total: float
    squares: float


def wilson(successes: float, n: float) -> tuple[float, float]:
    """Wilson's score interval for a share, which keeps a width at 0 and at 1."""
    if n <= 0:
        return _NAN, _NAN
    centre = (successes + _Z**2 / 2) / (n + _Z**2)
    half = _Z * math.sqrt(max(0, successes * (n - successes)) / n + _Z**2 / 4) / (n + _Z**2)
    return (0.0 if successes <= 0 else centre - half), (1.0 if successes >= n else centre + half)


def weighted_share(groups: Sequence[tuple[float, Tally]]) -> tuple[float, float, float]:
    """A weighted average of independent groups' means, with its interval.

    This is the score interval, which for one group of booleans is Wilson's. Each end is where the
    likeliest group shares with that average stop fitting the data, so a small or perfect group
    never claims certainty.

    Args:
        groups: Weights that sum to 1, each with its group's tally.
    """
    samples = [(weight, tally.total / tally.n, _boolean_size(tally)) for weight, tally in groups]
    if len(samples) == 1:
        _, share, size = samples[0]
        return share, *wilson(share * size, size)
    mean = sum(w * share for w, share, _ in samples) / sum(w for w, _, _ in samples)
    mirrored = [(weight, 1 - share, size) for weight, share, size in samples]
    return mean, _lower_end(samples), 1 - _lower_end(mirrored)


def _boolean_size(tally: Tally) -> float:
    """How many booleans would be as precise as these values, with a 0 and a 1 added for caution."""
    share, squares = (tally.total + 1) / (tally.n + 2), (tally.squares + 1) / (tally.n + 2)
    return tally.n * (share - share**2) / (squares - share**2)


def _lower_end(samples: list[tuple[float, float, float]]) -> float:
    """Pull the groups' shares down, by a Lagrange multiplier, until the score statistic is z²."""
    mean = sum(weight * share for weight, share, _ in samples)
    too_weak, too_strong = 1e-3, 1e15
    for _ in range(32):
        pull, end = math.sqrt(too_weak * too_strong), 0.0
        for weight, share, size in samples:
            c = pull * weight / size
            # The root of share - p = c p (1 - p) that lies between 0 and the share.
            end += weight * 2 * share / (1 + c + math.sqrt((1 - c) ** 2 + 4 * c * (1 - share)))
        if pull * (mean - end) < _Z**2:
            too_weak = pull
        else:
            too_strong = pull
    return end


def mean_interval(values: Iterable[Any]) -> tuple[float, float, float]:
    """The mean and its interval: Wilson's for booleans, Student's for numbers."""
    sample = _present(values)
    if not sample:
        return _NAN, _NAN, _NAN
    if _are_booleans(sample):
        return sum(sample) / len(sample), *wilson(sum(sample), len(sample))
    mean, variance = _mean_and_its_variance(sample)
    return _student(mean, variance, len(sample) - 1, len(sample))[:3]


def paired_difference(before: Iterable[Any], after: Iterable[Any]) -> Comparison:
    """``after`` minus ``before``, measured on the same items in the same order.

    Booleans get McNemar's exact test and Bonett and Price's interval; numbers get the paired
    t-test. A pair with a missing side is left out.
    """
    pairs = [pair for pair in map(_present, zip(before, after, strict=True)) if len(pair) == 2]
    if not (n := len(pairs)):
        return Comparison(_NAN, _NAN, _NAN, 1.0, 0)
    changes = [second - first for first, second in pairs]
    if not all(map(_are_booleans, pairs)):
        return _student(*_mean_and_its_variance(changes), n - 1, n)
    from scipy.stats import binomtest

    gains, losses = changes.count(1), changes.count(-1)
    centre = (gains - losses) / (n + 2)
    half = _Z * math.sqrt(((gains + losses + 2) / (n + 2) - centre**2) / (n + 2))
    p_value = float(binomtest(gains, gains + losses).pvalue) if gains + losses else 1.0
    low, high = max(-1.0, centre - half), min(1.0, centre + half)
    return Comparison((gains - losses) / n, low, high, p_value, n)


def unpaired_difference(a: Iterable[Any], b: Iterable[Any]) -> Comparison:
    """``b`` minus ``a``, for independent samples; ``n`` counts both.

    Booleans get Fisher's exact test and Newcombe's interval; numbers get Welch's t-test.
    """
    first, second = _present(a), _present(b)
    n = len(first) + len(second)
    if not first or not second:
        return Comparison(_NAN, _NAN, _NAN, 1.0, n)
    if _are_booleans(first + second):
        from scipy.stats import fisher_exact

        (p, p_low, p_high), (q, q_low, q_high) = mean_interval(first), mean_interval(second)
        low = q - p - math.hypot(q - q_low, p_high - p)
        high = q - p + math.hypot(q_high - q, p - p_low)
        table = [[sum(sample), len(sample) - sum(sample)] for sample in (first, second)]
        return Comparison(q - p, low, high, float(fisher_exact(table).pvalue), n)
    (mean_a, var_a), (mean_b, var_b) = map(_mean_and_its_variance, (first, second))
    degrees = n - 2.0
    if var_a + var_b > 0:
        degrees = (var_a + var_b) ** 2 / (
            var_a**2 / (len(first) - 1) + var_b**2 / (len(second) - 1)
        )
    return _student(mean_b - mean_a, var_a + var_b, degrees, n)


def _present(values: Iterable[Any]) -> list[Any]:
    """Plain Python booleans and numbers, without None, NaN and pandas' NA."""
    import pandas as pd

    return [v.item() if hasattr(v, "item") else v for v in values if not pd.isna(v)]


def _are_booleans(sample: list[Any]) -> bool:
    return all(isinstance(value, bool) for value in sample)


def _mean_and_its_variance(sample: list[Any]) -> tuple[float, float]:
    n, mean = len(sample), sum(sample) / len(sample)
    return mean, sum((value - mean) ** 2 for value in sample) / (n * (n - 1)) if n > 1 else _NAN


def _student(mean: float, variance: float, degrees: float, n: int) -> Comparison:
    if math.isnan(variance):
        return Comparison(mean, _NAN, _NAN, 1.0, n)
    if variance == 0:  # no spread to scale by, so only the signs can speak
        return Comparison(mean, mean, mean, min(1.0, 0.5**degrees) if mean else 1.0, n)
    from scipy.stats import t

    error = math.sqrt(variance)
    half = float(t.ppf(0.975, degrees)) * error
    return Comparison(
        mean, mean - half, mean + half, float(2 * t.sf(abs(mean) / error, degrees)), n
    )
