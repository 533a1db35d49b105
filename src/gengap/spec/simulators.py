"""The simulators that a family can name. One more takes its folder in `simulators/` and a row."""

from collections.abc import Callable, Mapping
from typing import NamedTuple


class Effort(NamedTuple):
    """Roughly what a task costs on one slow core, from which its jobs are sized."""

    step_seconds: float
    observation_size: int = 64
    episode_steps: int = 500
    action_size: int = 8


class SimulatorKind(NamedTuple):
    world: str
    """The import path of its `World`. It is imported on use, so that dry runs stay light."""
    effort: Effort
    effort_by_prefix: Mapping[str, Effort] = {}
    """The efforts of tasks that differ, by the part of their name before the first hyphen."""
    action_repeat: int = 1
    """Control steps per agent step, unless the study says otherwise."""
    shares_state: bool = False
    """A process can play only one of its episodes at a time."""
    threaded: bool = False
    """A step of many episodes can use several cores."""
    reads_no_files: bool = False
    """None of its tasks reads a file of the user's. Only such tasks train in one process, because
    each run is taken to depend on all that its process read."""
    packages: tuple[str, ...] = ("mujoco",)
    """The installed packages that do the simulating. An upgrade of one evaluates again."""
    user_code: Callable[[str], str | None] = lambda name: None
    """From a task's name to the import path of the user's own code behind it, if there is any."""


def _registering_module(name: str) -> str | None:
    """Gymnasium's id `module:Env-v0` says which module registers the environment."""
    module, colon, _ = name.partition(":")
    return f"{module}:__name__" if colon else None


SIMULATORS = {
    "dm_control": SimulatorKind(
        "gengap.simulators.dmc.world:DmcWorld",
        Effort(2e-4, 17),
        {
            "fish": Effort(4e-4, 24),
            "humanoid": Effort(1e-3, 67),
            "manipulator": Effort(1e-3, 44),
            "swimmer": Effort(1.5e-3, 61),
            "walker": Effort(6e-4, 24),
        },
        action_repeat=2,
        threaded=True,
        reads_no_files=True,
        packages=("dm_control", "mujoco"),
    ),
    "gymnasium": SimulatorKind(
        "gengap.simulators.gym.world:GymWorld",
        Effort(2e-4, episode_steps=1000),
        {
            "Acrobot": Effort(3e-5, 6),
            "CartPole": Effort(1e-5, 4),
            "MountainCar": Effort(1e-5, 2, 200),
            "MountainCarContinuous": Effort(1e-5, 2, 1000),
            "Pendulum": Effort(1e-5, 3, 200),
        },
        packages=("gymnasium", "mujoco"),
        user_code=_registering_module,
    ),
    "python": SimulatorKind(
        "gengap.simulators.gym.world:GymWorld",
        Effort(1e-3, episode_steps=1000),
        packages=("gymnasium", "mujoco"),
        user_code=lambda name: name,
    ),
    "robot": SimulatorKind(
        "gengap.simulators.robot.world:RobotWorld", Effort(3e-4, 48, 250, 12), threaded=True
    ),
    "traffic": SimulatorKind(
        "gengap.simulators.traffic.world:TrafficWorld",
        Effort(2e-2),
        shares_state=True,
        packages=("eclipse-sumo", "libsumo"),
    ),
}
"""The simulators, by the key that names each in a family's definition."""
