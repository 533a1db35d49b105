"""A room to keep at 20 degrees, and a thermostat for it."""

import os
import signal

import gymnasium as gym
import numpy as np
from walls import LEAK


class Room(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Box(0, 1, (1,))
    steps = 0

    def __init__(self, power=4.0):
        self.power = power

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.warmth = 0, self.np_random.uniform(10, 25)
        return np.array([self.warmth], np.float32), {}

    def step(self, action):
        Room.steps += 1
        if str(Room.steps) == os.environ.get("INTERRUPT_AT"):
            signal.raise_signal(signal.SIGTERM)
        self.time += 1
        self.warmth += self.power * np.ravel(action)[0] - LEAK * (self.warmth - 5)
        reward = np.exp(-abs(self.warmth - 20) / 3)
        return np.array([self.warmth], np.float32), reward, False, self.time >= 20, {}


class Switched(Room):
    action_space = gym.spaces.Discrete(2)


def thermostat(observation):
    return np.clip(0.4 + 0.2 * (20 - observation), 0, 1)
