"""`start_from` and `train_on: sources` under Snakemake: the jobs that follow from earlier runs."""

import shutil

import pandas as pd
import pytest
from workspace import Workspace

SETTINGS = {"hidden": 4, "envs": 2, "rollout_steps": 32, "batch_size": 32, "epochs": 1}
AGENTS = {
    "old": {"algorithm": "ppo", "engine": "native", "steps": 64, "hyperparameters": SETTINGS},
    "few": {"start_from": "old", "train_on": "sources", "sources": 2},
}
STUDY = {
    "name": "s",
    "tasks": "follow",
    "seeds": [0, 1],
    "families": {
        "follow": {"python": "toys:Follow", "parameters": {"gain": {"values": [-1.0, 0.0, 1.0]}}}
    },
    "agents": AGENTS,
    "evaluation": {"episodes": 2, "threads": 1},
    "runs_per_job": 2,
}
AFTER = {"describe": 1, "episodes": 1}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("turns"), STUDY)
    assert workspace.jobs("episodes") == {"train": 3, "evaluate": 3} | AFTER
    workspace.run("episodes")
    return workspace


def test_a_finished_study_has_nothing_to_do_and_one_more_source_takes_two_jobs(done):
    sources = pd.read_parquet(done.path / "results/s/sources.parquet")
    assert sources.groupby("seed")["trained_on"].nunique().tolist() == [2, 2]
    assert done.jobs("episodes") == {}
    more = done.changed(agents=AGENTS | {"few": AGENTS["few"] | {"sources": 3}})
    assert more.jobs("episodes") == {"train": 1, "evaluate": 1} | AFTER


def test_a_forced_run_makes_due_all_that_follows_from_it(done):
    forced = "results/s/runs/follow/few/seed-1/source-1/policy.onnx"
    jobs = done.jobs("episodes", "--forcerun", forced)
    assert (jobs["train"], jobs["evaluate"]) == (2, 2)


def test_lost_folders_and_manifests_are_restored_in_turn(done):
    for folder in ("results/s/runs", "results/s/store/jobs"):
        shutil.rmtree(done.path / folder)
    assert done.jobs("episodes") == {"restore": 6, "episodes": 1}
