"""Any task of the suite, one dm_control environment per slot."""

from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np
from dm_control.rl import control

from gengap.simulators.base import Point, Simulator, Step
from gengap.simulators.dmc.camera import Cameras
from gengap.simulators.dmc.suite import SuiteTask, flatten, start


@dataclass
class _Episode:
    env: control.Environment
    steps_left: int
    unstable: bool


class PlainSimulator(Simulator):
    def __init__(
        self,
        suite: SuiteTask,
        environment: Callable[[Point, int], control.Environment],
        observation_size: int,
        action_repeat: int,
    ) -> None:
        self._suite, self._environment, self._action_repeat = suite, environment, action_repeat
        self._blank = np.zeros(observation_size, np.float32)
        self._episodes: dict[int, _Episode] = {}
        self._cameras = Cameras(suite)

    def reset(self, slot: int, point: Point, seed: int) -> np.ndarray:
        env = self._environment(point, seed)
        observation = start(env)
        self._episodes[slot] = _Episode(env, self._suite.control_steps, observation is None)
        self._cameras.follow(slot, point, seed)
        return self._blank.copy() if observation is None else observation

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        rows = [self._step(self._episodes[s], a) for s, a in zip(slots, actions, strict=True)]
        return Step(*(np.array(column) for column in zip(*rows, strict=True)))

    def _step(self, episode: _Episode, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool]:
        total = 0.0
        for _ in range(self._action_repeat):
            try:
                result = episode.env.step(action)
            except (control.PhysicsError, mujoco.FatalError):
                episode.unstable = True
            if episode.unstable:
                return self._blank, np.nan, True, False
            total += float(result.reward)
            episode.steps_left -= 1
            if result.last() or not episode.steps_left:
                break
        return flatten(result.observation), total, result.discount == 0, not episode.steps_left

    def outside_forces(self, slot: int) -> np.ndarray:
        return self._episodes[slot].env.physics.data.xfrc_applied

    def render(self, slot: int) -> np.ndarray:
        return self._cameras.picture(slot, self._episodes[slot].env.physics.data.qpos)

    def close(self) -> None:
        self._cameras.close()
