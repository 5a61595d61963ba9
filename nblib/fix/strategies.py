"""The paper's three ways to choose neurons, and the random control."""

import random

import pandas as pd

from nblib.explain.neurons import aggregate, compare
from nblib.models.edit import Edit
from nblib.models.model import Model


def by_frequency(importance: pd.DataFrame, n: int) -> pd.DataFrame:
    """The ``n`` neurons in the most top lists. Ties go to the higher summed score."""
    return aggregate(importance).nlargest(n, "frequency", keep="first")


def by_score(importance: pd.DataFrame, n: int) -> pd.DataFrame:
    """The ``n`` neurons with the highest summed importance."""
    return aggregate(importance).head(n)


def by_comparison(importance: pd.DataFrame, counterpart: pd.DataFrame, n: int) -> pd.DataFrame:
    """The ``n`` neurons whose summed importance is furthest above the counterpart's."""
    return compare(importance, counterpart).nlargest(n, "drop", keep="first")


def random_edit(model: Model, like: Edit, seed: int = 0) -> Edit:
    """As many neurons as ``like`` has in each layer, drawn at random from that layer."""
    rng = random.Random(seed)
    neurons = [
        (layer, neuron)
        for layer, chosen in like.by_layer().items()
        for neuron in rng.sample(range(model.n_neurons), len(chosen))
    ]
    return Edit.of(model, neurons, "random", like.languages)
