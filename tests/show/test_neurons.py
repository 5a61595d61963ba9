import pandas as pd
from matplotlib import pyplot

from nblib.show.neurons import against_ablation, bound_search, rank_scatter


def dots(fig, panel=0):
    pyplot.close(fig)
    return [series.get_offsets().tolist() for series in fig.axes[panel].collections]


def test_a_neuron_without_a_rank_is_drawn_apart_and_beyond_all_ranks():
    frame = pd.DataFrame({"language": "es", "rank": [1, 2], "counterpart_rank": [40, None]})
    ranked, ((rank, place),) = dots(rank_scatter(frame))
    assert ranked == [[1, 40]]
    assert rank == 2 and place > 40


def test_each_estimate_has_a_panel_against_the_same_ablation():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4], "ablation": [5, 6], "set": ["top", "random"]})
    assert dots(against_ablation(frame, {"a": "A", "b": "B"}, "set"), 1) == [[[3, 5]], [[4, 6]]]


def test_scores_are_drawn_at_their_place_in_the_order_of_bounds():
    frame = pd.DataFrame({"bound": [3, 2, 1, -1], "score": [2.5, 1.5, None, None]})
    assert dots(bound_search(frame, 3))[0][:2] == [[1, 2.5], [2, 1.5]]
