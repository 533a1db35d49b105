"""The speed of `algorithm: simba` beside plain torch and a bare matrix product, as Markdown.

The agent first trains for a while, because its speed depends on how many of its units are active.
The peer then takes over copies of its networks. All take turns on one core, timed by CPU seconds.
"""

import argparse
import copy
import json
import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from stock_env import StockEnv
from torch import Tensor, nn

from gengap.spec.job import Training
from gengap.training import losses
from gengap.training.engine import Machine
from gengap.training.native import build_trainer
from gengap.training.native.compiler.tape import record
from gengap.training.native.simba import Simba


def with_parameters(module: nn.Module) -> nn.Module:
    """A copy in which the engine's weights, which are buffers, are ordinary parameters."""
    module = copy.deepcopy(module)
    for layer in module.modules():
        for name, value in list(layer.named_buffers(recurse=False)):
            if name != "centers":
                delattr(layer, name)
                setattr(layer, name, nn.Parameter(value.clone()))
    return module


class Peer:
    """The same agent as one would write it in torch, with fused AdamW and stock dm_control."""

    def __init__(self, agent: Simba, task: str) -> None:
        self.agent, self.settings, learned = agent, agent.settings, agent.learned
        self.actor = with_parameters(agent.policy)
        self.critics = with_parameters(agent.critics(learned.critics.weights))
        self.target = copy.deepcopy(self.critics).requires_grad_(False)
        self.log_temperature = nn.Parameter(learned.log_temperature.weights.clone())
        adam = partial(torch.optim.AdamW, lr=self.settings.learning_rate, fused=True)
        self.critic_adam = adam(self.critics.parameters())
        self.actor_adam = adam([*self.actor.parameters(), self.log_temperature])
        self.envs = [StockEnv(task) for _ in range(self.settings.envs)]
        self.observation = np.stack([env.reset(seed=n)[0] for n, env in enumerate(self.envs)])

    def update(self) -> None:
        agent, size = self.agent, self.settings.batch_size
        rows = agent.replay.sample(size, agent.generator, agent.recency)
        batch = agent.batch(rows, agent.normalizer.mean, agent.normalizer.std)
        noise = torch.randn(2, size, agent.actions)
        with torch.no_grad():
            temperature = self.log_temperature.exp()
            action, log_p = self.actor.sample(batch.next_observation, noise[0])
            value = losses.soft_value(
                self.target(batch.next_observation, action), log_p, temperature
            )
            reward = batch.reward / agent.reward_scale.value()
            target = losses.td_target(reward, batch.discount, value)
        descend(self.critic_adam, self.critics.loss(batch.observation, batch.action, target))

        action, log_p = self.actor.sample(batch.observation, noise[1])
        value = losses.soft_value(self.critics(batch.observation, action), log_p, temperature)
        entropy = self.settings.entropy_for(agent.actions)
        tuning = losses.temperature_loss(self.log_temperature, log_p, entropy)
        descend(self.actor_adam, tuning - value.mean())
        with torch.no_grad():
            for old, new in zip(self.target.parameters(), self.critics.parameters(), strict=True):
                old.lerp_(new, self.settings.tau)

    def train(self) -> int:
        """One step of every episode, with its updates. It is spared the filling of a replay."""
        with torch.no_grad():
            noise = torch.randn(len(self.envs), self.agent.actions)
            actions = self.actor(self.agent.seen(self.observation), noise).numpy()
        for number, (env, action) in enumerate(zip(self.envs, actions, strict=True)):
            observation, _, _, ended, _ = env.step(action)
            self.observation[number] = env.reset()[0] if ended else observation
        for _ in range(round(len(self.envs) * self.settings.updates_per_step)):
            self.update()
        return len(self.envs)


def descend(adam: torch.optim.Optimizer, loss: Tensor) -> None:
    adam.zero_grad()
    loss.backward(inputs=adam.param_groups[0]["params"])
    adam.step()


def update_inputs(agent: Simba) -> list[np.ndarray]:
    rows = agent.replay.sample(agent.settings.batch_size, agent.generator).numpy()
    return [rows, *(np.asarray(each[0]) for each in agent.noises(1))]


def bare_products(agent: Simba) -> tuple[Callable[[], object], int]:
    """torch's dense products of the shapes in one update, and their count of operations.

    Products of one shape share their matrices, which so stay in the cache.
    """
    with torch.no_grad():
        tape = record(agent._apply_update, *map(torch.tensor, update_inputs(agent)))
    pairs = (call.args[-2:] for call in tape.calls if call.name in ("mm", "addmm"))
    shapes = [(*left.shape, right.shape[1]) for left, right in pairs]
    held = {
        (m, k, n): (torch.randn(m, k), torch.randn(k, n), torch.empty(m, n)) for m, k, n in shapes
    }

    def multiply() -> None:
        for left, right, out in map(held.__getitem__, shapes):
            torch.mm(left, right, out=out)

    return multiply, sum(2 * m * k * n for m, k, n in shapes)


def advance(agent: Simba) -> int:
    before = agent.steps
    agent.advance()
    return agent.steps - before


def seconds_each(work: Callable[[], object], times: int) -> float:
    """For one call, or for one step where `work` returns how many it made."""
    start = time.process_time()
    count = sum(work() or 1 for _ in range(times))
    return (time.process_time() - start) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="walker-walk")
    parser.add_argument("--steps", type=int, default=20_000, help="of training before the timing")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--hyperparameters", type=json.loads, default={}, metavar="JSON")
    options = parser.parse_args()
    torch.set_num_threads(1)

    learner = {"algorithm": "simba", "steps": 500_000, "hyperparameters": options.hyperparameters}
    world = {"kind": "dm_control", "name": options.task}
    agent = build_trainer(Training(world=world, learner=learner, seed=0), Machine())
    while agent.steps < options.steps or not agent.updates:
        agent.advance()
    peer, (multiply, operations) = Peer(agent, options.task), bare_products(agent)
    works = {
        "our step": (partial(advance, agent), 1),
        "torch's step": (peer.train, 8),
        "our update": (lambda: agent.apply_update(*update_inputs(agent)), 30),
        "torch's update": (peer.update, 30),
        "products": (multiply, 30),
    }
    rounds = [[seconds_each(*work) for work in works.values()] for _ in range(options.rounds)]
    step, peer_step, update, peer_update, products = map(
        statistics.median, zip(*rounds, strict=True)
    )

    print(f"{options.task}, after {options.steps:,} steps\n")
    print("| CPU time | gengap | Peer | Ratio |\n| --- | --: | --: | --: |")
    for name, unit, ours, theirs in [
        ("500,000 steps beside torch, minutes", 500_000 / 60, step, peer_step),
        ("An update beside torch's, ms", 1000, update, peer_update),
        ("An update beside its bare matrix products, ms", 1000, update, products),
    ]:
        print(f"| {name} | {unit * ours:.2f} | {unit * theirs:.2f} | {theirs / ours:.2f}x |")
    print(f"\nThe bare products run at {operations / products / 1e9:.0f} GFLOP/s.")


if __name__ == "__main__":
    main()
