"""How a robot moves: its falls, its tracking errors, its power and its motors' saturation."""

from collections.abc import Callable, Iterator

import numpy as np

from gengap.report.view import View
from gengap.report.words import listed, number, percent
from gengap.spec.measure import TERMINATED


def _in(unit: str) -> Callable[[float], str]:
    return lambda value: f"{number(value, 2)} {unit}"


_COMMAND = ("m/s forward", "m/s sideways", "rad/s of turning")
_VALUES = {
    "speed_error": ("the tracking error is", _in("m/s")),
    "yaw_error": ("the yaw rate is off by", _in("rad/s")),
    "power": ("the motors' power is", _in("W")),
    "saturation": ("their saturation (the share of steps at the torque limit) is", percent),
}


def is_robot(view: View) -> bool:
    return view.family.world.kind == "robot"


def what_return_is(view: View) -> Iterator[str]:
    if not (robot := view.family.world.robot):
        return
    ends = (" to ".join(map(number, dict.fromkeys(np.ravel(x)))) for x in robot.command or ())
    command = [f"{text} {words}" for text, words in zip(ends, _COMMAND, strict=False)]
    varied = any(target.robot == "speed" for target in view.family.world.targets.values())
    yield (
        f"Each episode is a simulation of {number(robot.seconds)} s"
        + f", with a command of {listed(command)}" * (bool(command) and not varied)
        + ". The return adds up how closely the robot follows the commanded velocity, with at most "
        "1 for each step. A fall ends the episode."
    )


def falls(view: View) -> Iterator[tuple[str, float, float]]:
    """Each agent, with the share of its episodes that fall at nominal and over the family."""
    if is_robot(view) and "recorded" in view.tables:
        rows = view.rows("recorded").dropna(subset=["nominal", "overall"])
        for row in rows[rows["value"] == TERMINATED].itertuples():
            yield row.agent, row.nominal, row.overall


def motion(view: View) -> Iterator[str]:
    if not is_robot(view) or "recorded" not in view.tables:
        return
    for agent, rows in view.rows("recorded").groupby("agent", sort=False):
        means = rows.dropna(subset=["nominal", "overall"]).set_index("value")
        if not {TERMINATED, "is_success", *_VALUES} <= set(means.index):
            continue
        nominal, overall = means["nominal"], means["overall"]
        yield (
            f"{view.agent(str(agent))} falls in {percent(overall[TERMINATED])} of the episodes "
            f"over the family ({percent(nominal[TERMINATED])} at nominal). It stays up and follows "
            f"the command in {percent(overall['is_success'])} "
            f"({percent(nominal['is_success'])} at nominal)."
        )
        parts = (
            f"{words} {text(overall[name])} ({text(nominal[name])})"
            for name, (words, text) in _VALUES.items()
        )
        yield f"On average, with nominal in brackets, {listed(parts)}."
