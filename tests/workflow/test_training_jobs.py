"""Where the Slurm profile sends jobs, and when a finished run is trained again. No Slurm needed."""

import re
import shutil

import pytest
from workspace import ROOT, Workspace

PPO = {"algorithm": "ppo", "engine": "native", "steps": 64, "hyperparameters": {"epochs": 1}}
STUDY = {"name": "s", "tasks": "cartpole-swingup", "agents": {"ppo": PPO}}


def dry_run(path, old="", new="", *options, status=0):
    agents = {"long": PPO | {"steps": 10**10}, "modest": PPO | {"gpu": False}}
    workspace = Workspace(path, STUDY | {"agents": agents})
    profile = shutil.copytree(ROOT / "slurm", path / "slurm") / "config.yaml"
    assert old in profile.read_text()
    profile.write_text(profile.read_text().replace(old, new))
    return workspace.run("tables", "--dry-run", "--profile", "slurm", *options, status=status)


def resources(output):
    """By rule, and for trainings by agent."""
    found = {}
    for rule, body, listed in re.findall(
        r"^rule (\w+):\n(.*?)resources: (.*?)$", output, re.M | re.S
    ):
        name = re.search(r"agent=(\w+)", body)[1] if rule == "train" else rule
        found[name] = dict(entry.split("=") for entry in listed.split(", "))
    return found


@pytest.mark.parametrize(
    ("old", "new", "on_gpu"),
    [
        ("", "", {"long"}),
        (
            "stages: train ",
            "stages: train evaluate analyze ",
            {"long", "evaluate", "episodes", "tabulate"},
        ),
        ("gpu_partition: gpu", "", set()),
    ],
    ids=["as shipped", "all on GPU nodes", "no GPUs"],
)
def test_one_line_of_the_profile_places_the_jobs(tmp_path, old, new, on_gpu):
    jobs = resources(dry_run(tmp_path, old, new))
    for name in ("long", "modest", "evaluate", "episodes", "tabulate"):
        place = jobs[name]["slurm_partition"], jobs[name].get("gpu", "0")
        assert place == (("gpu", "1") if name in on_gpu else ("cpu", "0")), name
    assert int(jobs["modest"]["runtime"]) < int(jobs["long"]["runtime"]) == 1440


def test_a_job_with_a_gpu_asks_for_the_cores_that_the_profile_allows(tmp_path):
    output = dry_run(tmp_path, "gpu_cores: 16", "gpu_cores: 3 ", "--cores", "8")  # else it has one
    trainings = re.findall(r"^rule train:\n(.*?)resources:", output, re.M | re.S)
    assert {"agent=long" in each: "threads: 3\n" in each for each in trainings} == {
        True: True,
        False: False,
    }


def test_a_wrong_stage_is_named(tmp_path):
    output = dry_run(tmp_path, "stages: train ", "stages: train evalute ", status=1)
    assert "unknown stage 'evalute'; did you mean 'evaluate'?" in output


def test_only_the_user_has_a_finished_run_trained_again(tmp_path):
    workspace = Workspace(tmp_path, STUDY | {"seeds": [0, 1, 2]})
    policies = [f"results/s/runs/cartpole-swingup/ppo/seed-{n}/policy.onnx" for n in range(3)]

    def trained(*arguments):
        def versions():
            files = [(tmp_path / name).with_name("run.json") for name in policies]
            return [file.exists() and file.read_text() for file in files]

        before = versions()
        workspace.run(*arguments, "--cores", "1")
        return [seed for seed, version in enumerate(versions()) if version != before[seed]]

    assert trained(policies[1]) == [1]
    assert workspace.jobs("policies", "--cores", "1") == {"train": 1, "policies": 1}
    assert trained("policies") == [0, 2]
    assert trained("policies", policies[0]) == []
    (tmp_path / policies[0]).unlink()
    assert trained("policies", "--forcerun", policies[2]) == [2]
    assert (tmp_path / policies[0]).exists()
    assert trained("policies", "--forcerun", "train") == [0, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "jobs"),
    [
        (["--cores", "2"], 2),
        (["--cores", "2", "--config", "runs_per_job=5"], 3),
        (["--cores", "1", "--set-resources", "train:mem=2.7GB"], 2),
        (["--profile", "slurm"], 1),
        (["--profile", "slurm", "--default-resources", "slurm_partition=cpu", "--cores", "2"], 1),
        (["--profile", "slurm", "--set-resources", "train:runtime=10m"], 12),
    ],
)
def test_runs_share_jobs_as_far_as_cores_memory_and_time_allow(tmp_path, arguments, jobs):
    workspace = Workspace(tmp_path, STUDY | {"seeds": list(range(12))})
    assert workspace.jobs("policies", *arguments)["train"] == jobs


def test_a_job_with_a_gpu_serves_several_tasks_once(tmp_path):
    tasks = ["cartpole-balance", "pendulum-swingup"]
    workspace = Workspace(tmp_path, STUDY | {"tasks": tasks, "evaluation": {"episodes": 1}})
    site = ["--cores", "2", "--default-resources", "gpu_partition=gpu", "gpu_stages=train"]
    assert workspace.jobs("policies", *site)["train"] == 1
    workspace.run("policies", *site)
    assert len(list(tmp_path.glob("results/s/runs/*/ppo/seed-0/policy.onnx"))) == 2
    assert "Nothing to be done" in workspace.run("policies", *site)
