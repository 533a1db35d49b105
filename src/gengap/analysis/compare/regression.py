"""Whether a new result is worse than the old one. Too little evidence is never a pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.compare.counterparts import Counterparts
from gengap.analysis.compare.starts import Spread, over_episodes
from gengap.analysis.core.averages import Average
from gengap.analysis.core.runs import Runs, shared_weights, stack
from gengap.analysis.core.standings import FAIL, PASS, UNDECIDED, Comparison, Score
from gengap.analysis.core.starts import SEEDS, UNPAIRED
from gengap.analysis.stats.gap import Gap, Noise
from gengap.analysis.stats.intervals import CONFIDENCE, unseen_share
from gengap.analysis.stats.leads import least_p
from gengap.analysis.stats.statistics import beats
from gengap.errors import GengapError

INSTANCES = "paired instances"
FORGIVEN = 0.05
"""A drop that noise can account for passes up to this share of the old score, or to `max_drop`."""
RULED_OUT = 0.5
"""A pass must rule out a drop of this share, or of `max_drop` if that is more."""
_NAMED = 3
"""How many instances `where` names."""
_COLUMNS = (
    "task agent change low high old new drop regression basis where estimated note verdict reason"
)


@dataclass(frozen=True)
class Change:
    """The new overall score against the old one, on the instances that both ran."""

    old: Runs
    new: Runs
    weights: np.ndarray
    confidence: float

    @cached_property
    def scores(self) -> tuple[float, float]:
        counted = self.weights > 0
        old, new = (runs.score[counted] @ self.weights[counted] for runs in (self.old, self.new))
        return float(old), float(new)

    @property
    def size(self) -> float:
        """What a drop is a share of."""
        return abs(self.scores[0] - (self.old.span.origin or 0))

    @property
    def loss(self) -> float:
        return self.new.family.sign * (self.scores[0] - self.scores[1])

    @cached_property
    def spread(self) -> Spread:
        old, new, counted = self.old, self.new, self.weights > 0
        p = self.weights[counted]
        several, other = sorted((x.scores[:, counted] @ p for x in (old, new)), key=len)[::-1]
        two_policies = all(runs.fixed or len(runs.seeds) == 1 for runs in (old, new))
        if two_policies and (found := over_episodes(old, new, self.weights)):
            return found
        if len(other) > 1:
            return Spread(SEEDS, Noise.of_difference(several, other), len(other))
        if len(several) > 1:  # The lone run is taken to vary as the others do.
            noise = Noise.of_mean(several)
            return Spread(SEEDS, Noise(noise.error * np.sqrt(len(several) + 1), noise.freedom), 1)
        changes = (new.score - old.score)[counted]
        if "episode_seed" in new.episodes:  # One start moves all the instances together.
            return Spread(INSTANCES, Noise(), 1, changes)
        return Spread(INSTANCES, Noise.of_mean(changes, p), 1 / (p @ p), changes)

    @cached_property
    def seen_loss(self) -> np.ndarray:
        """Student's interval of the loss: what the spread that was seen can account for."""
        return np.array(Gap(self.loss, self.spread.noise).interval(self.confidence))

    @cached_property
    def interval(self) -> np.ndarray:
        """Of the change. It allows for trials unlike those seen, and is NaN if they are too few."""
        sign = self.new.family.sign
        if self.spread.basis == SEEDS:
            average = Average.exact(self.weights)
            sides = (Score(replace(runs, fixed=False), average) for runs in (self.new, self.old))
            return np.sort(sign * np.array(Comparison(*sides).interval(1 - self.confidence)))
        # Rows are the old and the new score, and columns their distances to the worst and the best.
        ends = np.array(self.new.ends(np.array(self.scores)))[::sign]
        room = np.abs(np.subtract.outer(self.scores, ends))
        unseen, seen = unseen_share(self.spread.trials), self.seen_loss
        down, up = np.hypot(seen[1] - self.loss, unseen * np.hypot(room[0], room[1, ::-1]))
        least = self.loss - down
        if seen[0] > 0 and least_p(*map(self._looks, (self.old, self.new))) < 1 - self.confidence:
            # Once the loss is shown, starts of an unseen kind are taken to tie, as for a lead.
            least = max(least, (1 - unseen) * seen[0])
        else:
            least = np.minimum(least, 0.0)
        width = self.new.possible[1] - self.new.possible[0]
        return np.sort(-sign * np.clip([least, self.loss + up], -width, width)) + 0.0

    @cached_property
    def worse(self) -> np.ndarray:
        """Marks the instances on which the new score is the worse."""
        sign = self.new.family.sign
        return (self.weights > 0) & beats(sign * self.old.score, sign * self.new.score)

    def verdict(self, max_drop: float) -> tuple[str, str]:
        """The verdict, and the reason for an undecided one."""
        sign, basis = self.new.family.sign, self.spread.basis
        before, after = sign * np.array(self.scores)
        too_far = beats(before, after) and self.loss > max_drop * self.size
        if too_far and (sign * self.interval < 0).all():
            return FAIL, ""
        if too_far and basis == INSTANCES:
            # The instances' changes bound the noise from above, but they may all be real.
            return UNDECIDED, (
                "too few episodes tell whether that is noise: play at least two on each instance, "
                "and equally many on all"
            )
        verb, trials = ("train", "seeds") if basis == SEEDS else ("play", "episodes")
        if too_far and (self.seen_loss[0] > 0 or self.loss > FORGIVEN * self.size):
            return UNDECIDED, f"too few trials tell whether that is noise: {verb} more {trials}"
        if self._replayed:
            return PASS, ""
        share = max(max_drop, RULED_OUT)
        needed = next(n for n in count(1) if unseen_share(n, 1 - CONFIDENCE) <= share)
        if self._looks(self.new) < needed:
            return UNDECIDED, (
                f"so few new {trials} could all do well where {share:.0%} fail: "
                f"{verb} at least {needed}"
            )
        if self._may_hide(share * self.size, needed):
            return UNDECIDED, (
                f"the noise could hide a loss of {share:.0%} of the score: {verb} more {trials}"
            )
        return PASS, ""

    def _looks(self, runs: Runs) -> int:
        """How many chances a side had to fail: a method's seeds, or a policy's episodes."""
        return len(runs.seeds if self.spread.basis == SEEDS and not runs.fixed else runs.episodes)

    @property
    def _replayed(self) -> bool:
        """Whether both sides are the same runs, so that nothing can have been lost."""
        if self.spread.basis != SEEDS:
            return self.spread.changes is not None and not self.spread.changes.any()
        # Different seeds can have equal scores too, if each earns all or nothing.
        same = np.array_equal(self.old.returns, self.new.returns, equal_nan=True)
        return same and self.new.episodes["return"].nunique() > 2

    def _may_hide(self, loss: float, needed: int) -> bool:
        """Whether the spread that was seen allows a greater loss than this.

        It does not if no paired trial got worse, though `needed` episodes had something to lose.
        """
        sign, changes = self.new.family.sign, self.spread.changes
        worst = self.new.possible[::sign][0]
        at_risk = (self.old.episodes["return"] != worst).sum()
        if changes is not None and (sign * changes >= 0).all() and at_risk >= needed:
            return False
        return bool(np.fmin(self.seen_loss[1], abs(self.scores[0] - worst)) > loss)


