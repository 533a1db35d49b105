"""From a layout to a SUMO network, by way of netconvert."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import sumo

from gengap.simulators.traffic.layout import Layout

JUNCTION = "centre"
SPEED_LIMIT = 13.89  # m/s: 50 km/h
APPROACH_METRES = 200
EXIT_METRES = 50  # enough to regain the speed limit; every further metre only costs time

_DIRECTIONS = {"west": (-1, 0), "south": (0, -1), "east": (1, 0), "north": (0, 1)}


def way_in(arm: str) -> str:
    return f"from_{arm}"


def way_out(arm: str) -> str:
    return f"to_{arm}"


@cache
def network_xml(layout: Layout) -> bytes:
    """Built once per process and kept in memory, so that concurrent jobs share no file."""
    with TemporaryDirectory(prefix="gengap-") as directory:
        command = [str(Path(sumo.SUMO_HOME, "bin", "netconvert")), "--output-file=net.xml"]
        command += ["--no-turnarounds", "--xml-validation=never"]
        for tag, rows in _description(layout).items():
            root = ElementTree.Element(f"{tag}s")
            for row in rows:
                ElementTree.SubElement(root, tag, {key: str(value) for key, value in row.items()})
            ElementTree.ElementTree(root).write(Path(directory, f"{tag}.xml"))
            command.append(f"--{tag}-files={tag}.xml")
        subprocess.run(command, cwd=directory, check=True, stdout=subprocess.DEVNULL)
        return Path(directory, "net.xml").read_bytes()


def _description(layout: Layout) -> dict[str, list[dict[str, object]]]:
    """The attributes of netconvert's plain XML elements, by tag."""
    nodes: list[dict[str, object]] = [{"id": JUNCTION, "x": 0, "y": 0, "type": "traffic_light"}]
    edges: list[dict[str, object]] = []
    for arm in layout.arms:
        x, y = _DIRECTIONS[arm]
        nodes.append({"id": arm, "x": x * APPROACH_METRES, "y": y * APPROACH_METRES})
        for name, start, end, lanes, metres in [
            (way_in(arm), arm, JUNCTION, layout.lanes_in(arm), APPROACH_METRES),
            (way_out(arm), JUNCTION, arm, layout.lanes_out(arm), EXIT_METRES),
        ]:
            road = {"numLanes": lanes, "length": metres, "speed": SPEED_LIMIT}
            edges.append({"id": name, "from": start, "to": end, **road})
    connections: list[dict[str, object]] = [
        {
            "from": way_in(link.arm),
            "fromLane": link.lane,
            "to": way_out(link.exit),
            "toLane": link.exit_lane,
        }
        for link in layout.links
    ]
    return {"node": nodes, "edge": edges, "connection": connections}
