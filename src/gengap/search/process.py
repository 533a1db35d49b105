"""A Gaussian process, some of whose observations say only "at least" or "at most".

Returns often sit on a plateau and fall off a cliff. Read as "at least this much", the plateau
lets a smooth function cross the cliff at the right place, where plain regression would ring.
scikit-learn's process has no such observations. They are handled by expectation propagation:
Rasmussen and Williams (2006), sections 3.6, 5.4.2 and 5.5.2.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr

_TUNING_STEPS, _SWEEPS, _DAMPING = 30, 15, 0.6
_VAGUE = 1e-6  # the precision of a bound that says nothing new


class Data(NamedTuple):
    points: np.ndarray
    values: np.ndarray
    """Of about unit spread."""
    sides: np.ndarray
    """1 where the function is at least the value, -1 where it is at most that, else 0."""
    variances: np.ndarray
    """Of the noise that is known."""

    def rows(self, which: np.ndarray | slice) -> "Data":
        return Data(*(column[which] for column in self))


class Kernel(NamedTuple):
    """Matern 5/2 with a length per dimension, plus a constant, plus noise."""

    lengths: np.ndarray
    amplitude: float
    noise: float
    categorical: np.ndarray
    """Marks the dimensions in which all unequal values are equally far apart."""

    def __call__(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        r = self.distances(one, other)
        values = r / 3  # This is 1 + (1 + r + r^2 / 3) exp(-r), computed in place for speed.
        values += 1
        values *= r
        values += 1
        values *= np.exp(np.negative(r, out=r), out=r)
        values += 1
        values *= self.amplitude**2
        return values

    def distances(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        scale = np.sqrt(5) * ~self.categorical / self.lengths
        squares = cdist(one * scale, other * scale, "sqeuclidean")
        for i in np.flatnonzero(self.categorical):
            squares += 5 * (one[:, i, None] != other[:, i]) / self.lengths[i] ** 2
        return np.sqrt(squares, out=squares)


class Process:
    """The posterior. Each bound is replaced by the Gaussian observation that acts most like it."""

    def __init__(
        self, data: Data, kernel: Kernel, start: "Process | None" = None, sweeps: int = _SWEEPS
    ) -> None:
        self.data, self.kernel = data, kernel
        self._bounds = bounds = np.flatnonzero(data.sides)
        self._precision: np.ndarray = start._precision if start else np.full(bounds.size, 0.1)
        beyond = (data.values + data.sides)[bounds]
        self._shift: np.ndarray = start._shift if start else 0.1 * beyond
        self._noise = data.variances + kernel.noise**2
        self._prior = kernel(data.points, data.points)
        self._solve()
        for _ in range(sweeps if bounds.size else 0):
            self._match_moments()
            self._solve()

    def mean(self, points: np.ndarray) -> np.ndarray:
        return self.kernel(points, self.data.points) @ self._weights

    def predict(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation."""
        cross = self.kernel(points, self.data.points)
        whitened = blas.dtrmm(1.0, self._root, cross.T, lower=True)
        explained = np.einsum("ij,ij->j", whitened, whitened)
        variance = np.maximum(2 * self.kernel.amplitude**2 - explained, 1e-12)
        return cross @ self._weights, np.sqrt(variance)

    @property
    def observations(self) -> tuple[np.ndarray, np.ndarray]:
        """The values and variances from which plain regression gives this posterior."""
        return self._targets, self._noise + self._slack

    def covariance(self, points: np.ndarray) -> np.ndarray:
        explained = self.kernel(points, self.data.points) @ self._root.T
        return self.kernel(points, points) - explained @ explained.T

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each observation, given only the others."""
        precision = np.square(self._root).sum(axis=0)
        variance = np.maximum(1 / precision - self._slack, self._noise)
        return self._targets - self._weights / precision, np.sqrt(variance)

    def evidence_gradient(self) -> np.ndarray:
        """By the logarithms of the lengths, the amplitude and the noise."""
        kernel, points = self.kernel, self.data.points
        outer = np.outer(self._weights, self._weights) - self._root.T @ self._root
        r = kernel.distances(points, points)
        slope = outer * (1 + r) * np.exp(-r) * (5 / 3 * kernel.amplitude**2)
        spread = slope.sum(axis=1) @ points**2 - (slope @ points * points).sum(axis=0)
        for i in np.flatnonzero(kernel.categorical):
            spread[i] = slope[points[:, i, None] != points[:, i]].sum() / 2
        amplitude, noise = (outer * self._prior).sum(), outer.trace() * kernel.noise**2
        return np.array([*spread / kernel.lengths**2, amplitude, noise])

    def _solve(self) -> None:
        self._targets, self._slack = self.data.values.copy(), np.zeros(len(self._noise))
        self._targets[self._bounds] = self._shift / self._precision
        self._slack[self._bounds] = 1 / self._precision
        matrix = self._prior.copy().T  # The matrix is symmetric, and LAPACK wants this order.
        matrix.flat[:: len(matrix) + 1] += self._noise + self._slack
        factor, _ = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
        self._root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
        self._weights = self._root.T @ (self._root @ self._targets)

    def _match_moments(self) -> None:
        mean, spread = (column[self._bounds] for column in self.left_out())
        side = self.data.sides[self._bounds]
        z = np.maximum(side * (mean - self.data.values[self._bounds]) / spread, -20)
        hazard = np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        shrink = hazard * (hazard + z)  # the share of the variance that the bound removes
        precision = np.maximum(shrink / (1 - shrink) / spread**2, _VAGUE)
        shift = precision * mean + side * hazard / (1 - shrink) / spread
        self._precision = self._precision + _DAMPING * (precision - self._precision)
        self._shift = self._shift + _DAMPING * (shift - self._shift)


def tuned_kernel(data: Data, categorical: np.ndarray) -> Kernel:
    """The most probable kernel under weak log-normal priors.

    The steps follow only the gradient's sign (Rprop), so the bounds need not have converged.
    """
    size = len(categorical)
    centre, spread = np.log([*[1.0] * size, 1.0, 0.03]), np.array([*[1.0] * size, 1.5, 1.5])
    lowest, highest = np.log([0.02] * size + [0.1, 0.003]), np.log([100] * size + [100, 3])
    logs, steps, last = centre.copy(), np.full(size + 2, 0.3), np.zeros(size + 2)
    process = None
    for _ in range(_TUNING_STEPS):
        *lengths, amplitude, noise = np.exp(logs)
        kernel = Kernel(np.array(lengths), amplitude, noise, categorical)
        process = Process(data, kernel, process, sweeps=2 if process else _SWEEPS)
        sign = np.sign(process.evidence_gradient() - (logs - centre) / spread**2)
        steps = np.minimum(steps * np.choose((sign * last + 1).astype(int), [0.5, 1, 1.2]), 0.5)
        logs, last = np.clip(logs + steps * sign, lowest, highest), sign
    return kernel
