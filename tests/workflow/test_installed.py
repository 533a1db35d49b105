"""One study, run once from the built wheel in a folder with a space, and what reruns after it."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from workspace import ROOT, Workspace, need

PPO = {
    "algorithm": "ppo",
    "engine": "native",
    "steps": 600,
    "hyperparameters": {"rollout_steps": 320},
}
STUDY = {
    "name": "demo",
    "tasks": ["cartpole-balance"],
    "seeds": [0, 1],
    "agents": {"ppo": PPO, "still": {"policy": "mine:still"}},
    "evaluation": {"episodes": 2, "threads": 1},
    "analysis": {"requirements": {"min_nominal": 300, "agents": "still"}},
    "figures": {"dpi": 50},
    "runs_per_job": 1,
}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    need("strace")
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")

    workspace = Workspace(folder / "my studies", package=folder / "site")
    workspace.gengap("init", prefix=())
    assert workspace.jobs()["train"] == 2
    workspace.study = STUDY
    (workspace.path / "mine.py").write_text("def still(x):\n    return 0 * x[:, :1]\n")
    calls = "trace=connect,sendto,sendmsg"
    strace = ["strace", "--follow-forks", "--seccomp-bpf", "-e", calls, "-o", "trace"]
    workspace.output = workspace.run(prefix=strace)
    assert str(folder / "site") in (workspace.path / "results/demo/logs/snakemake.log").read_text()
    return workspace


def test_the_run_says_little_and_ends_with_the_report(done):
    *progress, report = done.output.splitlines()
    assert len(progress) < 39
    assert "demo: 4 of 4 runs done" in progress
    assert report == "Report: results/demo/report.html"


def test_the_results_are_all_there(done):
    results = done.path / "results" / "demo"
    run = results / "runs" / "cartpole-balance" / "ppo" / "seed-1"
    visible = {path.name for path in run.glob("[!.]*")}
    assert visible == {"policy.onnx", "learner.pt", "curve.csv", "run.json", "episodes.parquet"}
    episodes = pd.read_parquet(results / "episodes.parquet")
    assert len(episodes) == 2 * 2 * 20 * 2
    assert "still" in (results / "report.html").read_text()

    means = episodes.query("agent == 'still'").pivot_table("return", "instance", "seed")
    metrics = pd.read_csv(results / "tables" / "metrics.csv").set_index(["agent", "metric"])
    by_hand = (means.drop(index=10) / means.loc[10]).to_numpy()
    assert metrics.loc[("still", "ratio"), "mean"] == pytest.approx(by_hand.mean())


def test_the_run_connects_to_nothing_outside(done):
    trace = (done.path / "trace").read_text()
    assert "exited with 0" in trace
    assert set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace)) <= {"127.0.0.1", "::1"}


def test_a_second_run_does_nothing_even_after_an_upgrade(done):
    for script in done.path.parent.glob("site/gengap/_bundle/workflow/scripts/*.py"):
        script.touch()
    first, *_, last = done.run(prefix=()).splitlines()
    assert (first, last) == ("Nothing to be done.", "Report: results/demo/report.html")


@pytest.mark.parametrize(
    ("change", "trainings", "evaluations"),
    [
        ({"seeds": [0, 1, 2]}, 1, 2),
        ({"agents": STUDY["agents"] | {"new": PPO | {"steps": 700}}}, 2, 2),
        ({"agents": STUDY["agents"] | {"twin": PPO}}, 0, 0),
        ({"agents": STUDY["agents"] | {"ppo": PPO | {"steps": 700}}}, 2, 2),
        ({"agents": STUDY["agents"] | {"ppo": PPO | {"checkpoint_seconds": 9}}}, 0, 0),
        ({"evaluation": {"episodes": 3}}, 0, 4),
        ({"figures": {"dpi": 60}}, 0, 0),
    ],
)
def test_only_what_a_change_affects_reruns(done, change, trainings, evaluations):
    jobs = done.changed(**change).jobs()
    assert (jobs.get("train", 0), jobs.get("evaluate", 0)) == (trainings, evaluations)
    assert jobs["report_page"] == 1


def test_copied_results_are_judged_by_their_own_records(done, tmp_path):
    copy = Workspace(tmp_path, STUDY)
    shutil.copytree(done.path / "results", tmp_path / "results")
    shutil.copy(done.path / "mine.py", tmp_path)
    assert "evaluate" not in copy.jobs()
    longer = STUDY["agents"] | {"ppo": PPO | {"steps": 700}}
    jobs = copy.changed(agents=longer).jobs()
    assert (jobs["train"], jobs["evaluate"]) == (2, 2)

    (tmp_path / "mine.py").write_text("def still(x):\n    return 1 + 0 * x[:, :1]\n")
    os.utime(tmp_path / "mine.py", (0, 0))
    assert copy.jobs()["evaluate"] == 2
    assert "not every run has a result" in copy.gengap("check", status=1)


def test_check_gates_on_the_study_as_it_is_now(done):
    assert "PASS" in done.gengap("check")
    assert "PASS" in done.gengap("check", "results/demo")
    harder = done.changed(analysis={"requirements": {"min_nominal": 999.9}})
    assert "nominal return is" in harder.gengap("check", status=1)
    stale = done.changed(evaluation={"episodes": 3})
    assert "not every run has a result" in stale.gengap("check", status=1)
    assert done.changed(analysis={}).gengap("check", status=2) == (
        "Error: study.yaml states no requirement: add one under analysis.requirements\n"
    )


def test_partial_results_name_what_is_missing(done):
    done.changed(seeds=[0, 1, 7]).run("partial")
    results = done.path / "results" / "demo"
    runs = pd.read_csv(results / "partial" / "tables" / "runs.csv")
    assert runs.query("status == 'missing'")["seed"].tolist() == [7, 7]
    partial, whole = (pd.read_csv(x / "tables/overall.csv") for x in (results / "partial", results))
    assert partial["overall"].tolist() == whole["overall"].tolist()


def test_videos_need_nothing_to_run_again(done):
    assert done.jobs("videos") == {"video": 2, "report_page": 1, "videos": 1}


def test_snakemakes_own_report_builds(done):
    done.run("--report", "snakemake.html", prefix=())
    assert "Learning curves" in (done.path / "snakemake.html").read_text()


def test_split_evaluation_and_the_command_give_the_workflows_numbers(done, tmp_path):
    file = "results/demo/runs/cartpole-balance/still/seed-1/episodes.parquet"
    expected = pd.read_parquet(done.path / file)
    split = Workspace(tmp_path, STUDY | {"evaluation": {"episodes": 2, "jobs": 3}})
    shutil.copy(done.path / "mine.py", tmp_path)
    split.run(file)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / file), expected)

    options = ["--task", "cartpole-balance", "--seed", "1", "--episodes", "2", "--out", "out"]
    split.gengap("evaluate", "mine:still", *options)
    assert pd.read_parquet(tmp_path / "out/episodes.parquet")["return"].equals(expected["return"])
    assert (tmp_path / "out" / "report.html").exists()
