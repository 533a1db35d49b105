"""What analysis starts from, whether a study or a score table produced it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from gengap.spec.scope import Scope

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Evidence:
    scope: Scope
    episodes: "DataFrame"
    """`task, agent, seed, instance, return`, a row per episode, and optionally `fault`.

    An episode that ended in a fault has a NaN return, and `fault` says why.
    """
    missing: Sequence[tuple[str, str, int]] = ()
    """The (task, agent, seed) of runs that have not finished. They have no episodes here."""
    transfer: "DataFrame | None" = None
    """As `episodes`, with `trained_on`: every policy of `train_on: each` on every instance."""
    snapshots: "DataFrame | None" = None
    """As `episodes`, of the policies before the last, with their `step` and `taken_at`."""
    sources: "DataFrame | None" = None
    """As `episodes`, of every policy of `train_on: sources`, with `source_number`, `trained_on`
    and `takes_over`, which marks the instances that a policy serves better than all before it.
    """
    searches: "DataFrame | None" = None
    """As `episodes`, with `chosen_for`. Each policy's instances are the points of its search."""
    curves: "DataFrame | None" = None
    """`task, agent, seed, step, return`: the training episodes of the runs that finished.

    Under `train_on: each`, `instance` is the one that was trained on, and `k` tells sources apart.
    A parameter under `train_on: adaptive` adds its bounds, as `<name>_low` and `<name>_high`.
    """

    def within_families(self) -> Self:
        """Without the episodes on instances that the scope's families leave out."""

        def kept(frame: "DataFrame") -> "DataFrame":
            inside = frame["task"].isin(())
            for task, family in self.scope.families.items():
                inside |= (frame["task"] == task) & frame["instance"].isin(list(family.points))
            return frame[inside]

        names = "episodes", "transfer", "snapshots", "sources"
        frames = {name: getattr(self, name) for name in names}
        return replace(self, **{name: kept(x) for name, x in frames.items() if x is not None})
