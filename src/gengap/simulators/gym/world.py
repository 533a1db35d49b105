"""Gymnasium environments, registered or the user's own, as worlds."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.registration import load_env_creator

from gengap.errors import GengapError, unknown
from gengap.model.world import WorldSpec
from gengap.plugins import import_object
from gengap.simulators.base import Point, Simulator, World
from gengap.simulators.gym import mujoco_model
from gengap.simulators.gym.simulator import GymSimulator
from gengap.simulators.gym.spaces import flat, supported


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
            self.observation_space = flat(env.observation_space)
            self.action_space = supported(env.action_space)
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
        return GymSimulator(self.environment, self.action_space, self.action_repeat)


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
