"""`train_on: sources` in a study, from the choices to the tables."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import carry_out, design_of
from workspace import ROOT

from gengap.analysis.catalog import Tables
from gengap.errors import GengapError
from gengap.pipeline.cleaning import unused
from gengap.pipeline.jobs.partial import finished_analysis
from gengap.pipeline.plan.runs import StoredStudy

SETTINGS = {"hidden": 4, "envs": 2, "rollout_steps": 32, "batch_size": 32, "learning_rate": 0.05}
PPO = {"algorithm": "ppo", "engine": "native", "steps": 64, "hyperparameters": SETTINGS}
GAINS = [-1.0, -0.5, 0.0, 0.5, 1.0]
RUNS = Path("results/s/runs/follow")
SHIFTED = """
from toys import Follow
class Shifted(Follow):
    def _reward(self, action):
        return super()._reward(action) + {bonus} * float(action[0]) * (self.gain in (-1, 0.5))
"""


def study(sources, family=(), **agents):
    follow = {"python": "toys:Follow", "parameters": {"gain": {"values": GAINS}}} | dict(family)
    few = PPO | {"train_on": "sources", "sources": sources, "choose_by": "gain"}
    stated = {"name": "s", "tasks": "follow", "families": {"follow": follow}}
    return stated | {"agents": {"few": few, **agents}, "evaluation": {"episodes": 2, "threads": 1}}


def tables(stated):
    return Tables(finished_analysis(StoredStudy(design_of(stated))))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    shutil.copy(ROOT / "tests/toys.py", tmp_path)


def test_each_instance_is_served_by_its_best_trial_and_more_sources_repeat_no_training():
    assert len(carry_out(study(2))[0]) == 2
    before = tables(study(2))["sources"]
    assert carry_out(study(3))[0] == ["follow/few/seed-0/source-3"]
    assert carry_out(study(3), dry=True) == carry_out(study(2), dry=True) == ([], [])
    assert not [*unused(StoredStudy(design_of(study(3))))]

    trials, scored = (
        [pd.read_parquet(RUNS / f"few/seed-0/source-{k}/{name}.parquet") for k in (1, 2, 3)]
        for name in ("trials", "episodes")
    )
    assert {*trials[0]["episode_seed"]}.isdisjoint(scored[0]["episode_seed"])
    trials, scored = (
        np.array([each.groupby("instance")["return"].mean() for each in played])
        for played in (trials, scored)
    )
    found = tables(study(3))
    expected = [scored[trials[:k].argmax(axis=0), range(5)].mean() for k in (1, 2, 3)]
    assert found["sources"]["overall"].tolist() == pytest.approx(expected)
    assert found["overall"]["overall"].item() == pytest.approx(expected[-1])
    assert found["servers"]["k"].tolist() == (1 + trials.argmax(axis=0)).tolist()
    assert found["servers"]["k"].nunique() > 1
    assert found["sources"]["instance"].nunique() == 3
    assert found["sources"][["instance", "overall"]][:2].equals(before[["instance", "overall"]])

    # A source is the very training that `each` would make there.
    both = study(3, each=PPO | {"train_on": "each"})
    rest = {1, 2, 3, 4, 5} - {*found["sources"]["instance"]}
    assert carry_out(both, dry=True)[0] == [
        f"follow/each/seed-0/instance-{x}" for x in sorted(rest)
    ]


def test_the_scores_of_test_instances_change_no_choice():
    rows = zip(GAINS, ["test", "validation", "validation", "test", "validation"], strict=True)
    pd.DataFrame(rows, columns=["gain", "split"]).to_csv("instances.csv", index=False)
    family = {"instances": {"csv": "instances.csv"}, "parameters": {"gain": {}}}
    found = []
    for name, bonus in (("up", 100), ("down", -100)):
        Path(f"{name}.py").write_text(SHIFTED.format(bonus=bonus))
        carry_out(stated := study(2, family | {"python": f"{name}:Shifted"}))
        found.append(tables(stated))
    assert found[0]["overall"]["overall"].item() > found[1]["overall"]["overall"].item() + 100
    assert found[0]["servers"].equals(found[1]["servers"])
    assert found[0]["sources"]["instance"].equals(found[1]["sources"]["instance"])
    assert {*found[0]["sources"]["instance"]} < {2, 3, 5}
    assert {*pd.read_parquet(RUNS / "few/seed-0/source-1/trials.parquet")["instance"]} == {2, 3, 5}
    with pytest.raises(GengapError, match="4 are too many, since it runs on 3 validation"):
        design_of(study(4, family))


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (PPO | {"train_on": "sources"}, "goes with their number"),
        (PPO | {"sources": 2}, "goes with their number"),
        (PPO | {"choose_by": "gain"}, "choose_by goes with"),
        (PPO | {"train_on": "sources", "sources": 2, "snapshots": 32}, "takes no snapshots"),
        ({"start_from": "few"}, "several policies for each seed"),
    ],
)
def test_what_cannot_work_is_refused(agent, message):
    with pytest.raises(GengapError, match=message):
        design_of(study(2, other=agent))
