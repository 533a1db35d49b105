"""Seeded arrivals: a Poisson process for every way through the intersection."""

from typing import NamedTuple

import numpy as np

from gengap.simulators.traffic.layout import PHASES, on_main_road
from gengap.simulators.traffic.scenario import Scenario

TURN_SHARES = {"right": 0.15, "ahead": 0.7, "left": 0.15}
"""Where an arm lacks a turn, the others grow in proportion."""


class Trip(NamedTuple):
    depart: int  # the second at which the vehicle wants to enter
    arm: str
    exit: str


def route_flows(scenario: Scenario) -> dict[tuple[str, str], float]:
    """Vehicles an hour, by arm and exit."""
    layout = scenario.layout
    flows: dict[tuple[str, str], float] = {}
    for arm in layout.arms:
        flow = scenario.main_flow if on_main_road(arm) else scenario.side_flow
        exits = layout.exits(arm)
        possible = sum(TURN_SHARES[turn] for turn in exits)
        flows |= {(arm, exit): flow * TURN_SHARES[turn] / possible for turn, exit in exits.items()}
    return flows


def busiest_lane_flows(scenario: Scenario) -> np.ndarray:
    """By phase, the vehicles an hour on each lane of its busier arm."""
    layout, flows = scenario.layout, route_flows(scenario)
    loads = np.zeros(len(PHASES))
    for phase in layout.phases:
        for arm in layout.arms:
            if links := [link for link in layout.links if (link.phase, link.arm) == (phase, arm)]:
                flow = sum(flows[arm, exit] for exit in sorted({link.exit for link in links}))
                loads[phase] = max(loads[phase], flow / len({link.lane for link in links}))
    return loads


def draw_trips(scenario: Scenario, rng: np.random.Generator) -> list[Trip]:
    """The trips of one episode, in order of departure."""
    seconds, trips = scenario.episode_seconds, []
    for route, flow in route_flows(scenario).items():
        departures = rng.integers(seconds, size=rng.poisson(flow * seconds / 3600))
        trips += [Trip(depart, *route) for depart in departures.tolist()]
    return sorted(trips)
