"""Short trainings on the native engine."""

import io

import gymnasium as gym
import numpy as np
import pytest
import strict_device
import torch
import toys

from gengap.policies.outside import load_policy
from gengap.simulators.build import build_world
from gengap.simulators.rollout import play
from gengap.spec.world import WorldSpec
from gengap.training.engine import Machine
from gengap.training.native import Population, build_trainer

CASES = [
    ("Follow", "ppo"),
    ("Choose", "ppo"),
    ("Follow", "sac"),
    ("Follow", "ddpg"),
    ("Follow", "td3"),
    ("Choose", "dqn"),
    ("Follow", "simba"),
]
every_case = pytest.mark.parametrize(
    ("toy", "algorithm", "stated"),
    [(*case, {}) for case in CASES] + [("Choose", "dqn", {"network": "native_toys:SharedScorer"})],
)
STACKED = Machine(strict_device.NAME)


class Steady(toys.Follow):
    """A reward of 1 whatever happens, for five steps. Then a time limit, or a true end."""

    def __init__(self, terminates=False, discrete=False, reward=1.0):
        self.terminates, self.reward = terminates, reward
        if discrete:
            self.action_space = gym.spaces.Discrete(2)

    def step(self, action):
        self.time += 1
        over = self.time >= 5
        return self._observe(), self.reward, over and self.terminates, over, {}

    def _observe(self):
        return np.array([self.time % 5, 1], np.float32)


class Ragged(toys.Follow):
    """Episodes end at different times, so the slots fall out of step."""

    def step(self, action):
        observation, reward, _, truncated, info = super().step(action)
        return observation, reward, self.cue > 0.8, truncated, info


class Paid(Ragged):
    """Its rewards are multiplied by `size`."""

    def __init__(self, size):
        super().__init__()
        self.size = size

    def _reward(self, action):
        return self.size * super()._reward(action)


class Faint(toys.Follow):
    """The reward is tiny unless all twelve actions are near their goals. The best return is 20."""

    action_space = gym.spaces.Box(-1.0, 1.0, (12,))

    def __init__(self, size=1.0):
        super().__init__()
        self.size = size

    def _reward(self, action):
        if self.time == 0:  # Like a humanoid before it falls, it begins with a reward for nothing.
            return self.size
        return self.size * float(np.exp(-3 * ((action - np.tile([0.7, -0.7], 6)) ** 2).sum()))


class Brittle(Ragged):
    """With a gain of 13, it raises in the middle of an episode."""

    def step(self, action):
        if self.gain == 13 and self.time == 15:
            raise RuntimeError("unlucky")
        return super().step(action)


class SharedScorer(torch.nn.Module):
    """A user's Q-network, with a layer used twice, a constant, and a random weight that stays."""

    def __init__(self, observations, actions, hidden):
        super().__init__()
        self.register_buffer("codes", torch.eye(actions))
        self.gain = torch.nn.Parameter(1.5 + torch.rand(()), requires_grad=False)
        self.entry = torch.nn.Linear(observations + actions, hidden[0])
        self.again = self.middle = torch.nn.Linear(hidden[0], hidden[0])
        self.score = torch.nn.Linear(hidden[0], 1)

    def forward(self, observation):
        codes = self.codes.expand(observation.shape[0], -1, -1)
        both = torch.cat([observation[:, None].expand(-1, self.codes.shape[0], -1), codes], 2)
        features = self.again(self.middle(self.entry(both).relu()).relu()).relu()
        return self.gain * self.score(features)[..., 0]


def training(toy, algorithm, steps, seed=0, arguments=None, **stated):
    if algorithm == "ppo":
        quick = {"rollout_steps": 256, "epochs": 5}
    else:
        quick = {"learning_starts": 200, "n_step": 1, "updates_per_step": 0.125}
    quick |= {"gamma": 0.5, "batch_size": 64, "envs": 8, "learning_rate": 5e-3, "hidden": (32, 32)}
    if algorithm == "simba":
        # Short runs are compared up to rounding, which the higher rate would soon magnify.
        quick |= {"hidden": 16, "actor_hidden": 16, "learning_rate": 5e-3 if steps > 1000 else 1e-3}
    made = toys.training(toy, algorithm, "native", steps, seed, arguments, **quick | stated)
    if toy in globals():
        world = made.world.model_copy(update={"name": f"native_toys:{toy}"})
        return made.model_copy(update={"world": world})
    return made


