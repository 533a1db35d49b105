"""Observation noise, action noise and action delay, around any world."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from gengap.errors import GengapError
from gengap.model.world import WorldSpec
from gengap.simulators.base import Point, Simulator, Step, World


class DisturbedWorld(World):
    def __init__(self, spec: WorldSpec, inner: World) -> None:
        super().__init__(spec)
        self.inner = inner
        self.kinds = {name: t.disturbance for name, t in spec.targets.items() if t.disturbance}
        self.observation_space = spaces.Box(-np.inf, np.inf, inner.observation_space.shape)
        self.action_space = inner.action_space
        self.lower_is_better = inner.lower_is_better
        self.lowest_return, self.highest_return = inner.lowest_return, inner.highest_return
        self.max_slots, self.step_seconds = inner.max_slots, inner.step_seconds
        self.whole_parameters = inner.whole_parameters | {
            name for name, kind in self.kinds.items() if kind == "action_delay"
        }
        self.controllers = inner.controllers

    def stock_value(self, parameter: str) -> float:
        return 0 if parameter in self.kinds else self.inner.stock_value(parameter)

    def check(self, point: Point) -> None:
        levels, rest = self.split(point)
        if min(levels.values(), default=0) < 0:
            raise GengapError(f"a disturbance cannot be negative: {levels}")
        self.inner.check(rest)

    def split(self, point: Point) -> tuple[Point, Point]:
        """The level of each kind of disturbance, and the inner world's part of the point."""
        levels: Point = {self.kinds[name]: point[name] for name in point if name in self.kinds}
        return levels, {name: point[name] for name in point if name not in self.kinds}

    def simulator(self, slots: int) -> Simulator:
        return _DisturbedSimulator(self, self.inner.simulator(slots))


@dataclass
class _Disturbance:
    """The disturbances of one episode."""

    space: spaces.Box | spaces.Discrete
    seed: int
    observation_noise: float = 0
    action_noise: float = 0
    action_delay: float = 0

    def __post_init__(self) -> None:
        # A stream each, so that one kind of noise is the same whatever the level of the other.
        self._sensor, self._motor = np.random.default_rng(self.seed).spawn(2)
        space = self.space
        idle = 0 if isinstance(space, spaces.Discrete) else np.clip(0, space.low, space.high)
        self._pending = deque([idle] * int(self.action_delay))

    def observed(self, observation: np.ndarray) -> np.ndarray:
        if not self.observation_noise:
            return observation
        noise = self._sensor.standard_normal(observation.shape, np.float32)
        return observation + np.float32(self.observation_noise) * noise

    def applied(self, action: np.ndarray) -> np.ndarray:
        self._pending.append(np.copy(action))
        action, space = np.asarray(self._pending.popleft()), self.space
        if not self.action_noise:
            return action
        if isinstance(space, spaces.Discrete):
            chance, other = self._motor.random(), self._motor.integers(int(space.n))
            return np.asarray(other) if chance < self.action_noise else action
        spread = self.action_noise * (space.high - space.low) / 2
        return np.clip(self._motor.normal(action, spread), space.low, space.high)


class _DisturbedSimulator(Simulator):
    def __init__(self, world: DisturbedWorld, inner: Simulator) -> None:
        self._world, self._inner = world, inner
        self._episodes: dict[int, _Disturbance] = {}

    def reset(self, slot: int, point: Point, seed: int) -> np.ndarray:
        levels, rest = self._world.split(point)
        self._episodes[slot] = episode = _Disturbance(self._world.action_space, seed, **levels)
        return episode.observed(self._inner.reset(slot, rest, seed))

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        episodes = [self._episodes[slot] for slot in slots]
        applied = [each.applied(action) for each, action in zip(episodes, actions, strict=True)]
        step = self._inner.step(slots, np.array(applied, actions.dtype))
        seen = [each.observed(row) for each, row in zip(episodes, step.observation, strict=True)]
        return step._replace(observation=np.array(seen))

    def score(self, slot: int, total_reward: float) -> float:
        return self._inner.score(slot, total_reward)

    def render(self, slot: int) -> np.ndarray:
        return self._inner.render(slot)

    def close(self) -> None:
        self._inner.close()
