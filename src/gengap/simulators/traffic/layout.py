"""The lanes of an intersection, where they lead, and which phase gives them green.

The main road runs west to east. With three approaches the northern arm is missing. Traffic keeps
right, and lanes count from the kerb, as in SUMO.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

PHASES = ("main", "main left", "side", "side left")
"""The actions. Each serves two movements, from opposite arms."""
MOVEMENTS = 2 * len(PHASES)

_ANTICLOCKWISE = ("west", "south", "east", "north")
_TURNS = {"right": 1, "ahead": 2, "left": 3}  # arms onwards, anticlockwise


def on_main_road(arm: str) -> bool:
    return arm in ("west", "east")


class Link(NamedTuple):
    """A way across the junction, from one lane to one lane."""

    arm: str
    lane: int
    exit: str
    exit_lane: int
    movement: int
    gives_way: bool  # a left turn that shares its green with the oncoming traffic

    @property
    def phase(self) -> int:
        return self.movement // 2


@dataclass(frozen=True)
class Layout:
    approaches: int
    main_lanes: int
    side_lanes: int
    turn_lanes: int

    @property
    def arms(self) -> tuple[str, ...]:
        return _ANTICLOCKWISE[: self.approaches]

    def exits(self, arm: str) -> dict[str, str]:
        """The arm that each possible turn leads to."""
        start = _ANTICLOCKWISE.index(arm)
        exits = {turn: _ANTICLOCKWISE[(start + onwards) % 4] for turn, onwards in _TURNS.items()}
        return {turn: exit for turn, exit in exits.items() if exit in self.arms}

    def lanes_in(self, arm: str) -> int:
        return self._road_lanes(arm) + self.turn_lanes * ("left" in self.exits(arm))

    def lanes_out(self, exit: str) -> int:
        """Enough that lanes which turn side by side never have to merge."""
        return max(
            self._road_lanes(exit),
            *(
                len(self._lanes_for(arm, turn))
                for arm in self.arms
                for turn, to in self.exits(arm).items()
                if to == exit
            ),
        )

    @cached_property
    def links(self) -> tuple[Link, ...]:
        links = []
        for arm in self.arms:
            exits = self.exits(arm)
            for turn, exit in exits.items():
                opposed = turn == "left" and "ahead" in exits
                protected = opposed and bool(self.turn_lanes)
                phase = (0 if on_main_road(arm) else 2) + protected
                movement = 2 * phase + (arm in ("east", "north"))
                shift = self.lanes_out(exit) - self.lanes_in(arm) if turn == "left" else 0
                links += [
                    Link(arm, lane, exit, lane + shift, movement, opposed and not protected)
                    for lane in self._lanes_for(arm, turn)
                ]
        return tuple(links)

    @cached_property
    def phases(self) -> tuple[int, ...]:
        """The phases that this intersection has."""
        return tuple(sorted({link.phase for link in self.links}))

    def meaning(self, phase: int) -> int:
        """A left-turn phase that the intersection lacks stands for its road's only phase."""
        return phase if phase in self.phases else phase - 1

    def _road_lanes(self, arm: str) -> int:
        return self.main_lanes if on_main_road(arm) else self.side_lanes

    def _lanes_for(self, arm: str, turn: str) -> range:
        count = self.lanes_in(arm)
        if "ahead" not in self.exits(arm):  # the stem of a T: half of its lanes turn each way
            return range(count // 2, count) if turn == "left" else range((count + 1) // 2)
        if turn == "ahead":
            return range(self._road_lanes(arm))
        return range(count - 1, count) if turn == "left" else range(1)
