"""`make_env`, which a trainer is given, and the environments that it makes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gengap.errors import DivergedError, GengapError
from gengap.simulators.base import Point
from gengap.simulators.build import build_world
from gengap.simulators.env import InstanceEnv
from gengap.simulators.seeds import training_seed
from gengap.spec.job import Training
from gengap.training.own.journal import Follower, Journal, Line

_TICKS = 10_000
"""How many times in a run the steps are written to the journal, besides at episodes' ends."""


@dataclass
class MakeEnv:
    """The `make_env` of a trainer. It holds plain values, so worker processes can be sent it."""

    training: Training
    folder: Path
    first_step: int = 0

    def __call__(self, *, record: bool = True, render_mode: str | None = None) -> "TrainingEnv":
        """With `record=False`, as for validation, its steps and episodes do not count."""
        return TrainingEnv(self, record, render_mode)

    def resume(self, step: int) -> None:
        """Say that the trainer goes on from its own checkpoint of this step."""
        if (journal := Journal(self.folder)).has_lines():
            raise GengapError("call make_env.resume(step) once, before any environment's step")
        if step < 0 or step != int(step):
            raise GengapError(f"make_env.resume takes a number of steps, not {step!r}")
        if step:
            journal.resume(int(step))
        self.first_step = int(step)


class TrainingEnv(InstanceEnv):
    """A seed names a series of training episodes, none of which is ever scored."""

    def __init__(self, maker: MakeEnv, record: bool, render_mode: str | None) -> None:
        self._maker, self._records, self._training = maker, record, maker.training
        self._journal = Journal(maker.folder)
        self._follower = Follower(self._journal, self._training)
        world = build_world(self._training.world)
        super().__init__(world, self._follower.draws.point(0), render_mode)
        self._series: int | None = None
        self._episodes = self._unwritten_steps = 0
        self._tick = max(1, self._training.learner.steps // _TICKS)
        self._total, self._faulty = 0.0, False

    def next_episode(self, seed: int | None) -> tuple[Point, int]:
        if seed is not None:
            self._series, self._episodes = 2 * seed, 0
        elif self._series is None:
            self._series = 2 * self._journal.ticket() + 1
        if self._faulty:
            self._write(fault="")
        if self._training.adaptive:
            self._follower.read()
        # A resumed job starts further on in the series, and so repeats no episode.
        number = self._training.first_episode + self._maker.first_step + self._episodes
        self._episodes, self._total, self._faulty = self._episodes + 1, 0.0, False
        seed = training_seed(self._training.seed, self._series, number)
        return self._follower.draws.point(seed), seed

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        try:
            if not np.isfinite(action).all():
                raise DivergedError("NaN or infinite action")
            outcome = super().step(action)
        except DivergedError as error:  # in a worker process, the error itself may be lost
            if not self._faulty:
                self._write(fault=str(error))
            self._faulty = True
            raise
        _, reward, terminated, truncated, _ = outcome
        self._total += reward
        self._unwritten_steps += 1
        if terminated or truncated:
            point = self.point if self._training.adaptive else None
            self._write(score=float(self._simulator.score(0, self._total)), point=point)
        elif self._unwritten_steps >= self._tick:
            self._write()
        return outcome

    def close(self) -> None:
        if self._unwritten_steps:
            self._write()
        super().close()

    def __reduce__(self) -> tuple[Callable[[], "TrainingEnv"], tuple[()]]:
        """A simulator cannot be pickled, so a copy is a new environment that awaits `reset`."""
        return partial(self._maker, record=self._records, render_mode=self.render_mode), ()

    def _write(self, **facts: Any) -> None:
        if self._records:
            self._journal.write(Line(self._unwritten_steps, **facts))
        self._unwritten_steps = 0
