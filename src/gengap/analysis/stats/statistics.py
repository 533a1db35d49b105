"""Statistics over plain arrays. Weights sum to 1."""

import numpy as np


def mean(values: np.ndarray, axis: int | None = 0) -> np.ndarray:
    """The mean of what is not NaN; NaN where that is nothing."""
    count = (~np.isnan(values)).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(count > 0, count, np.nan)


def std(values: np.ndarray) -> float:
    """The sample standard deviation (ddof 1) of what is not NaN."""
    values = values[~np.isnan(values)]
    return float(values.std(ddof=1)) if len(values) > 1 else np.nan


def mean_between(values: np.ndarray, weights: np.ndarray, start: float, stop: float) -> np.ndarray:
    """The mean over the probability from `start` to `stop`, counted along the last axis.

    With sorted values, (0, a) gives CVaR at level a and (0.25, 0.75) the interquartile mean.
    """
    edges = np.cumsum(weights, axis=-1).clip(start, stop)
    inside = np.diff(edges, axis=-1, prepend=start)
    return (values * inside).sum(axis=-1) / inside.sum(axis=-1)


def quantiles(values: np.ndarray, weights: np.ndarray, levels: list[float]) -> np.ndarray:
    """A level that falls between two values gives their midpoint, as the usual median does."""
    sides = np.add.outer([-1e-9, 1e-9], levels)  # wider than the rounding of summed weights
    return np.quantile(values, sides, weights=weights, method="inverted_cdf").mean(axis=0)


def beats(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether `first` is the greater by more than rounding error."""
    return first - second > 1e-12 * np.maximum(np.abs(first), np.abs(second))


def meets(values: np.ndarray, bound: float | np.ndarray, sign: int) -> np.ndarray:
    """Whether each value is as good as `bound`, up to rounding. NaN is not."""
    return ~np.isnan(values) & ~beats(np.asarray(sign * bound), sign * values)


def ranks(merits: np.ndarray) -> np.ndarray:
    """1 for the greatest. Ties share the better rank, and NaN has none."""
    return np.where(np.isnan(merits), np.nan, 1 + beats(merits, merits[:, None]).sum(axis=1))


def rank_probabilities(merits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From agents x draws to agents x ranks. Tied agents share their ranks evenly."""
    places = np.arange(len(merits))[:, None]
    probabilities = []
    for own in merits:
        first, stop = beats(merits, own).sum(axis=0), (~beats(own, merits)).sum(axis=0)
        probabilities.append(((first <= places) & (places < stop)) @ (weights / (stop - first)))
    return np.array(probabilities)
