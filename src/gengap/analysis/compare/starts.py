"""Two fixed policies, episode by episode. What a start does to both cancels in their difference."""

from typing import NamedTuple

import numpy as np

from gengap.analysis.core.runs import Runs
from gengap.analysis.core.starts import PAIRED, UNPAIRED, episodes_by_start, same_starts
from gengap.analysis.stats.gap import Noise


class Spread(NamedTuple):
    """What a change of the overall score was measured on."""

    basis: str
    noise: Noise
    trials: float
    """How many independent scores each side has."""
    changes: np.ndarray | None = None
    """Where the trials are paired, the change in each."""


def over_episodes(old: Runs, new: Runs, weights: np.ndarray) -> Spread | None:
    """None unless each policy has two episodes or more, and equally many on every instance."""
    before, after = _by_start(old, weights), _by_start(new, weights)
    if before is None or after is None:
        return None
    if same_starts(old, new, np.flatnonzero(weights)):
        return Spread(PAIRED, Noise.of_mean(after - before), len(after), after - before)
    return Spread(UNPAIRED, Noise.of_difference(after, before), min(len(before), len(after)))


def _by_start(runs: Runs, weights: np.ndarray) -> np.ndarray | None:
    """The weighted mean score from each start."""
    counted = np.flatnonzero(weights)
    if (places := episodes_by_start(runs, counted)) is None:
        return None
    unit = np.broadcast_to(runs.unit, weights.shape)[counted]
    return (runs.episodes["return"].to_numpy()[places] - runs.zero) / unit @ weights[counted]
