"""Exercises on the learned edit: its teacher, its budget, and whether a model needs one."""

from statistics import mean

import torch
from torch import Tensor

from nblib.exercises.answers import as_tensor
from nblib.exercises.exercise import Case, Exercise
from nblib.explain.tokens import FLOOR
from nblib.fix.checkup import LITTLE_ANYWHERE, LITTLE_OVERALL


def _tokens(about: str, p_target: list[float], p_english: list[float]) -> Case:
    return Case(
        about, p_target=torch.tensor(p_target), p_english=torch.tensor(p_english), eps=FLOOR
    )


def _log_share(p_target: Tensor, p_english: Tensor, eps: float) -> Tensor:
    return -torch.log1p(p_english / (p_target + eps))


TEACHER_BIAS = Exercise(
    "teacher_bias",
    lambda: [
        _tokens("tokens that both languages use", [0.02, 0.01, 0.001], [0.001, 0.01, 0.1]),
        _tokens("tokens that one language lacks", [0.02, 0.0], [0.0, 0.05]),
        _tokens("a token that neither language has", [0.0], [0.0]),
    ],
    lambda *case: 2 * _log_share(*case).clamp(min=-8),
    as_tensor,
    {
        "there is no floor at −8. Without it, no prompt could ever bring out an English word, not "
        "even a name.": lambda *case: 2 * _log_share(*case),
        "you double before you clamp. The floor is on the logarithm, so the lowest bias is −16.": (
            lambda *case: (2 * _log_share(*case)).clamp(min=-8)
        ),
        "`eps` is missing, so punctuation and the end token get 0/0. With it above and below the "
        "line, their bias is exactly 0.": (
            lambda target, english, _: 2 * _log_share(target, english, 0).clamp(min=-8)
        ),
    },
)


def _priced(closures: Tensor, budget: float, lowest: float = 0) -> Tensor:
    """The least price on a fine grid at which the closures fit."""
    prices = torch.arange(lowest, 3, 0.0005)[:, None]
    after = (closures - prices).clamp(0, 1)
    return after[after.sum(1) <= budget + 1e-5][0]


def _scaled(closures: Tensor, budget: float) -> Tensor:
    inside = closures.clamp(0, 1)
    return inside * min(1, budget / float(inside.sum()))


def _step(about: str, budget: float, *closures: float) -> Case:
    return Case(about, closures=torch.tensor(closures), budget=budget)


WITHIN_BUDGET = Exercise(
    "within_budget",
    lambda: [
        _step("closures that are over the budget", 1, 0.9, 0.7, 0.2, 0.1),
        _step("closures that are within it already", 2, 0.5, 0.25, 0.0),
        _step("a step that went outside 0 to 1", 2, 1.8, 0.9, 0.6, -0.4),
    ],
    _priced,
    as_tensor,
    {
        "you scale every closure by one factor. Then none ever reaches 0, and the edit stays "
        "spread thinly over all the neurons. Subtract one price instead.": _scaled,
        "your price goes below zero when there is budget to spare, and closes gates that the "
        "gradient left open. The budget is a limit, not a target.": (
            lambda closures, budget: _priced(closures, budget, lowest=-3)
        ),
        "you clamp before you charge the price, which forgets how far past 1 the best neuron "
        "went. Clamp afterwards.": lambda closures, budget: _priced(closures.clamp(0, 1), budget),
    },
    tolerance=0.005,
)


def _failing(about: str, *failures: float) -> Case:
    return Case(about, failures=list(failures), overall=LITTLE_OVERALL, anywhere=LITTLE_ANYWHERE)


NEEDS_AN_EDIT = Exercise(
    "needs_an_edit",
    lambda: [
        _failing("a model that often fails", 48.0, 11.0),
        _failing("a model that seldom fails", 2.0, 0.0, 6.0),
        _failing("some confusion everywhere", 9.0, 12.0, 8.0),
        _failing("one bad language among many", 24.0, 0.0, 0.0, 0.0, 1.0, 0.0),
        _failing("a mean that is just on the limit", LITTLE_OVERALL, LITTLE_OVERALL),
    ],
    lambda failures, overall, anywhere: mean(failures) >= overall or max(failures) >= anywhere,
    bool,
    {
        "you look at the mean alone. Many good languages can hide one in which the model is "
        "useless.": lambda failures, overall, _: mean(failures) >= overall,
        "you ask for both limits to be broken. Either is enough.": (
            lambda failures, overall, anywhere: (
                mean(failures) >= overall and max(failures) >= anywhere
            )
        ),
        "a rate that is exactly on a limit is not below it.": (
            lambda failures, overall, anywhere: mean(failures) > overall or max(failures) > anywhere
        ),
    },
)

EXERCISES = (TEACHER_BIAS, WITHIN_BUDGET, NEEDS_AN_EDIT)
