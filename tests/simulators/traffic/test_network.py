"""Every geometry, judged by SUMO's own junction model and outputs."""

from contextlib import closing
from itertools import combinations, groupby, permutations
from xml.etree import ElementTree

import numpy as np
import pytest
from intersections import GRID, at_random, delay, intersection

from gengap.simulators.traffic.layout import Layout
from gengap.simulators.traffic.scenario import GEOMETRY

EXTREMES = [(4, 8, 8, 1), (4, 6, 5, 0), (3, 5, 4, 0), (3, 1, 4, 1), (4, 1, 3, 0)]
GEOMETRIES = GRID + [dict(zip(GEOMETRY, values, strict=True)) for values in EXTREMES]
every_geometry = pytest.mark.parametrize(
    "geometry", GEOMETRIES, ids=lambda geometry: "-".join(map(str, geometry.values()))
)


def lights_by_second(path):
    return [row.get("state") for row in ElementTree.parse(path).iter("tlsState")]


def recording_lights(directory):
    (directory / "record.xml").write_text(
        '<additional><timedEvent type="SaveTLSStates" source="centre" dest="lights.xml"/>'
        "</additional>"
    )
    return f"--additional-files={directory / 'record.xml'}"


@every_geometry
def test_every_movement_is_served(geometry, tmp_path):
    world = intersection(main_flow=500, side_flow=400)
    trips, statistics = tmp_path / "trips.xml", tmp_path / "statistics.xml"
    options = [f"--tripinfo-output={trips}", f"--statistic-output={statistics}"]
    policy = world.controllers["fixed_time"](world, geometry)
    delay(world, policy, geometry, sumo_options=[*options, "--collision.check-junctions"])

    served = {
        (trip.get("departLane").split("_")[1], trip.get("arrivalLane").split("_")[1])
        for trip in ElementTree.parse(trips).iter("tripinfo")
    }
    arms = ["west", "east", "south", "north"][: geometry["approaches"]]
    assert served == set(permutations(arms, 2))
    if geometry["turn_lanes"]:  # or a left turn may still be clearing when the next green begins
        assert ElementTree.parse(statistics).find("safety").get("collisions") == "0"


@every_geometry
def test_no_conflicting_movements_have_priority_together(geometry, tmp_path):
    from gengap.simulators.traffic.network import network_xml

    network = ElementTree.fromstring(network_xml(Layout(**geometry)))
    requests = network.findall("junction[@id='centre']/request")
    foes, yields = ([row.get(key)[::-1] for row in requests] for key in ("foes", "response"))
    assert any("1" in row for row in foes)

    world = intersection(main_flow=1, side_flow=1)
    delay(world, at_random(0), geometry, sumo_options=[recording_lights(tmp_path)])
    shown = set(lights_by_second(tmp_path / "lights.xml"))
    for lights in shown:
        for a, b in combinations([i for i, light in enumerate(lights) if light != "r"], 2):
            if foes[a][b] == "1":
                assert any(
                    lights[minor] in "gy" and yields[minor][major] == "1"
                    for minor, major in [(a, b), (b, a)]
                ), (lights, a, b)
    assert all(any(lights[link] in "Gg" for lights in shown) for link in range(len(requests)))


@every_geometry
def test_lanes_are_as_stated_and_all_lead_somewhere(geometry):
    from gengap.simulators.traffic.network import network_xml

    network = ElementTree.fromstring(network_xml(Layout(**geometry)))
    for arm, road in [("east", "main_lanes"), ("south", "side_lanes")]:
        lanes = network.findall(f"edge[@id='from_{arm}']/lane")
        assert len(lanes) == geometry[road] + geometry["turn_lanes"]
        connections = network.findall(f"connection[@from='from_{arm}']")
        assert {each.get("fromLane") for each in connections} == {x.get("index") for x in lanes}
        lefts = {each.get("fromLane") for each in connections if each.get("dir") == "l"}
        assert str(len(lanes) - 1) in lefts


@pytest.mark.parametrize(
    ("decision", "yellow", "green"), [(10, 3, 7), (9, 4, 5), (1, 3, 5), (2, 4, 6), (3, 3, 6)]
)
def test_every_green_lasts_its_minimum_and_ends_in_a_whole_yellow(
    decision, yellow, green, tmp_path
):
    world = intersection(decision_seconds=decision, yellow_seconds=yellow)
    delay(world, at_random(1), {}, sumo_options=[recording_lights(tmp_path)])
    for link in zip(*lights_by_second(tmp_path / "lights.xml"), strict=True):
        spells = [(light, len(list(run))) for light, run in groupby("".join(link).lower())]
        order = "".join(light for light, _ in spells)
        assert "gyr" in order
        assert order in "gyr" * len(order)
        assert {seconds for light, seconds in spells[:-1] if light == "y"} == {yellow}
        assert min(seconds for light, seconds in spells[:-1] if light == "g") == green


def test_a_missing_phase_acts_and_looks_like_its_roads_only_phase():
    point, seen = {"approaches": 3, "turn_lanes": 0}, []
    with closing(intersection().simulator(1)) as simulator:
        for actions in ([0, 0, 2, 2, 0, 2], [1, 0, 3, 2, 1, 3]):
            simulator.reset(0, point, 0)
            seen.append([simulator.step([0], [action]).observation for action in actions])
    np.testing.assert_array_equal(*seen)
    main, main_left, side, side_left = seen[0][-1].reshape(4, 2, -1)
    np.testing.assert_array_equal([main, side], [main_left, side_left])
    assert side[0].any()
    assert not side[1].any()  # no northern arm
