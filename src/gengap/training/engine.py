"""The seam between a run and the engine that trains it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from gengap.spec.job import Training

MOST_ON_A_CPU = 16
"""Runs in a population. More would gain little, and cost memory and time to answer a signal."""

WORTH_A_GPU_SECONDS = 30
"""A guess at what starting CUDA and capturing graphs take. Shorter jobs stay on their cores."""

Ranges = dict[str, tuple[float, float]]
"""[low, high] by parameter."""


class Episode(NamedTuple):
    """A finished training episode."""

    step: int  # agent steps of the whole run when it ended
    score: float
    ranges: Ranges = {}  # noqa: RUF012 (at that step, under `train_on: adaptive`)


@dataclass(frozen=True)
class Machine:
    """What the job may use."""

    device: str = "cpu"  # or "cuda"
    threads: int = 1


class Trainer(Protocol):
    """A training under way. An engine builds one from a `Training` and a `Machine`."""

    steps: int
    """Agent steps so far. The run ends when they reach the learner's."""

    def advance(self) -> list[Episode]:
        """Train for a moment, a few seconds at most; raise `DivergedError` on NaN.

        Where one call ends does not depend on the clock, so checkpoints change no result.
        """

    def state(self) -> dict[str, Any]:
        """All that `restore` needs, as `torch.load(weights_only=True)` can read it."""

    def restore(self, state: dict[str, Any]) -> None: ...

    def export(self, path: Path) -> None:
        """Write the present policy as a policy file."""

    def notes(self) -> dict[str, Any]:
        """Facts for `run.json`, such as whether the update was compiled, and any `warnings`."""

    def close(self) -> None: ...


class Population(Protocol):
    """Runs of one agent that train together. None can tell that it has company.

    An engine builds one from the runs on offer, a `Machine`, and the number of such runs in the
    whole study. Only on a device other than the CPU may they be of several tasks.
    """

    size: int
    """How many of the runs on offer it takes."""

    def add(self, training: Training) -> Trainer: ...

    def advance(self, trainers: Sequence[Any]) -> list[list[Episode] | Exception]:
        """What `Trainer.advance` would return or raise, for each of these of its trainers."""

    def close(self) -> None: ...


class Alone:
    """The population of an engine that trains one run at a time."""

    size = 1

    def __init__(
        self,
        build_trainer: Callable[[Training, Machine], Trainer],
        _offered: Sequence[Training],
        machine: Machine,
        _study_runs: int,
    ) -> None:
        self._build_trainer, self._machine = build_trainer, machine

    def add(self, training: Training) -> Trainer:
        return self._build_trainer(training, self._machine)

    def advance(self, trainers: Sequence[Trainer]) -> list[list[Episode] | Exception]:
        try:
            return [each.advance() for each in trainers]
        except Exception as error:
            return [error]

    def close(self) -> None: ...
