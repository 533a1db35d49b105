"""`start_from` in a study: what is inherited, what is refused, and what an edit trains again."""

import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from studies import PlainHead, carry_out, design_of
from workspace import ROOT

from gengap.errors import GengapError
from gengap.pipeline.jobs.train import Train
from gengap.pipeline.plan.jobs import JobPlan
from gengap.pipeline.plan.packing import Pack
from gengap.pipeline.plan.runs import StoredStudy
from gengap.pipeline.results.evidence import finished_evidence
from gengap.spec.remedies import Curriculum
from gengap.store.records import Record, digests
from gengap.study.loading import parse_study
from gengap.training.draws import AdaptiveDraws

SETTINGS = {"hidden": 4, "envs": 2, "rollout_steps": 32, "batch_size": 32, "epochs": 1}
PPO = {"algorithm": "ppo", "engine": "native", "steps": 64, "hyperparameters": SETTINGS}
SAC = {"algorithm": "sac", "steps": 64}
FOLLOW = {"python": "toys:Follow", "parameters": {"gain": {"values": [-1.0, 1.0]}}}
FAMILIES = {
    "follow": FOLLOW,
    "shifted": FOLLOW | {"arguments": {"offset": 1}},
    "steer": FOLLOW | {"python": "toys:Steer"},
}
RUNS = Path("results/s/runs")
MINE = """
import numpy as np

def act(seen, file):
    return np.full((len(seen), 1), np.load(file))

def train(make_env, seed, steps, directory, add=1.0, start_from=None):
    before = np.load(start_from / "level.npy") if start_from else 1.0
    if start_from:
        (start_from / "level.npy").unlink()
    np.save(directory / "level.npy", before + add)
    return {"policy": "mine:act", "options": {"file": directory / "level.npy"}}
"""


def study(tasks="follow", **agents):
    stated = {"name": "s", "tasks": tasks, "families": FAMILIES, "agents": agents}
    return stated | {"evaluation": {"episodes": 2}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    shutil.copy(ROOT / "tests/toys.py", tmp_path)


def plan_training(stated):
    """Ask for every training job's inputs, as Snakemake does before it starts any."""
    plan = JobPlan(design := design_of(stated), PlainHead())
    for pack in plan.packer.packs("train", design.runs):
        plan.inputs("train", pack)


def test_an_agent_inherits_what_it_does_not_state():
    settings = {"lr": 0.01, "hidden": 8, "learning_starts": 5000, "tau": 0.5}
    first = SAC | {"hyperparameters": settings, "label": "First", "snapshots": 32}
    first |= {"train_on": "random", "ranges": {"gain": [0, 1]}, "observe": {"history": 2}}
    second = {"start_from": "first", "train_on": "each", "sweep": {"learning_rate": [0.2]}}
    agents = parse_study(study(second=second, third={"start_from": "first"}, first=first)).agents
    swept, third = agents["second-learning_rate-0.2"], agents["third"]
    assert (swept.hyperparameters.learning_rate, swept.hyperparameters.tau) == (0.2, 0.5)
    assert (swept.algorithm, swept.steps, swept.observe.history) == ("sac", 64, 2)
    assert not swept.ranges and (third.train_on, third.ranges) == ("random", {"gain": (0, 1)})
    assert (third.label, third.snapshots, third.hyperparameters.learning_starts) == (None, (), 256)


def test_a_resolved_study_reads_back_as_it_is():
    dqn = {"algorithm": "dqn", "steps": 9, "hyperparameters": {"epsilon": [[0, 1], [5, 0.1]]}}
    resolved = parse_study(study(a=dqn, b={"start_from": "a"}, c={"start_from": "b"}))
    assert resolved.agents["c"].hyperparameters.epsilon_at(0) == 0.05
    assert parse_study(resolved.model_dump(mode="json")) == resolved


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (PPO | {"start_from": "new"}, {}, "circle: old starts from new starts from old"),
        (PPO, {"start_from": "new"}, "circle: new starts from new"),
        (PPO, {"start_from": "odl"}, "unknown agent 'odl'; did you mean 'old'"),
        ({"policy": "a.onnx"}, {}, "does not train old"),
        (PPO | {"sweep": {"gamma": [0.5]}}, {}, "such as 'old-gamma-0.5'"),
        (PPO | {"sweep": {"gamma": [0.5, 0.9]}, "select": True}, {}, "old has `select`"),
        (PPO | {"train_on": "each"}, {}, "several policies for each seed"),
        (PPO, {"hyperparameters": {"activation": "tanh"}}, "activation relu, and not tanh"),
        (SAC, {"engine": "native"}, "engine rllib, and not native"),
        (SAC, {"rllib": {"twin_q": False}}, "twin_q True, and not False"),
        (PPO, {"observe": {"history": 2}}, "differ in `observe`"),
        (PPO | {"keep_replay": True}, {}, "ppo has no replay"),
        (SAC | {"keep_replay": True}, {"hyperparameters": {"n_step": 1}}, "replay has n_step 3"),
        (SAC | {"keep_replay": True}, {"arguments": {"offset": 2}}, "rewards of another task"),
        (PPO, {"start_from": {"agent": "old", "task": "steer"}}, "old does not run on steer"),
    ],
)
def test_a_start_that_cannot_work_is_refused(first, second, message):
    with pytest.raises(GengapError, match=message):
        design_of(study(old=first, new={"start_from": "old"} | second))


