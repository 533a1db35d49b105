"""Environments with the habits of real ones: shared state, NaNs, errors and hangs."""

import os
import sys
import time

import gymnasium as gym
import numpy as np


class Cart(gym.Env):
    """Moves `pace` x action a step and earns its position: 15 x pace at full speed."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, pace=1.0):
        self.pace = pace

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.time = 0.0, 0
        return self.observe(), {}

    def step(self, action):
        self.x += self.pace * float(action[0])
        self.time += 1
        return self.observe(), self.x, False, self.time >= 5, {}

    def observe(self):
        return np.float32([self.x])


def ahead(observation):
    return np.ones((len(observation), 1))


ENGINE = {}


def in_engine(key):
    return property(lambda self: ENGINE[key], lambda self, value: ENGINE.update({key: value}))


class SharedPosition(Cart):
    x = in_engine("x")


class SharedSetting(Cart):
    pace = in_engine("pace")


class SharedGenerator(Cart):
    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)  # noqa: NPY002
        return super().reset(seed=seed)

    def observe(self):
        return np.float32([np.random.rand()])  # noqa: NPY002


class SharedConnection(Cart):
    """Closing any copy disconnects all."""

    def __init__(self, pace=1.0):
        self.pace, ENGINE["connected"] = pace, True

    def observe(self):
        return np.float32([ENGINE["connected"]])

    def close(self):
        ENGINE["connected"] = False


class SharedClock(Cart):
    """Nothing shows it before an episode's end."""

    time = in_engine("time")

    def step(self, action):
        return *super().step(action)[:3], self.time >= 700, {}


class SingleLicence(Cart):
    def __init__(self, pace=1.0):
        if ENGINE.get("licensed"):
            raise RuntimeError("the licence is in use")
        self.pace, ENGINE["licensed"] = pace, True

    def close(self):
        ENGINE["licensed"] = False


class Worn(Cart):
    """Each episode leaves it slower."""

    def reset(self, *, seed=None, options=None):
        self.pace *= 0.9
        return super().reset(seed=seed)


class Careless(Cart):
    def __init__(self, settings, pace=1.0):
        self.pace, self.gain = pace, settings.pop("gain")

    def step(self, action):
        action *= self.gain
        return super().step(action)


class Troubled(Cart):
    """At pace 2 and step `when`, does what `how` says."""

    def __init__(self, pace=1.0, how="raise", when=3):
        self.pace, self.how, self.when = pace, how, when

    def observe(self):
        if (self.pace, self.time) != (2, self.when):
            return super().observe()
        if self.how == "raise":
            raise KeyError("gearbox")
        if self.how == "exit":
            sys.exit()
        if self.how == "crash":
            os._exit(1)
        while self.how == "hang":
            try:
                time.sleep(60)
            except Exception:
                continue
        return np.float32([self.how])


class Errand(Cart):
    """Ends on reaching 3, and reports how it went in one dict that it fills again and again."""

    def __init__(self, pace=1.0):
        self.pace, self.info = pace, {}

    def step(self, action):
        observation, reward, _, truncated, _ = super().step(action)
        arrived = self.x >= 3
        self.info |= {"x": np.float32([self.x]), "cost": {"fuel": self.pace}, "gear": "first"}
        if arrived or truncated:
            self.info["is_success"] = np.bool_(arrived)
        return observation, reward, arrived, truncated, self.info


def family(name, paces=(1.0, 2.0, 3.0), **arguments):
    parameters = {"pace": {"values": list(paces)}}
    return {"python": f"awkward:{name}", "arguments": arguments, "parameters": parameters}
