"""Any Gymnasium environment, one for each slot."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from gengap.errors import GengapError
from gengap.simulators.base import Point, Simulator, Step
from gengap.simulators.gym import mujoco_model
from gengap.simulators.gym.spaces import supported

MAX_STEPS = 100_000
"""Of one episode."""


class GymSimulator(Simulator):
    def __init__(
        self, environment: Callable[[Point], gym.Env], actions: spaces.Space, action_repeat: int
    ) -> None:
        self._environment, self._actions, self._action_repeat = environment, actions, action_repeat
        self._envs: dict[int, gym.Env] = {}
        self._points: dict[int, Point] = {}
        self._infos: dict[int, dict[str, Any]] = {}
        self._lengths: dict[int, int] = {}

    def reset(self, slot: int, point: Point, seed: int) -> np.ndarray:
        if self._points.get(slot) != point:
            if slot in self._envs:
                self._envs.pop(slot).close()
            self._envs[slot], self._points[slot] = self._environment(point), dict(point)
            if supported(self._envs[slot].action_space) != self._actions:
                raise GengapError(f"all instances must share their action bounds, unlike {point}")
        env, self._lengths[slot] = self._envs[slot], 0
        return np.array(spaces.flatten(env.observation_space, env.reset(seed=seed)[0]), np.float32)

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        rows = [self._step(slot, action) for slot, action in zip(slots, actions, strict=True)]
        observation, reward, terminated, truncated = zip(*rows, strict=True)
        rewards = np.array(reward, np.float64)
        ended = np.array(terminated, bool) | np.isnan(rewards)
        return Step(np.array(observation, np.float32), rewards, ended, np.array(truncated, bool))

    def _step(self, slot: int, action: np.ndarray) -> tuple[Any, float, bool, bool]:
        env, total = self._envs[slot], 0.0
        for _ in range(self._action_repeat):
            observation, reward, terminated, truncated, self._infos[slot] = env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
        self._lengths[slot] += 1
        if self._lengths[slot] >= MAX_STEPS and not (terminated or truncated):
            raise GengapError(f"an episode did not end in {MAX_STEPS:,} steps: add a time limit")
        if mujoco_model.is_unstable(env.unwrapped):
            total = np.nan
        return spaces.flatten(env.observation_space, observation), total, terminated, truncated

    def score(self, slot: int, total_reward: float) -> float:
        return self._infos[slot].get("episode_score", total_reward)

    def close(self) -> None:
        for env in self._envs.values():
            env.close()
