"""The time that a study has left: the estimates of its jobs, corrected by what has been seen."""

import time
from collections.abc import Mapping

from gengap.pipeline.monitor.cost import Job, Work
from gengap.pipeline.monitor.status import FINISHED, Standing
from gengap.spec.run import Run

TRUST_SECONDS = 20
"""After so many seconds, the measured pace counts as much as the estimated one."""

Standings = Mapping[Run, Standing]


class Forecast:
    def __init__(self, work: Work, places: int) -> None:
        """`places` is how many cores work side by side, or 0 on a cluster."""
        self._work, self._places = work, places
        self._factors: dict[tuple[str, str], float] = {}
        """By task and agent, how many times longer than expected its trainings say they take."""
        self._at_first: list[float] = []
        self._latest: list[float] = []
        """The share of each job that was left when work began, and when it last shrank."""
        self._began = self._shrunk = 0.0

    def seconds_left(self, standings: Standings) -> float | None:
        jobs, now = self._work.jobs, time.monotonic()
        shares = [_share_left(job, standings) for job in jobs]
        places = self._places or sum(_is_training(job, standings) for job in jobs)
        if not self._at_first or not places:  # Time in a queue does not count.
            self._at_first, self._latest, self._began, self._shrunk = shares, shares, now, now
        if not places:
            return None
        # Evaluations and searches report nothing until they end, which must not look like a stall.
        if shares != self._latest:
            self._latest, self._shrunk = shares, now
        for job in jobs:
            self._hear(job, standings)

        left = self._seconds(shares)
        done = max(sum(self._seconds(self._at_first)) - sum(left), 0)
        pace = (done + TRUST_SECONDS * places) / (self._shrunk - self._began + TRUST_SECONDS)
        alone = (x / min(job.threads, places) for job, x in zip(jobs, left, strict=True))
        return max(sum(left) / pace, max(alone, default=0)) + self._work.closing_seconds

    def _seconds(self, shares: list[float]) -> list[float]:
        return [
            share * job.seconds * (self._factors.get(job.runs[0][:2], 1) if _trains(job) else 1)
            for job, share in zip(self._work.jobs, shares, strict=True)
        ]

    def _hear(self, job: Job, standings: Standings) -> None:
        """The runs that a job trains together end together, and each reports when."""
        going = [x for run in job.runs if (x := standings[run]).state == "under way"]
        stated = [x.progress.seconds_left for x in going if x.progress and x.progress.seconds_left]
        expected = job.seconds * sum(1 - each.trained for each in going) / len(job.runs)
        if _trains(job) and stated and expected:
            self._factors[job.runs[0][:2]] = max(stated) / expected


def _trains(job: Job) -> bool:
    return job.stage == "train"


def _is_training(job: Job, standings: Standings) -> bool:
    return _trains(job) and any(standings[run].state == "under way" for run in job.runs)


def _share_left(job: Job, standings: Standings) -> float:
    unfinished = (x for run in job.runs if (x := standings[run]).state not in (*FINISHED, "failed"))
    return sum(1 - each.trained * _trains(job) for each in unfinished) / len(job.runs)
