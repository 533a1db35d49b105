import json
from dataclasses import asdict

import numpy as np
import pytest
import toys
import yaml
from click.testing import CliRunner
from workspace import ROOT

from gengap.cli import main
from gengap.files import write_json
from gengap.pipeline.monitor import cost
from gengap.pipeline.plan.prepare import prepare
from gengap.pipeline.plan.runs import StoredStudy
from gengap.simulators import timing
from gengap.simulators.build import build_world
from gengap.spec.simulators import Effort
from gengap.spec.world import WorldSpec
from gengap.study import load_study
from gengap.training.progress import Progress

PPO = {"algorithm": "ppo", "engine": "native", "steps": 10**8}


class Clocked(toys.Follow):
    """Each step moves its clock on by 0.3 ms."""

    now = 0.0

    def step(self, action):
        Clocked.now += 3e-4
        return super().step(action)


def test_a_simulator_is_timed_and_its_episodes_are_counted(monkeypatch):
    monkeypatch.setattr(timing, "occupied", lambda: Clocked.now)
    monkeypatch.setattr(toys, "Clocked", Clocked, raising=False)
    world = build_world(WorldSpec(kind="python", name="toys:Clocked"))
    effort = timing.timed(world, {}, Effort(1, episode_steps=1000))
    assert (effort.step_seconds, effort.episode_steps) == (pytest.approx(3e-4), 20)


@pytest.mark.parametrize(("policy_seconds", "episode_steps"), [(2e-3, 20), (1, 1000)])
def test_a_policy_is_timed_in_batches_of_the_studys_size(
    policy_seconds, episode_steps, monkeypatch
):
    """The slow one ends no episode in time, so the stated length stands."""

    def policy(observation):
        Clocked.now += policy_seconds
        return np.zeros((len(observation), *world.action_space.shape))

    monkeypatch.setattr(timing, "occupied", lambda: Clocked.now)
    monkeypatch.setattr(toys, "Clocked", Clocked, raising=False)
    world, stated = build_world(WorldSpec(kind="python", name="toys:Clocked")), Effort(1, 1, 1000)
    effort = timing.timed_with_policy(world, lambda *_: policy, [{}] * 3, 4, stated)
    assert effort.step_seconds == pytest.approx(3e-4 + policy_seconds / 4)
    assert effort.episode_steps == episode_steps


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """`gengap cost` on a machine that is exactly as the table says."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cost, "slowness", lambda jobs: 1)
    monkeypatch.setattr(cost, "_time", lambda design, task, stated: stated)
    agents = {"long": PPO, "modest": PPO | {"steps": 10**7, "gpu": False}}
    study = {"name": "s", "tasks": "cartpole-balance", "seeds": [0, 1], "agents": agents}
    (tmp_path / "study.yaml").write_text(yaml.dump(study | {"evaluation": {"episodes": 1}}))

    def invoke(*options):
        return CliRunner().invoke(main, ["cost", *options], catch_exceptions=False).output

    return invoke


def test_the_cost_is_by_agent_and_counts_only_what_is_left(ask):
    (line,) = ask("--json").splitlines()
    whole = json.loads(line)
    long, modest = (whole["agents"][name]["core_hours"] for name in ("long", "modest"))
    assert long == pytest.approx(10 * modest, rel=0.02)
    assert long + modest < whole["core_hours"] < long + modest + 0.1
    assert whole["runs"] == 4

    design = prepare(load_study("study.yaml"))
    run = design.groups["cartpole-balance", "long"][0]
    half = Progress(5 * 10**7, 10**8)
    write_json(StoredStudy(design)[run].policy.work.progress, asdict(half))
    left = json.loads(ask("--json"))["agents"]["long"]["core_hours"]
    assert left == pytest.approx(0.75 * long, rel=0.01)
    assert ask().startswith("s: 4 of 4 runs are left\n")


@pytest.mark.parametrize(("visible", "has_gpu"), [("0", True), ("", False)])
def test_a_machines_own_gpu_takes_the_trainings(ask, monkeypatch, tmp_path, visible, has_gpu):
    monkeypatch.setattr("gengap.pipeline.plan.site._GPU_DRIVER", tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    long = json.loads(ask("--json", "--cores", "4"))["agents"]["long"]
    assert long["core_hours"] == pytest.approx(4 * long["gpu_hours"], rel=0.01) or not has_gpu
    assert (long["gpu_hours"] > 0) == has_gpu


def test_a_profile_says_which_jobs_get_a_gpu(ask):
    agents = json.loads(ask("--json", "--profile", str(ROOT / "slurm")))["agents"]
    gpu_hours, on_a_core = agents["long"]["gpu_hours"], json.loads(ask("--json"))["agents"]["long"]
    assert 0 < gpu_hours < on_a_core["core_hours"] / 2
    assert 2 * gpu_hours < agents["long"]["core_hours"] < 17 * gpu_hours  # It holds its cores too.
    assert agents["modest"]["gpu_hours"] == 0
    assert "cannot use the profile absent" in ask("--profile", "absent")
