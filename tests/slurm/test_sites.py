"""Settings that real sites have: limits on the queue, preemption, and jobs that are not listed."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
CONFIG = Path("/etc/slurm/slurm.conf")


def test_a_limit_on_submitted_jobs_makes_the_head_wait(clone):
    study = clone(one={"steps": 16}, two={"steps": 16})
    study.edit_profile("retries: 3", "retries: 0")
    limit = ("sacctmgr", "--immediate", "modify", "qos", "normal", "set")
    study.slurm(*limit, "MaxSubmitJobsPerUser=1")
    try:
        study.submit("policies")
        assert "the others wait for room" in study.finish()
    finally:
        study.slurm(*limit, "MaxSubmitJobsPerUser=-1")
    assert [job["JobState"] for job in study.jobs()] == ["COMPLETED"] * 2


def test_a_preempted_job_is_retried_and_a_lost_nodes_job_is_requeued(clone, undisturbed):
    study = clone(unlucky={"arguments": {"name": "unlucky"}})
    run = study.run("unlucky")
    study.edit_profile("retries: 3", "retries: 1")
    study.submit("policies")
    preempted = study.random_moment(run)
    study.slurm("srun", "--partition=urgent", "--nodes=2", "--exclusive", "--mem=0", "true")
    assert int(run.checkpoints()[-1].stem.removeprefix("step-")) == run.steps_played(preempted[0])

    node = study.lose_node_of(study.random_moment(run, after=preempted)[0])
    run.let_go()
    try:
        study.finish()
    finally:
        study.restore_node(node)
    endings = [(job["JobState"], job["Restarts"]) for job in study.jobs("train")]
    assert endings == [("PREEMPTED", "0"), ("COMPLETED", "1")]
    assert run.result() == undisturbed[0].result()


def test_jobs_that_squeue_hides_or_has_forgotten_are_judged_by_their_outputs(clone, undisturbed):
    study = clone(**{name: {"arguments": {"name": name}} for name in ("good", "bad")})
    good, bad = study.run("good"), study.run("bad")
    study.edit_profile("retries: 3", "retries: 1")
    # Root sees hidden partitions. While `silent` exists, the controller seems not to answer.
    nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    study.wrap("squeue", f'[ -e silent ] && exit 1; exec {nobody} $real "$@"')
    settings = CONFIG.read_text()
    short = settings.replace("MinJobAge=7200", "MinJobAge=2")
    CONFIG.write_text(short.replace("PartitionName=gpu", "PartitionName=gpu Hidden=YES"))
    try:
        study.slurm("scontrol", "reconfigure")
        study.submit("policies")
        study.random_moment(good)
        job, _ = study.random_moment(bad)
        assert "ended as" not in study.head_log()

        (study.path / "silent").touch()
        study.slurm("scancel", job)
        good.let_go()
        study.wait_for(lambda: not study.jobs())
        bad.let_go()
        (study.path / "silent").unlink()
        log = study.finish()
    finally:
        CONFIG.write_text(settings)
        study.slurm("scontrol", "reconfigure")
    assert f"job {job} ended as GONE" in log
    assert log.count("has been submitted") == 3
    assert good.result() == bad.result() == undisturbed[0].result()
