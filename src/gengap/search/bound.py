"""The bound on the share of a box's episodes that miss the threshold.

Each episode of a draw has a random point of the box and a start of its own, so the misses are
binomial. A draw that finds a failing point shrinks the box, and another follows. So that the last
one holds with 95% confidence however many came before, the first may err with half of the 5%, the
second with a quarter, and so on.
"""

import math

from scipy.special import betaincinv

CONFIDENCE, LEAST_BOUND = 0.95, 0.01


def draw_size(earlier_draws: int) -> int:
    """So many episodes give the `LEAST_BOUND` if none of them misses: 368 in a first draw."""
    error = (1 - CONFIDENCE) / 2 ** (earlier_draws + 1)
    return math.ceil(math.log(error) / math.log(1 - LEAST_BOUND))


def rounded_up(bound: float) -> str:
    return f"{math.ceil(round(1000 * bound, 6)) / 10:g}%"


def promise(bound: float) -> str:
    return f"at most {rounded_up(bound)} of episodes fail, with {CONFIDENCE:.0%} confidence"


def failure_bound(misses: int, size: int) -> float:
    """Clopper and Pearson's upper limit, with the chance to err that a draw of this size has."""
    if misses == size:
        return 1.0
    error = (1 - LEAST_BOUND) ** size
    return round(float(betaincinv(misses + 1, size - misses, 1 - error)), 9)
