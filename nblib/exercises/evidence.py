"""Exercises on weighing evidence: a paired test, a margin of harm, a verdict and a sample size."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from scipy import stats

from nblib.exercises.answers import as_int, as_text, is_missing
from nblib.exercises.exercise import Case, Exercise
from nblib.measure.intervals import Comparison, paired_difference, unpaired_difference
from nblib.measure.verdicts import DOES_NOT_HOLD, HOLDS, TOO_FEW, gain

Results = list[bool]


def _pairs(gained: int, lost: int, both: int, neither: int) -> dict[str, Results]:
    before = [False] * gained + [True] * (lost + both) + [False] * neither
    after = [True] * gained + [False] * lost + [True] * both + [False] * neither
    return {"before": before, "after": after}


def _coin(
    before: Results, after: Results, *, every: bool = False, side: str = "two-sided"
) -> float:
    changes = [second - first for first, second in zip(before, after, strict=True)]
    tosses = len(changes) if every else len(changes) - changes.count(0)
    return stats.binomtest(changes.count(1), tosses, alternative=side).pvalue if tosses else 1


PAIRED_P_VALUE = Exercise(
    "paired_p_value",
    lambda: [
        Case("seven gains and one loss", **_pairs(7, 1, 8, 4)),
        Case("one gain and four losses", **_pairs(1, 4, 5, 2)),
        Case("two models that always agree", **_pairs(0, 0, 4, 2)),
    ],
    lambda before, after: paired_difference(before, after).p_value,
    float,
    {
        "prompts on which the models agree count as tosses. They say nothing about which is "
        "better, so leave them out.": lambda *pairs: _coin(*pairs, every=True),
        "your test is one-sided. A split as uneven in the other direction counts too.": (
            lambda *pairs: _coin(*pairs, side="greater")
        ),
        "the models never disagree in this case, which leaves no toss to test. That is no evidence "
        "of a difference: return 1.": (
            lambda *pairs: _coin(*pairs) if pairs[0] != pairs[1] else stats.binomtest(0, 0).pvalue
        ),
    },
)


def _losses(about: str, before: list[float], harm: list[float]) -> Case:
    return Case(about, before=np.array(before), after=np.add(before, harm))


def _top(harm: np.ndarray, multiple: float, ddof: int = 1) -> float:
    return harm.mean() + multiple * harm.std(ddof=ddof) / math.sqrt(len(harm))


def _t(level: float, harm: np.ndarray) -> float:
    return stats.t.ppf(level, len(harm) - 1)


WORST_HARM = Exercise(
    "worst_harm",
    lambda: [
        _losses("four paragraphs", [2.1, 3.4, 2.8, 4.0], [0.3, -0.1, 0.5, 0.1]),
        _losses("an edit that helps", [3.0, 2.2, 4.1, 2.7, 3.3], [-0.4, -0.2, 0.1, -0.6, -0.3]),
    ],
    lambda before, after: paired_difference(before, after).high,
    float,
    {
        "1.96 is right for large samples only. With a few paragraphs it makes the interval too "
        "narrow, and the claim too easy. Use Student's t.": (
            lambda before, after: _top(after - before, NormalDist().inv_cdf(0.975))
        ),
        "your standard deviation divides by n, as NumPy's does by default. Pass `ddof=1`.": (
            lambda before, after: _top(after - before, _t(0.975, before), ddof=0)
        ),
        "a 95% interval leaves 2.5% above it, so the quantile is 0.975, not 0.95.": (
            lambda before, after: _top(after - before, _t(0.95, before))
        ),
        "the sign is reversed. A loss is worse when it is higher, so the harm is after minus "
        "before.": lambda before, after: paired_difference(after, before).high,
        "you treat the two sets as independent. Paragraphs differ far more than the edit changes "
        "them, so subtract within each pair first.": (
            lambda before, after: unpaired_difference(before, after).high
        ),
    },
)


def _found(about: str, low: float, high: float, p_value: float, n: int = 100) -> Case:
    return Case(about, low=low, high=high, p_value=p_value, n=n)


def _verdict(low: float, high: float, p_value: float, n: int) -> str:
    return gain(Comparison((low + high) / 2, low, high, p_value, n))


GAIN_VERDICT = Exercise(
    "gain_verdict",
    lambda: [
        _found("a clear gain", 0.10, 0.30, 0.001),
        _found("a wide interval around zero", -0.10, 0.25, 0.4),
        _found("a narrow interval around zero", -0.02, 0.03, 0.7),
        _found("a clear loss", -0.30, -0.10, 0.001),
        _found("a small but certain gain", 0.01, 0.04, 0.002, n=5000),
        _found("an interval that the test disagrees with", 0.005, 0.20, 0.07),
        _found("a gain on six items", 0.20, 0.90, 0.03, n=6),
    ],
    _verdict,
    as_text,
    {
        "whatever is not significant comes out as “does not hold”. An interval that still allows "
        "a real gain is no evidence against one.": (
            lambda low, high, p, n: (
                _verdict(low, high, p, n) if n < 10 or low > 0 and p < 0.05 else DOES_NOT_HOLD
            )
        ),
        "you trust the interval alone. The test must agree with it.": (
            lambda low, high, _, n: _verdict(low, high, 0, n)
        ),
        "you give a verdict on fewer than ten items, which can agree by luck.": (
            lambda low, high, p, _: _verdict(low, high, p, 100)
        ),
        "a small p-value is enough for you, but a clear loss has one too.": (
            lambda low, high, p, n: HOLDS if n >= 10 and p < 0.05 else _verdict(low, high, p, n)
        ),
    },
)


def _holds(comparison: Comparison) -> bool:
    return gain(comparison) == HOLDS


def _needed(
    before: Results, after: Results, most: int, *, is_enough: Callable[[Comparison], bool] = _holds
) -> int | None:
    for copies in range(1, most // len(before) + 1):
        if is_enough(paired_difference(before * copies, after * copies)):
            return copies * len(before)
    return None


PROMPTS_NEEDED = Exercise(
    "prompts_needed",
    lambda: [
        Case("an edit that repairs four in ten and breaks one", **_pairs(4, 1, 3, 2), most=100),
        Case("a pilot that is enough by itself", **_pairs(8, 0, 1, 1), most=100),
        Case("an edit that repairs one in ten", **_pairs(1, 0, 6, 3), most=60),
        Case("an edit that does harm", **_pairs(0, 4, 4, 2), most=40),
    ],
    _needed,
    lambda n: None if is_missing(n) else as_int(n),
    {
        "you return the number of copies. Return the number of prompts.": (
            lambda before, *rest: (n := _needed(before, *rest)) and n // len(before)
        ),
        "you stop at any verdict, and “does not hold” is one. Wait for “holds”.": (
            lambda *case: _needed(*case, is_enough=lambda found: gain(found) != TOO_FEW)
        ),
        "you never try `most` prompts themselves.": (
            lambda before, after, most: _needed(before, after, most - 1)
        ),
    },
)

EXERCISES = (PAIRED_P_VALUE, WORST_HARM, GAIN_VERDICT, PROMPTS_NEEDED)
