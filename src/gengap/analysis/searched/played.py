"""A search's episodes, reduced to a mean return and a verdict for each point."""

from functools import cached_property

import numpy as np
import pandas as pd

from gengap.analysis.core.faults import best_return, worst_return
from gengap.analysis.core.measured import has_value, measured
from gengap.search.confirm import RANDOM
from gengap.search.fit import Surrogate
from gengap.search.samples import Tally
from gengap.search.space import Space
from gengap.search.trials import CONFIRM
from gengap.spec.evidence import Evidence
from gengap.spec.family import Family
from gengap.spec.measure import RETURN, TERMINATED
from gengap.spec.scope import Scope
from gengap.spec.search import SearchSettings

PURPOSE = "chosen_for"
"""The column of a search's episodes that says why each was played."""
BOUND, REPLAY = "bound", "replay"
"""The purposes of the last random draw in the box, and of the worst point's fresh episodes."""
ADDED = (CONFIRM, RANDOM, BOUND, REPLAY)
"""The purposes of the episodes that come on top of the budget."""
RANGE_END, BOX_CORNER = "range_end", "box_corner"
"""The columns that mark the episodes which confirmed a safe range, and the safe box."""


class Played:
    """`episodes` is an episode table whose instances count the points, the nominal one first."""

    def __init__(self, family: Family, settings: SearchSettings, episodes: pd.DataFrame) -> None:
        scope = Scope(families={"": family}, train_on={})
        scored = measured(Evidence(scope, episodes), settings.measure)
        self.settings, self.episodes = settings, episodes
        self.family = family = scored.scope.families[""]
        self.scored = scored.episodes
        """The episodes, with the search's `score` as their return."""
        self.searched = self.scored[~episodes[PURPOSE].isin(ADDED)]
        """Those of the budget's points."""
        returns = self.searched["return"]
        self.fault_return = worst_return(family, returns)
        """What a fault counts as. Where that is NaN, a point with one has no mean, and fails."""
        nominal = returns[self.searched["instance"] == 1].fillna(best_return(family, returns))
        self.nominal_return = float(nominal.mean(skipna=False))
        """What a ratio is taken of. A fault counts at the best here, so as not to lower the bar."""
        self.threshold = settings.threshold_for(family, self.nominal_return)
        """The return that passes. NaN if a ratio has no meaning, and then nothing passes."""

    @cached_property
    def space(self) -> Space:
        return Space(self.family.axes, self.family.points[self.family.nominal])

    @cached_property
    def points(self) -> pd.DataFrame:
        """By instance, its parameters."""
        first = self.episodes.drop_duplicates("instance").sort_values("instance")
        return parameters_of(first, self.family).set_axis(first["instance"])

    @property
    def why_no_threshold(self) -> str:
        if not np.isnan(self.threshold):
            return ""
        nominal = self.searched["return"][self.searched["instance"] == 1]
        if nominal.isna().all():
            return "every nominal episode ended in a fault, so there is no ratio"
        if faults := nominal.isna().sum():
            best = "lowest_return" if self.family.lower_is_better else "highest_return"
            return (
                f"{faults} of {len(nominal)} nominal episodes ended in a fault, so the return that "
                f"a ratio is taken of is unknown: state the family's {best}, or give a threshold"
            )
        return (
            f"the nominal return is {self.nominal_return:.6g}, of which there is no ratio: "
            "state a lowest_return below it for the family, or give a threshold"
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Of the budget's points."""
        return self.summarise(self.searched)

    def summarise(self, episodes: pd.DataFrame) -> pd.DataFrame:
        """By point: `return`, `variance`, `episodes`, `faults`, `ended_early` and its purpose."""
        fault = ~np.isfinite(episodes["return"])
        returns = episodes["return"].mask(fault, self.fault_return).groupby(episodes["instance"])
        early = episodes[TERMINATED].astype(bool) & ~fault
        return pd.DataFrame(
            {
                "return": returns.mean(skipna=False),
                "variance": returns.var(skipna=False).mask(returns.size() == 1, 0),
                "episodes": returns.size(),
                "faults": fault.groupby(episodes["instance"]).sum(),
                "ended_early": early.groupby(episodes["instance"]).sum().astype(int),
                PURPOSE: episodes.groupby("instance")[PURPOSE].first(),
            }
        )

    def merits(self, episodes: pd.DataFrame) -> np.ndarray:
        """Of episodes as they were played: the score, negated if it is a cost. NaN for a fault."""
        name = self.settings.measure.value if self.settings.measure else RETURN
        values = episodes[name].to_numpy(float, na_value=np.nan)
        return np.where(has_value(episodes, name), self.family.sign * values, np.nan)

    def tally(self, chosen: pd.Series) -> Tally:
        """Of the episodes that `chosen` marks. Its points are in the order of their instances."""
        episodes, family = self.episodes[chosen], self.family
        instances, rows = np.unique(episodes["instance"], return_inverse=True)
        merits, threshold = self.merits(episodes), family.sign * self.threshold
        if np.isnan(threshold):  # Without a threshold, nothing passes.
            threshold = 2 * np.abs(np.nan_to_num(merits)).max() + 1
        points = self.space.coordinates(self.points.loc[instances])
        return Tally(points, rows, merits, threshold, family.sign * self.fault_return)

    @cached_property
    def of_budget(self) -> Tally:
        return self.tally(~self.episodes[PURPOSE].isin(ADDED))

    @property
    def fitted(self) -> pd.Series:
        """Marks the episodes of the budget's points, and those that confirmed a verdict."""
        return ~self.episodes[PURPOSE].isin((RANDOM, BOUND, REPLAY))

    @cached_property
    def surrogate(self) -> Surrogate:
        samples = self.tally(self.fitted).samples
        budget = samples.rows(slice(len(self.of_budget.points)))
        categorical = self.space.categorical
        return Surrogate(samples, categorical, tuned_by=Surrogate(budget, categorical))


def parameters_of(episodes: pd.DataFrame, family: Family) -> pd.DataFrame:
    """An episode table's parameters under their own names: `length` is `length_parameter` there."""
    columns = {
        name: episodes.get(f"{name}_parameter", episodes.get(name)).to_numpy()
        for name in family.axes
    }
    whole = {name: "int64" for name, axis in family.axes.items() if axis.whole}
    return pd.DataFrame(columns).astype(whole)
