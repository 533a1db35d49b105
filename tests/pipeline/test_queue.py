"""Listings that the test Slurm cannot be brought to print. `tests/slurm/` has the others."""

import pytest

from gengap.pipeline.queue import GONE, Queue, is_full


def test_only_a_job_that_will_not_come_back_has_ended(monkeypatch):
    listings = [
        "CLUSTER: far\n1|PREEMPTED|None\n2|NODE_FAIL|None\n3|PENDING|launch failed requeued held",
        None,
        "1|PENDING|PartitionTimeLimit\n2|NODE_FAIL|NodeDown\n3|CANCELLED|None",
    ]
    cancelled, said = [], []

    def ask(command, *arguments):
        assert "--clusters=far" in arguments
        return listings.pop(0) if command == "squeue" else cancelled.append(arguments[-1])

    monkeypatch.setattr("gengap.slurm.ask", ask)
    queue = Queue("study", {"far"}, said.append)
    assert queue.ended("1234") == queue.ended("1234") == {}
    assert queue.ended("1234") == {"2": "NODE_FAIL", "3": "CANCELLED", "4": GONE}
    assert cancelled == ["3"]
    assert "PartitionTimeLimit" in said[0]


@pytest.mark.parametrize(
    ("reason", "full"),
    [("AssocMaxSubmitJobLimit", True), ("QOSGrpSubmitJobsLimit", True), ("QOSMaxWall", False)],
)
def test_only_a_full_queue_is_waited_for(reason, full):
    policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    assert is_full(f"sbatch: error: {reason} Batch job submission failed: {policy}") == full
