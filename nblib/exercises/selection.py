"""Exercises on choosing neurons: the paper's comparative strategy, and a control for it."""

import random
from collections import Counter
from typing import Any

import pandas as pd

from nblib.exercises.answers import as_pairs
from nblib.exercises.exercise import Case, Exercise, Function
from nblib.explain.neurons import KEY, compare
from nblib.fix.strategies import by_comparison, by_score

Pairs = list[tuple[int, int]]


def _lists(scores: dict[tuple[int, int], list[float]]) -> pd.DataFrame:
    """Top lists, from each neuron's scores in the samples that list it."""
    rows = [(n, *pair, score) for pair in scores for n, score in enumerate(scores[pair])]
    return pd.DataFrame(sorted(rows), columns=["sample", *KEY, "score"])


def _two_models() -> list[Case]:
    ours = {
        (3, 0): [3.0, 3.0, 3.0],  # important, and just as much so in the counterpart
        (3, 1): [1.0, 1.0, 1.0],
        (2, 1): [2.5],  # the counterpart never lists it
        (2, 4): [1.9],
        (1, 7): [0.4, 0.3],
    }
    theirs = {(3, 0): [3.0, 2.9, 3.0], (3, 1): [0.2], (2, 4): [0.3], (1, 7): [0.1], (0, 5): [4.0]}
    level = {(0, 0): [2.0], (0, 1): [1.0], (1, 0): [1.0], (1, 1): [1.0]}
    halves = _lists({pair: [0.5] for pair in level})
    return [
        Case("three replies' lists", ours=_lists(ours), theirs=_lists(theirs), n=2),
        Case("a tie for the last place", ours=_lists(level), theirs=halves, n=2),
    ]


def _scores_of_choice(function: Function, ours: pd.DataFrame, theirs: pd.DataFrame, n: int) -> Any:
    """Tied neurons have one score, so either is a right choice."""
    drops = compare(ours, theirs).set_index(KEY)["drop"].to_dict()
    scores = [drops.get(pair, -1.0) for pair in function(ours, theirs, n)]
    return {"comparative scores of the chosen neurons": sorted(round(s, 6) for s in scores)}


def _averaged(lists: pd.DataFrame) -> pd.DataFrame:
    return lists.groupby(KEY, as_index=False)["score"].mean()


CHOOSE_NEURONS = Exercise(
    "choose_neurons",
    _two_models,
    by_comparison,
    as_pairs,
    {
        "this is selection by score alone. It picks a neuron that the counterpart leans on just as "
        "much.": lambda ours, _, n: by_score(ours, n),
        "a neuron that the counterpart never lists gets NaN and drops out, though it is the best "
        "kind of suspect. Its score there is 0.": (
            lambda ours, theirs, n: by_comparison(
                ours.merge(theirs[KEY].drop_duplicates()), theirs, n
            )
        ),
        "you average each neuron's scores. Sum them, so that a neuron which recurs outranks one "
        "that mattered once.": (
            lambda ours, theirs, n: by_comparison(_averaged(ours), _averaged(theirs), n)
        ),
    },
    _scores_of_choice,
)

_FAIR = "a fair control"


def _fault_of_control(function: Function, neurons: Pairs, width: int, first: int) -> str:
    """Any way of drawing will do, and it may or may not avoid the edit's own neurons."""
    draws = [function(neurons, width, first + n) for n in range(40)]
    layers = Counter(layer for layer, _ in neurons)
    reached = {neuron for draw in draws for _, neuron in draw}
    faults = {
        "other numbers of neurons in the layers than the edit has": any(
            Counter(layer for layer, _ in draw) != layers for draw in draws
        ),
        "a neuron that its layer does not have": not reached <= set(range(width)),
        "the same neuron twice": any(len(set(draw)) < len(draw) for draw in draws),
        "the same neurons for every seed": len(set(map(frozenset, draws))) == 1,
        "different neurons for one seed": any(
            set(function(neurons, width, first + n)) != set(draws[n]) for n in range(3)
        ),
        "neurons from only a part of the layer": bool(
            set(range(width)) - reached - {neuron for _, neuron in neurons}
        ),
    }
    return next((fault for fault, is_there in faults.items() if is_there), _FAIR)


def _drawn(neurons: Pairs, width: int, seed: int | None, *, how: str = "sample") -> Pairs:
    draw, counts = getattr(random.Random(seed), how), Counter(layer for layer, _ in neurons)
    return [(layer, k) for layer, n in counts.items() for k in draw(range(width), k=n)]


_CROWDED = [(5, 0), (5, 3), (5, 4), (5, 8), (5, 9)]
_SPREAD = [(1, 2), (4, 7), (4, 1), *_CROWDED]

MATCHED_CONTROL = Exercise(
    "matched_control",
    lambda: [
        Case("an edit of three layers", neurons=_SPREAD, width=12, seed=0),
        Case("an edit of one layer", neurons=_CROWDED, width=16, seed=0),
    ],
    _drawn,
    as_pairs,
    {
        "your neurons are spread over the layers in another way than the edit's. Layers are not "
        "equally fragile, so a difference could then come from depth alone.": (
            lambda neurons, width, seed: _drawn([(0, k) for _, k in neurons], width, seed)
        ),
        "you draw with replacement. A neuron that comes up twice is switched off once, so the "
        "control is a smaller dose than the edit.": lambda *case: _drawn(*case, how="choices"),
        "the seed makes no difference. One draw can be lucky, so we need several that differ.": (
            lambda neurons, width, _: _drawn(neurons, width, 0)
        ),
        "the draw is not fixed by `seed`, so nobody could repeat your experiment.": (
            lambda neurons, width, _: _drawn(neurons, width, None)
        ),
    },
    _fault_of_control,
)

EXERCISES = (CHOOSE_NEURONS, MATCHED_CONTROL)