def of_two_tasks():
    """Three runs of one agent. The second has other shapes, and the third the first one's."""
    run = training("Follow", "sac", 400)
    worlds = [WorldSpec(kind="gymnasium", name="Pendulum-v1"), training("Ragged", "sac", 1).world]
    return [run, *(run.model_copy(update={"world": each, "seed": 1}) for each in worlds)]


def steps_to_learn(algorithm):
    """Enough for a return well above 17. After 4,000 steps, PPO's first seed is just at it."""
    return 8000 if algorithm == "ppo" else 4000


def finish(trainer):
    episodes = []
    while trainer.steps < trainer.total_steps:
        episodes += trainer.advance()
    return episodes


def trained(training, **machine):
    trainer = build_trainer(training, Machine(**machine))
    finish(trainer)
    return trainer


def together(runs, machine=None, states=()):
    """The trainers of one population at their ends, and the episodes or the error of each."""
    population = Population(runs, machine or Machine(), len(runs))
    assert population.size == len(runs)
    trainers = [population.add(run) for run in runs]
    for trainer, state in zip(trainers, states, strict=False):
        trainer.restore(through_disk(state))
    results = {trainer: [] for trainer in trainers}
    while going := [
        each
        for each in trainers
        if each.steps < each.total_steps and isinstance(results[each], list)
    ]:
        for each, outcome in zip(going, population.advance(going), strict=True):
            results[each] = results[each] + outcome if isinstance(outcome, list) else outcome
    return trainers, list(results.values())


def draw_on_the_host(monkeypatch):
    """Give a run on a device the random numbers that it has on a CPU, so that the two compare."""

    def on_host(draw):
        def drawn(*arguments, generator=None, device="cpu", **options):
            generator = hosts.get(generator, generator)
            return draw(*arguments, generator=generator, **options).to(device)

        return drawn

    def add(population, run):
        trainer = original(population, run)
        hosts[trainer.update_generator] = trainer.generator
        return trainer

    hosts, original = {}, Population.add
    monkeypatch.setattr(Population, "add", add)
    for name in ("rand", "randn", "randint", "randperm"):
        monkeypatch.setattr(torch, name, on_host(getattr(torch, name)))


def assert_learned_alike(trainer, run):
    """As `run` does op by op on a CPU, with its updates at the same steps: every tensor has moved
    the same way, up to rounding."""
    start, plain = (build_trainer(run, Machine()) for _ in range(2))
    plain._population.overlaps = trainer._population.overlaps
    finish(plain)
    assert trainer.updates == plain.updates >= 20
    assert not plain.notes()["compiled"]
    states = (each.state()["learned"] for each in (trainer, plain, start))
    for ours, theirs, initial in zip(*states, strict=True):
        assert (ours - theirs).norm() < 1e-3 * (theirs - initial).norm()


def assert_moves_between(devices, algorithm, folder):
    """A checkpoint from half-way on the first device goes on to learn on the second."""
    run = training("Follow", algorithm, steps_to_learn(algorithm))
    first, second = (build_trainer(run, Machine(device)) for device in devices)
    while first.steps < first.total_steps / 2:
        first.advance()
    second.restore(through_disk(first.state()))
    assert torch.equal(weights(second), weights(first))
    finish(second)
    assert mean_return(exported(second, folder), run) > 17


def weights(trainer):
    """Everything that updates change, optimisers and targets included."""
    return torch.cat(trainer.state()["learned"])


def through_disk(state):
    file = io.BytesIO()
    torch.save(state, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def exported(trainer, folder):
    trainer.export(folder / "policy.onnx")
    return load_policy(folder / "policy.onnx")


def mean_return(policy, training):
    world = build_world(training.world)
    return play(world, world.simulator(10), policy, {}, range(10)).score.mean()
