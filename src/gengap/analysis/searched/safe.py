"""The safe ranges and the safe box, as the episodes that confirmed them show them."""

from typing import NamedTuple

import numpy as np

from gengap.analysis.searched.played import BOUND, BOX_CORNER, PURPOSE, RANGE_END, Played
from gengap.search.bound import failure_bound
from gengap.search.box import Box


class Safe(NamedTuple):
    alone: Box
    """Its sides are the safe ranges, each of which holds while the others stay nominal."""
    box: Box
    corners_played: int
    bound_episodes: int
    bound_misses: int
    """Of the episodes at random points in the box. A fault is a miss."""
    corner_misses: int
    corner_episodes: int
    """At the corner with the largest share of misses. A corner passes by its mean."""

    @property
    def failure_bound(self) -> float:
        return failure_bound(self.bound_misses, self.bound_episodes)


def safe_of(played: Played) -> Safe | None:
    """No fit has a say here: the marked points span the ranges and the box."""
    marks = played.episodes.reindex(columns=[RANGE_END, BOX_CORNER]).eq(True).fillna(False)
    if not (marks.any().all() and played.of_budget.samples.passes[0]):
        return None
    at_ends, at_corners = (played.tally(marks[column]) for column in marks)
    ends, corners = at_ends.samples, at_corners.samples
    if not (ends.passes.all() and corners.passes.all()):
        return None
    drawn = played.tally(played.episodes[PURPOSE] == BOUND)
    misses = np.bincount(at_corners.rows, ~(at_corners.merits >= at_corners.threshold))
    worst = (misses / corners.counts).argmax()
    return Safe(
        alone=Box.around(played.space, ends.points),
        box=Box.around(played.space, corners.points),
        corners_played=len(corners.points),
        bound_episodes=len(drawn.merits),
        bound_misses=int((~(drawn.merits >= drawn.threshold)).sum()),
        corner_misses=int(misses[worst]),
        corner_episodes=int(corners.counts[worst]),
    )


def why_nothing_is_safe(played: Played) -> str:
    if not played.of_budget.samples.passes[0]:
        return played.why_no_threshold or "the nominal point fails"
    if played.episodes.reindex(columns=[RANGE_END])[RANGE_END].isna().any():
        return "gengap 0.2 made this search and confirmed nothing by play, so run it again"
    return "fresh episodes did not confirm that the nominal point passes beyond its noise"
