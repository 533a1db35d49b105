"""The choice of sources and of servers, on families whose transfer is known."""

import numpy as np
import pandas as pd
from made_up_results import family, family_of

from gengap.search.sources import Sources

X = np.linspace(0, 1, 41)


def line(**about):
    return family_of(family(len(X), x=X), 20, **about)


def chosen(sources, matrix, count):
    trained = []
    while len(trained) < count:
        trained.append(sources.next_by_gain(trained, matrix[trained]))
    return trained


def test_sources_go_where_policies_do_not_transfer():
    # One policy serves all of x < 0.7. Beyond that, a policy serves only its neighbours.
    warped = np.maximum(X - 0.7, 0)
    matrix = 100 - 300 * abs(warped[:, None] - warped)
    sources, spread = Sources(line(), range(41)), []
    trained = chosen(sources, matrix, 4)
    assert trained[0] == 20 and min(X[trained[1:]]) > 0.7
    while len(spread) < 4:
        spread.append(sources.next_by_spread(spread))
    assert matrix[trained].max(axis=0).mean() > matrix[spread].max(axis=0).mean() + 1
    assert chosen(Sources(line(lower_is_better=True), range(41)), -matrix, 4) == trained


def test_equal_scores_and_faults_still_give_each_instance_once():
    few = family_of(family(4, x=[1, 1, 2, 2], ground=["ice", "sand"] * 2), 0)
    for value in (5.0, np.nan):
        assert sorted(chosen(Sources(few, range(4)), np.full((4, 4), value), 4)) == [0, 1, 2, 3]
    assert Sources(family_of(family(1), 0), [0]).next_by_gain([], np.empty((0, 1))) == 0


def test_the_first_source_follows_the_weights_of_instances_that_are_no_candidates():
    heavy = family_of(family(5, [1, 1, 1, 1, 20], x=[0, 1, 2, 3, 4]), 0)
    assert Sources(heavy, [0, 1, 2, 3]).next_by_spread([]) == 3


def test_a_later_source_takes_over_only_where_it_is_better_and_a_fault_never_is():
    scores = np.array([[5, np.nan, 5, np.nan], [5, 1, 6, np.nan], [np.nan, 2, 5.5, np.nan]])
    sources = Sources(family_of(family(4, x=[0, 1, 2, 3]), 0), range(4))
    assert sources.takeovers(scores) == [[0, 1, 2, 3], [1, 2], [1]]


def test_a_test_instance_is_served_by_the_source_that_does_best_around_it():
    seen = list(range(0, 41, 4))
    scores = 100 - 200 * (X[[8, 36], None] - X[seen]) ** 2
    first, second = Sources(line(validation=tuple(seen)), seen).takeovers(scores)
    assert sorted(first) == list(range(41))
    assert pd.Index(second).drop(22, errors="ignore").sort_values().tolist() == [*range(23, 41)]
