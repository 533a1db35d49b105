"""Runs of one agent that train together, and what they share."""

import logging
from collections.abc import Sequence
from math import ceil
from pkgutil import resolve_name
from typing import Any

import torch

from gengap.simulators.base import World
from gengap.simulators.build import build_world
from gengap.simulators.probe import check_algorithm
from gengap.spec.algorithms import ALGORITHMS
from gengap.spec.job import Training
from gengap.spec.world import WorldSpec
from gengap.training.engine import MOST_ON_A_CPU, Episode, Machine
from gengap.training.machine import one_thread
from gengap.training.native.base import NativeTrainer
from gengap.training.native.card import Card
from gengap.training.native.compiler.library import Libraries
from gengap.training.native.lockstep import in_lockstep
from gengap.training.native.shared_simulator import Share, SharedSimulator
from gengap.training.networks import seeded

log = logging.getLogger(__name__)

COMPILE_FROM = 2000
"""Updates in a whole study from which compiling repays its time, even with a cold cache."""


class Population:
    """It takes `size` runs, which may be fewer than were offered."""

    def __init__(self, offered: Sequence[Training], machine: Machine, study_runs: int) -> None:
        """On a CPU the runs are of one task, and the study has `study_runs` like them in all."""
        self._learner = learner = offered[0].learner
        self.device, settings = machine.device, learner.hyperparameters
        self.card = None
        if self.device != "cpu":
            self.card = Card(self.device, self.device == "cuda" and settings.compile is not False)
        self.overlaps = bool(self.card)
        """Whether updates are started before a step of the physics, so that both go on at once."""
        self._kind = resolve_name(ALGORITHMS[learner.algorithm].trainer_path("native"))
        self._specs = [each.world for each in offered]
        self._threads = machine.threads if self.card else 1
        self._worlds: dict[str, World] = {}
        self._simulators: dict[World, SharedSimulator] = {}

        world, self.size = self.world(offered[0].world), len(offered)
        if world.max_slots or not (world.steps_together or self.card):
            self.size = 1  # Company would gain nothing, or disturb the simulator.
        elif not self.card:
            self.size = min(self.size, MOST_ON_A_CPU)

        self.uncompiled = "compile is set to false" if settings.compile is False else None
        """The reason not to compile, if there is one."""
        updates = settings.updates_in(learner.steps) * max(len(offered), study_runs)
        if settings.compile is None and updates < COMPILE_FROM:
            self.uncompiled = f"{updates:,} updates would not repay compiling"
        self.libraries = Libraries(self.warn)
        self.warnings: list[str] = []

    def add(self, training: Training) -> NativeTrainer:
        with one_thread(), seeded(training.seed):
            return self._kind(training, self)

    def advance(self, trainers: Sequence[Any]) -> list[list[Episode] | Exception]:
        with one_thread(), torch.no_grad():
            if self.card:
                self.card.admit(trainers)
            return in_lockstep([trainer.moment() for trainer in trainers])

    def world(self, spec: WorldSpec) -> World:
        if (key := spec.json_text()) not in self._worlds:
            world = build_world(spec, self._threads_for(spec))
            check_algorithm(self._learner.algorithm, world.action_space)
            self._worlds[key] = world
        return self._worlds[key]

    def share(self, spec: WorldSpec) -> Share | None:
        """One run's slots in the simulator of all the task's runs, if they step together."""
        if not (world := self.world(spec)).steps_together or self.size == 1:
            return None
        if world not in self._simulators:
            runs, slots = self._specs.count(spec), self._learner.hyperparameters.envs
            remote = self._threads > 1 and runs < len(self._specs)  # Other tasks step meanwhile.
            self._simulators[world] = SharedSimulator(world, min(runs, self.size), slots, remote)
        return self._simulators[world].take_share()

    def warn(self, warning: str) -> None:
        """Once, however many runs meet it."""
        if warning not in self.warnings:
            log.warning("%s", warning)
            self.warnings.append(warning)

    def close(self) -> None:
        for each in self._simulators.values():
            each.inner.close()

    def _threads_for(self, spec: WorldSpec) -> int:
        """Twice the task's share of the cores, since its effort is rough and idle threads sleep."""
        effort = spec.effort.step_seconds * self._specs.count(spec)
        share = effort / sum(each.effort.step_seconds for each in self._specs)
        return min(self._threads, ceil(2 * share * self._threads))
