"""Weighted means over a family. Under a budget, the instances that were run stand in for all."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gengap.analysis.core.arrays import FamilyArrays
from gengap.analysis.stats.approximation import Plan
from gengap.analysis.stats.intervals import Ends


@dataclass(frozen=True, eq=False)
class Average:
    positions: np.ndarray
    """Of the instances that enter the mean."""
    shares: np.ndarray
    plan: Plan | None = None
    """The plan whose picks these are, if they stand in for others."""

    @classmethod
    def exact(cls, mass: np.ndarray) -> Self:
        """`mass` has each instance's weight, in any unit."""
        return cls(np.flatnonzero(mass), mass[mass > 0] / mass.sum())

    @classmethod
    def estimated(
        cls, family: FamilyArrays, scored: np.ndarray, mass: np.ndarray | None = None
    ) -> Self | None:
        """From the `scored` instances: the mean by the family's weights, or by another `mass`.

        None if the family has no budget, or none of the instances in question has a score.
        """
        labels, plan = family.instances.index, family.estimator
        among = np.ones(len(labels), bool) if mass is None else mass > 0
        if plan is None:
            return None
        if mass is None:  # This leaves out a nominal instance from the other side of a split.
            scored = scored & ((family.p > 0) | labels.isin(plan.instances))
        if not (scored & among).any():
            return None
        if mass is not None or not scored[plan.positions].all():
            instances = family.instances.assign(weight=family.p if mass is None else mass)
            plan = Plan.given(instances[among], labels[scored & among])
        return cls(labels.get_indexer(plan.instances), plan.weights, plan)

    def weights(self, instances: int) -> np.ndarray:
        """The shares by instance, for a family of this size."""
        return np.bincount(self.positions, self.shares, instances)

    def of(self, values: np.ndarray) -> np.ndarray:
        """The mean along the last axis, which has every instance."""
        return values[..., self.positions] @ self.shares

    def bounds(self, values: np.ndarray, possible: Ends) -> np.ndarray:
        """The low and the high end of the budget's 95% interval, for the mean of each row."""
        if self.plan is None:
            return np.array([self.of(values)] * 2)
        return self.plan.bounds(values[:, self.positions].T, possible)
