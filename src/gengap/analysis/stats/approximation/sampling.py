"""The families paper's three approximations, M1 to M3.

Each picks among candidates of positive weight, and gives every pick the share of their mass that
it stands for. The estimate is the sum of share times score.
"""

import numpy as np

from gengap.analysis.stats.approximation.clusters import clusters
from gengap.analysis.stats.approximation.geometry import standardised
from gengap.analysis.stats.approximation.instances import WeightedInstances
from gengap.analysis.stats.threads import one_thread

Shares = tuple[np.ndarray, np.ndarray]
"""Distinct positions in the population, and their shares, which sum to 1."""


def with_replacement(
    population: WeightedInstances, candidates: np.ndarray, count: int, rng: np.random.Generator
) -> Shares:
    """M1: draws from p, and their plain mean."""
    weight = population.weight[candidates]
    draws = rng.choice(candidates, count, p=weight / weight.sum())
    picks, first, repeats = np.unique(draws, return_index=True, return_counts=True)
    order = np.argsort(first)
    return picks[order], repeats[order] / count


def without_replacement(
    population: WeightedInstances, candidates: np.ndarray, count: int, rng: np.random.Generator
) -> Shares:
    """M2: draws from p with no repeats, and their mean weighted by p."""
    picks = draw_order(population, candidates, rng)[:count]
    return picks, population.weight[picks] / population.weight[picks].sum()


def kmeans(
    population: WeightedInstances, candidates: np.ndarray, count: int, rng: np.random.Generator
) -> Shares:
    """M3: the member nearest each centroid carries its cluster's mass."""
    weight = population.weight[candidates] / population.weight[candidates].sum()
    if count >= len(candidates):
        return candidates, weight
    points = standardised(population)[candidates]
    if len(np.unique(points, axis=0)) <= count:  # equal points would leave clusters empty
        points = np.column_stack([points, 1e-2 * rng.permutation(len(points)) / len(points)])
    with one_thread():
        labels, centres = clusters(points, count, int(rng.integers(2**32)))
    distance = np.square(points - centres[labels]).sum(axis=1).round(9)
    order = np.lexsort((rng.random(len(points)), distance))
    filled, nearest = np.unique(labels[order], return_index=True)
    return candidates[order[nearest]], np.bincount(labels, weight)[filled]


def draw_order(
    population: WeightedInstances, candidates: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """All candidates, as successive draws from p would give them (the Gumbel trick)."""
    keys = np.log(population.weight[candidates]) + rng.gumbel(size=len(candidates))
    return candidates[np.argsort(-keys)]
