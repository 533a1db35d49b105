"""How fast runs train, so that a job keeps its GPU only if that is faster than its cores."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from time import perf_counter
from typing import Any

from gengap.errors import GengapError
from gengap.spec.algorithms import PPO
from gengap.spec.job import Training
from gengap.training.engine import Episode, Population, Trainer

log = logging.getLogger(__name__)

_TIMED_MOMENTS = 3
"""Of those with updates. The fastest counts, since the first also compiles and checks."""


class Timed:
    """A population whose first moments are timed. It gives up if the job's cores are faster."""

    def __init__(self, inner: Population, on_cores: float | None = None) -> None:
        """`on_cores` is the pace to beat, in seconds for each step of any run."""
        self._inner, self._on_cores, self.size = inner, on_cores, inner.size
        self.paces: list[float] = []

    @property
    def is_timed(self) -> bool:
        return len(self.paces) == _TIMED_MOMENTS

    def add(self, training: Training) -> Trainer:
        return self._inner.add(training)

    def advance(self, trainers: Sequence[Any]) -> list[list[Episode] | Exception]:
        if self.is_timed:
            return self._inner.advance(trainers)
        before, start = _done(trainers), perf_counter()
        moments = self._inner.advance(trainers)
        seconds, after = perf_counter() - start, _done(trainers)
        if after[0] > before[0] and after[1] > before[1]:
            self.paces.append(seconds / (after[0] - before[0]))
        if self.is_timed and self._on_cores:
            rates = f"{1 / min(self.paces):,.0f} steps a second, and the job's cores "
            rates += f"{1 / self._on_cores:,.0f}"
            if min(self.paces) > self._on_cores:
                raise GengapError(f"it makes {rates}")
            log.info("The GPU makes %s.", rates)
        return moments

    def close(self) -> None:
        self._inner.close()


def seconds_for(
    trainings: Sequence[Training], build: Callable[[Sequence[Training]], Population]
) -> float:
    """How long these runs of one task would take, from a few moments that are thrown away.

    It is 0 if they fail before any update. The training itself will then say why.
    """
    paces: list[float] = []
    trials = list(map(_in_short_rounds, trainings))
    with suppress(Exception), ExitStack() as held:
        population = held.enter_context(closing(Timed(build(trials))))
        going = [held.enter_context(closing(population.add(x))) for x in trials[: population.size]]
        paces, steps = population.paces, trials[0].learner.steps
        while going and not population.is_timed:
            pairs = zip(going, population.advance(going), strict=True)
            going = [x for x, moment in pairs if isinstance(moment, list) and x.steps < steps]
    return min(paces, default=0) * sum(each.learner.steps for each in trainings)


def _done(trainers: Sequence[Any]) -> tuple[int, int]:
    return sum(each.steps for each in trainers), sum(each.updates for each in trainers)


def _in_short_rounds(training: Training) -> Training:
    """The same work for each step, but with updates from the start and short rollouts."""
    settings, changes = training.learner.hyperparameters, {"learning_starts": 0}
    if isinstance(settings, PPO):
        changes = {"rollout_steps": min(settings.rollout_steps, 4 * settings.batch_size)}
    settings = settings.model_copy(update=changes)
    learner = training.learner.model_copy(update={"hyperparameters": settings})
    return training.model_copy(update={"learner": learner})
