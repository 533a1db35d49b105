"""k-means: Lloyd's iterations from the greedy start of Arthur and Vassilvitskii (2007).

Importing scikit-learn takes longer than all of an analysis's tables. Published plans were made with
it, so this draws the same random numbers. Its sums have the same order too, because on a grid
their rounding decides between equal distances.
"""

import numpy as np

_MOST_ITERATIONS, _TOLERANCE = 300, 1e-4
_CHUNK = 1024  # points assigned at a time, which bounds the memory


def clusters(points: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster, and the clusters' centres. More than `count` points must differ."""
    points = np.ascontiguousarray(points)
    middle, settled = points.mean(axis=0), _TOLERANCE * points.var(axis=0).mean()
    points = points - middle
    centres = points[_start(points, count, np.random.RandomState(seed))]
    for _ in range(_MOST_ITERATIONS):
        labels = _nearest(points, centres)
        if (empty := np.flatnonzero(np.bincount(labels, minlength=count) == 0)).size:
            farthest = np.argsort(-_squares(points - centres[labels]))
            labels[farthest[: empty.size]] = empty
        sums = np.column_stack([np.bincount(labels, column, count) for column in points.T])
        sizes = np.bincount(labels, minlength=count).clip(min=1)
        centres, before = sums * (1 / sizes)[:, None], centres
        if _squares(centres - before).sum() <= settled:
            break
    return _nearest(points, centres), centres + middle


def _start(points: np.ndarray, count: int, rng: np.random.RandomState) -> list[int]:
    """Each further centre is the best of a few points, drawn by their squared distance."""
    squares, ones = _squares(points), np.ones(len(points))

    def distances(some: np.ndarray) -> np.ndarray:
        return np.maximum(-2 * (points[some] @ points.T) + squares[some, None] + squares, 0)

    chosen = [rng.choice(len(points), p=ones / len(points))]
    (nearest,) = distances(np.array(chosen))
    total = nearest @ ones
    while len(chosen) < count:
        draws = total * rng.uniform(size=2 + int(np.log(count)))
        tried = np.searchsorted(nearest.cumsum(), draws).clip(max=len(points) - 1)
        outcomes = np.minimum(nearest, distances(tried))
        best = (totals := outcomes @ ones).argmin()
        nearest, total = outcomes[best], totals[best]
        chosen.append(tried[best])
    return chosen


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    chunks = np.split(points, range(_CHUNK, len(points), _CHUNK))
    return np.concatenate(
        [(_squares(centres) - 2 * (x @ centres.T)).argmin(axis=1) for x in chunks]
    )


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
