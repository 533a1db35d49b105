"""One head's jobs in Slurm's queue: which of them have ended, and how."""

import re
from collections.abc import Callable, Collection, Iterable

from gengap import slurm

COMPLETED = "COMPLETED"
GONE = "GONE"
"""Not a state of Slurm's: it has forgotten the job, as it does `MinJobAge` after the end."""

_ENDED = {COMPLETED, "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT"}
_ENDED_UNLESS_REQUEUED = {"BOOT_FAIL", "NODE_FAIL", "PREEMPTED", "SPECIAL_EXIT", GONE}
_HELD_AFTER_A_FAULT = re.compile(r"launch.failed|JobHoldMaxRequeue")
_ASKS_TOO_MUCH = re.compile(
    r"Partition(Time|Node)Limit|PartitionConfig|BadConstraints|Max\w+PerJob"
)
_SUBMIT_LIMIT = re.compile(r"\w*(Max|Grp)SubmitJob\w*|temporarily un(able|available)")


def is_full(refusal: str) -> bool:
    """Whether sbatch's message says that the job will be taken once others have left."""
    return _SUBMIT_LIMIT.search(refusal) is not None


class Queue:
    def __init__(self, name: str, clusters: Collection[str], say: Callable[[str], None]) -> None:
        """All the jobs bear this `name`. `clusters` may grow as jobs are submitted."""
        self._name, self._clusters, self._say = name, clusters, say
        self._doubtful: set[str] = set()

    def ended(self, jobs: Iterable[str]) -> dict[str, str]:
        """The last state of those jobs that will run no more. While Slurm is silent, none."""
        # `--all` includes hidden partitions.
        listed = self._ask("squeue", "--all", "--states=all", "--noheader", "--format=%i|%T|%r")
        if listed is None:
            return {}
        rows = (line.strip().split("|", 2) for line in listed.splitlines() if line.count("|") > 1)
        known = {job: (state, reason) for job, state, reason in rows}
        states = {}
        for job in jobs:
            states[job], reason = known.get(job, (GONE, ""))
            if states[job] in ("PENDING", "REQUEUE_HOLD"):
                self._see_to(job, reason)
        # A job that Slurm requeues is back in the queue by the next look.
        doubtful = {job for job, state in states.items() if state in _ENDED_UNLESS_REQUEUED}
        certain, self._doubtful = doubtful & self._doubtful, doubtful
        return {job: state for job, state in states.items() if state in _ENDED or job in certain}

    def cancel(self) -> None:
        self._ask("scancel")

    def _see_to(self, waiting: str, reason: str) -> None:
        if _HELD_AFTER_A_FAULT.search(reason):
            self._ask("scancel", waiting)  # which leads to a retry
        elif _ASKS_TOO_MUCH.search(reason):
            self._say(f"A job asks for more than Slurm allows ({reason}): see the profile.")

    def _ask(self, command: str, *arguments: str) -> str | None:
        clusters = [f"--clusters={','.join(map(str, self._clusters))}"] if self._clusters else []
        return slurm.ask(command, f"--name={self._name}", *clusters, *arguments)
