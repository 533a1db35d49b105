"""Gymnasium environments, registered or the user's own, as worlds."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.registration import load_env_creator

from gengap.errors import GengapError, unknown
from gengap.model.world import WorldSpec
from gengap.plugins import import_object
from gengap.simulators.base import Point, Simulator, Step, World
from gengap.simulators.gym import mujoco_model

MAX_STEPS = 100_000
"""Of one episode."""


class GymWorld(World):
    def __init__(self, spec: WorldSpec) -> None:
        super().__init__(spec)
        self.action_repeat = spec.repeat
        self._construct, creator, registered = _constructor(spec)
        signature = inspect.signature(creator).parameters
        self._defaults = {name: each.default for name, each in signature.items()} | registered
        if not any(each.kind is each.VAR_KEYWORD for each in signature.values()):
            self._check_arguments()
        with self.environment({}) as env:
            self._check_targets(env.unwrapped)
            self.observation_space = _flat(env.observation_space)
            self.action_space = _supported(env.action_space)
            self.step_seconds = self.action_repeat / (env.metadata.get("render_fps") or 30)

    def _check_arguments(self) -> None:
        varied = filter(None, (target.argument for target in self.spec.targets.values()))
        for argument in (*self.spec.arguments, *varied):
            if argument not in self._defaults:
                raise unknown(f"argument of {self.spec.name}", argument, self._defaults)

    def _check_targets(self, env: gym.Env) -> None:
        for target in self.spec.targets.values():
            if target.attribute:
                _numeric_attribute(env, target.attribute)
            elif target.mujoco:
                mujoco_model.check(env, target)

    def environment(self, point: Point) -> gym.Env:
        """A new environment with the point's values in force."""
        targets, arguments = self.spec.targets, dict(self.spec.arguments)
        for name, value in point.items():
            if argument := targets[name].argument:
                relative = targets[name].relative
                arguments[argument] = value * self._default(argument) if relative else value
        env = self._construct(**arguments)
        core, attributes = env.unwrapped, {}
        for name, value in point.items():
            if attribute := targets[name].attribute:
                stock = _numeric_attribute(core, attribute)
                attributes[attribute] = value * stock if targets[name].relative else value
        _set_attributes(core, attributes)
        if any(targets[name].mujoco for name in point):
            mujoco_model.recompile(core, targets, point)
        return env

    def _default(self, argument: str) -> float:
        value = (self._defaults | self.spec.arguments).get(argument)
        if not isinstance(value, int | float):
            raise GengapError(f"argument {argument!r} has no numeric default: state `nominal`")
        return value

    def stock_value(self, parameter: str) -> float:
        target = self.spec.targets[parameter]
        if target.argument:
            return self._default(target.argument)
        with self.environment({}) as env:
            if target.mujoco:
                return mujoco_model.stock_value(env.unwrapped, target)
            return _numeric_attribute(env.unwrapped, str(target.attribute))

    def simulator(self, slots: int) -> Simulator:
        return _GymSimulator(self)


def _constructor(spec: WorldSpec) -> tuple[Callable[..., gym.Env], Callable, dict[str, Any]]:
    """What builds the environment, what takes its arguments, and their registered values."""
    if spec.kind == "python":
        own = import_object(spec.name)
        return own, own, {}
    if spec.name not in gym.registry:
        raise unknown("Gymnasium environment", spec.name, gym.registry)
    entry = gym.registry[spec.name]
    creator: Any = entry.entry_point
    return (
        partial(gym.make, spec.name, disable_env_checker=True),
        load_env_creator(creator) if isinstance(creator, str) else creator,
        entry.kwargs | {"max_episode_steps": entry.max_episode_steps},
    )


def _set_attributes(env: gym.Env, values: dict[str, float]) -> None:
    for name, value in values.items():
        setattr(env, name, value)
    if isinstance(env, CartPoleEnv):  # its constructor caches these two
        env.total_mass = values.get("total_mass", env.masspole + env.masscart)
        env.polemass_length = values.get("polemass_length", env.masspole * env.length)


def _numeric_attribute(env: gym.Env, name: str) -> float:
    values = {key: getattr(env, key, None) for key in dir(env) if "np_random" not in key}
    numeric = {key: x for key, x in values.items() if isinstance(x, int | float | np.number)}
    if name not in numeric:
        raise unknown(f"numeric attribute of {type(env).__name__}", name, numeric)
    return float(numeric[name])


def _flat(space: gym.Space) -> spaces.Box:
    flat = spaces.flatten_space(space)
    if not isinstance(flat, spaces.Box):
        raise GengapError(f"observations must flatten to a vector, which {space} does not")
    return spaces.Box(flat.low.astype(np.float32), flat.high.astype(np.float32))


def _supported(space: gym.Space) -> spaces.Box | spaces.Discrete:
    if isinstance(space, spaces.Discrete) and space.start == 0:
        return spaces.Discrete(int(space.n))
    if isinstance(space, spaces.Box) and len(space.shape) == 1 and space.is_bounded():
        return _flat(space)
    raise GengapError(f"actions must be a bounded vector or Discrete(n), not {space}")


class _GymSimulator(Simulator):
    def __init__(self, world: GymWorld) -> None:
        self._world = world
        self._envs: dict[int, gym.Env] = {}
        self._points: dict[int, Point] = {}
        self._infos: dict[int, dict[str, Any]] = {}
        self._lengths: dict[int, int] = {}

    def reset(self, slot: int, point: Point, seed: int) -> np.ndarray:
        if self._points.get(slot) != point:
            if slot in self._envs:
                self._envs.pop(slot).close()
            self._envs[slot], self._points[slot] = self._world.environment(point), dict(point)
            if _supported(self._envs[slot].action_space) != self._world.action_space:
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
        for _ in range(self._world.action_repeat):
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
