"""The seam between a run and the engine that trains it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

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
        """Facts for `run.json`, such as whether the update was compiled."""

    def close(self) -> None: ...
