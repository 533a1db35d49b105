"""How a study is going: its runs' states, the latest returns and the time left."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gengap.pipeline.monitor.cost import Work
from gengap.pipeline.monitor.forecast import Forecast
from gengap.pipeline.monitor.status import FINISHED, Standing, standing
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.runs import StoredStudy
from gengap.spec.run import Run


@dataclass
class Group:
    """The runs of one task and agent."""

    states: Counter[str] = field(default_factory=Counter)
    share: float = 0.0
    """The share of their training steps that is done."""
    scores: list[float] = field(default_factory=list)
    """Each run's latest training return."""


@dataclass(frozen=True)
class Overview:
    name: str
    groups: dict[tuple[str, str], Group]
    standings: dict[Run, Standing]
    seconds_left: float | None

    @property
    def states(self) -> Counter[str]:
        return sum((group.states for group in self.groups.values()), Counter[str]())


class Monitor:
    def __init__(self, design: Design, work: Work, places: int = 0, since: float = 0) -> None:
        """`places` is how many jobs run side by side, if that is known. Errors from before the
        time `since` are not failures: those runs are about to be tried again."""
        self._design, self._forecast, self._since = design, Forecast(work, places), since
        self._finished: dict[Run, tuple[Standing, float | None]] = {}

    def look(self) -> Overview:
        stored, standings = StoredStudy(self._design), {}
        groups = {key: Group() for key in self._design.groups}
        for run in self._design.runs:
            standings[run], score = self._standing(stored, run)
            group = groups[run.task, run.agent]
            group.states[standings[run].state] += 1
            group.share += standings[run].trained / len(self._design.groups[run.task, run.agent])
            group.scores += [] if score is None else [score]
        left = self._forecast.seconds_left(standings)
        return Overview(self._design.study.name, groups, standings, left)

    def _standing(self, stored: StoredStudy, run: Run) -> tuple[Standing, float | None]:
        """A finished run is not judged again."""
        if run in self._finished:
            return self._finished[run]
        found, policy = standing(stored, run, self._since), stored[run].policy
        if found.progress:
            return found, found.progress.score
        trained = policy and found.state in ("done", "to evaluate")
        score = _last_score(policy.finished.curve) if policy and trained else None
        if found.state in FINISHED:
            self._finished[run] = found, score
        return found, score


def _last_score(curve: Path) -> float | None:
    with suppress(OSError, ValueError, IndexError):
        return float(curve.read_text().splitlines()[-1].split(",")[1])
    return None