def regression_table(pairs: Sequence[Counterparts], max_drop: float) -> pd.DataFrame:
    """A row per pair. The intervals widen with their number, so that false alarms stay at 5%."""
    confidence = 1 - (1 - CONFIDENCE) / len(pairs)
    return stack((_row(pair, max_drop, confidence) for pair in pairs), _COLUMNS)


def require_verdict(table: pd.DataFrame) -> None:
    """Raise if the table has no regression and yet does not pass."""
    undecided = table[table["verdict"] == UNDECIDED]
    if undecided.empty or table["regression"].any():
        return
    row = undecided.iloc[0]
    went = (
        "" if np.isnan(row["old"]) else f"it went from {row['old']:.6g} to {row['new']:.6g}, and "
    )
    note = f" ({row['note']})" * bool(row["note"])
    others = f", nor for {len(undecided) - 1:,} more" * (len(undecided) > 1)
    raise GengapError(
        f"no verdict for {row['agent']} on {row['task']}{others}: {went}{row['reason']}{note}"
    )


def _row(pair: Counterparts, max_drop: float, confidence: float) -> dict[str, Any]:
    old, new = pair.old, pair.new
    notes = [*pair.notes, *(f"{x.agent}: {text}" for x in (old, new) for text in x.problems)]
    row: dict[str, Any] = {"basis": "", "where": "", "estimated": old.estimated or new.estimated}
    if old.ragged or new.ragged or (weights := shared_weights([old, new])) is None:
        verdict, reason = UNDECIDED, "the two have no overall scores on the same instances"
    else:
        change = Change(old, new, weights, confidence)
        verdict, reason = change.verdict(max_drop)
        (before, after), (low, high), basis = change.scores, change.interval, change.spread.basis
        drop = change.loss / change.size + 0.0 if change.size else np.nan
        row |= {"old": before, "new": after, "change": after - before, "low": low, "high": high}
        row |= {"drop": drop, "basis": basis, "where": _where(change)}
        notes += [
            "the scores are weighted means of the instances that both ran" * row["estimated"],
            "the episodes start differently, so starts add to the noise" * (basis == UNPAIRED),
            "no lowest return is stated, so the drop is a share of the old score's size"
            * (old.span.origin is None),
        ]
    if crashes := _new_faults(old, new):
        verdict, reason = FAIL, crashes
    return row | {
        "task": pair.task,
        "agent": pair.agent,
        "regression": verdict == FAIL,
        "note": "; ".join(filter(None, notes)),
        "verdict": verdict,
        "reason": reason,
    }


def _new_faults(old: Runs, new: Runs) -> str:
    """Names the instances on which a larger share of the episodes ends in a fault."""

    def shares(runs: Runs) -> pd.Series:
        played = runs.episodes["instance"].value_counts()
        return pd.Series(runs.faults.by_instance).reindex(played.index, fill_value=0) / played

    after = shares(new)
    risen = after[after > shares(old).reindex(after.index, fill_value=0)]
    if risen.empty:
        return ""
    more = f" and {len(risen) - 1:,} more" * (len(risen) > 1)
    return f"more episodes end in a fault, at {new.family.describe(risen.idxmax())}{more}"


def _where(found: Change) -> str:
    """On how many instances the new score is the worse, and which of them cost the most."""
    family, weights, worse = found.new.family, found.weights, found.worse
    change = found.new.score - found.old.score
    if not worse.any():
        return ""
    costliest = np.argsort(np.where(worse, family.sign * change * weights, 0), kind="stable")
    named = [
        f"{family.describe(family.instances.index[place])} ({change[place]:+.4g})"
        for place in costliest[: min(_NAMED, worse.sum())]
    ]
    extent = f"{worse.sum():,} of {np.count_nonzero(weights):,} instances"
    return f"worse on {extent}, most on {'; '.join(named)}"