def test_another_task_needs_equal_spaces():
    agents = {"old": PPO | {"tasks": "follow"}, "new": {"start_from": "old", "tasks": "steer"}}
    with pytest.raises(GengapError, match="cannot start from old on follow: its actions are"):
        design_of(study(["follow", "steer"], **agents))


def test_step_0_is_the_parents_evaluation_and_an_edit_trains_only_what_follows_from_it():
    agents = {
        "old": PPO | {"tasks": "follow"},
        "other": PPO | {"tasks": "follow", "steps": 32},
        "new": {"start_from": "old", "train_on": "each", "snapshots": [0, 32]},
        "moved": {"start_from": "old", "tasks": "shifted"},
        "last": {"start_from": "moved", "tasks": "follow"},
    }
    tasks = ["follow", "shifted"]
    assert len(carry_out(study(tasks, **agents))[0]) == 6
    evidence = finished_evidence(StoredStudy(design_of(study(tasks, **agents))))
    zero = evidence.snapshots.query("step == 0").groupby("agent")["return"].agg(list)
    last = evidence.episodes.groupby("agent")["return"].agg(list)
    assert zero["new"] == last["old"] != last["new"] and zero["moved"] != last["old"]

    def trained(**edits):
        return {path.split("/")[1] for path in carry_out(study(tasks, **agents | edits), True)[0]}

    assert trained() == trained(old=agents["old"] | {"label": "Old"}) == set()
    assert trained(old=agents["old"] | {"steps": 96}) == {"old", "new", "moved", "last"}
    assert trained(moved=agents["moved"] | {"steps": 96}) == {"moved", "last"}
    assert trained(new=agents["new"] | {"steps": 96}) == {"new"}
    # The same learner comes of a training that also keeps a snapshot, so nothing else is new.
    entries = len([*Path("results/s/store/train").glob("*/[0-9]*")])
    carry_out(study(tasks, **agents | {"old": agents["old"] | {"snapshots": 32}}))
    assert len([*Path("results/s/store/train").glob("*/[0-9]*")]) == entries + 1


def test_a_parent_without_a_learner_is_named_and_not_trained_again():
    carry_out(study(old=PPO))
    (entry,), both = (
        Path("results/s/store/train").glob("*/1"),
        study(old=PPO, new={"start_from": "old"}),
    )
    (entry / "learner.pt").write_bytes(b"torn")
    with pytest.raises(GengapError, match=r"learner.pt is damaged.*--forcerun .*seed-0/policy"):
        plan_training(both)
    facts = json.loads((entry / "run.json").read_text())
    (entry / "run.json").write_text(json.dumps({k: x for k, x in facts.items() if k != "kept"}))
    (record := Record.load(entry, "entry")).outputs.update(digests(entry, ["run.json"]))
    record.save(entry, "entry")
    with pytest.raises(GengapError, match="an earlier release of gengap trained it"):
        plan_training(both)
    assert carry_out(both, dry=True)[0] == ["follow/new/seed-0"]


def test_a_diverged_parent_stops_the_study_before_any_job():
    wild = PPO | {"hyperparameters": SETTINGS | {"learning_rate": 1e30}, "steps": 320}
    carry_out(study(old=wild))
    with pytest.raises(GengapError, match="from follow/old/seed-0: it diverged at step"):
        plan_training(study(old=wild, new={"start_from": "old"}))


def test_a_parent_without_a_learner_holds_up_no_other_run_of_the_job():
    stated = study(old=PPO) | {"seeds": [0, 1]}
    carry_out(stated)
    design = design_of(stated | {"agents": {"old": PPO, "new": {"start_from": "old"}}})
    parent = StoredStudy(design)[design.runs[0]].policy.finished.path
    (parent / "learner.pt").write_bytes(b"torn")
    runs = design.groups["follow", "new"]
    with pytest.raises(GengapError, match="1 of this job's runs failed"):
        Train(design, "train", Pack.of(design, runs)).make(1, "job.log")
    assert [bool(StoredStudy(design).why_lacking("evaluate", x)) for x in runs] == [True, False]


def test_a_trainer_gets_a_copy_of_its_parents_files():
    Path("mine.py").write_text(MINE)
    old = {"trainer": "mine:train", "steps": 1, "expected_return": "none"}
    stated = study(old=old, new={"start_from": "old", "sweep": {"add": [0.5]}})
    carry_out(stated)
    folder = RUNS / "follow/new-add-0.5/seed-0"
    zero, last = (pd.read_parquet(folder / f"{x}.parquet") for x in ("snapshot-0", "episodes"))
    parents = pd.read_parquet(RUNS / "follow/old/seed-0/episodes.parquet")
    assert zero["return"].equals(parents["return"])
    assert last["return"].mean() > zero["return"].mean() + 3  # 2.5 is nearer to 3 than 2 is.
    assert carry_out(stated, dry=True) == ([], [])


def test_adaptive_ranges_widen_for_a_learner_that_is_good_from_the_start():
    new = {"start_from": "old", "train_on": "adaptive"}
    design = design_of(study(old=PPO, new=new))
    training = design.training(design.runs[-1])
    assert isinstance(training.adaptive, Curriculum)
    draws = AdaptiveDraws(training.draws, training.adaptive)
    for seed in range(400):
        draws.record(draws.point(seed), 19 + seed % 2)
    assert draws.ranges()["gain"] == (-1, 1)
