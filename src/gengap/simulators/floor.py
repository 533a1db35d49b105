"""What a task gives to a policy that has learned nothing."""

from contextlib import closing

import numpy as np

from gengap.model.family import Family
from gengap.simulators.base import World
from gengap.simulators.rollout import idle_action, play, random_action
from gengap.simulators.seeds import evaluation_seed

EPISODES = 10


def measured_floor(world: World, family: Family) -> float | None:
    """The better mean score of zero and of random actions, on the nominal instance.

    Episodes with a fault are left out. None if all had one.
    """
    space, point, rng = world.action_space, family.points[family.nominal], np.random.default_rng(0)
    policies = (
        lambda observation: np.array([idle_action(space)] * len(observation)),
        lambda observation: random_action(space, rng, len(observation)),
    )
    seeds = [evaluation_seed(0, episode) for episode in range(EPISODES)]
    size = min(EPISODES, world.max_slots or EPISODES)
    batches = [seeds[start : start + size] for start in range(0, EPISODES, size)]
    means = []
    with closing(world.simulator(size)) as simulator:
        for policy in policies:
            scores = np.hstack([play(world, simulator, policy, point, b).score for b in batches])
            if (sound := scores[~np.isnan(scores)]).size:
                means.append(float(sound.mean()))
    return (min if family.lower_is_better else max)(means, default=None)
