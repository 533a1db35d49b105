"""The manual's Stable-Baselines3 trainer, through the workflow of an installed wheel."""

import json
import os
import re
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from workspace import ROOT, Workspace

pytestmark = pytest.mark.skipif(not os.environ.get("SLOW"), reason="takes minutes: set SLOW=1")

IN_WORKERS = """
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize


def in_workers(make_env, seed, steps, directory, snapshots):
    envs = VecNormalize(SubprocVecEnv([make_env] * 2, "forkserver"))
    model, saved = PPO("MlpPolicy", envs, 3e-3, 128, gamma=0, seed=seed), {}
    for step in (*snapshots, steps):
        model.learn(step - model.num_timesteps, reset_num_timesteps=False)
        model.save(directory / f"{step}.zip")
        envs.save(directory / f"{step}.pkl")
        saved[step] = {"policy": f"{step}.zip", "normalization": directory / f"{step}.pkl"}
    return saved.pop(steps) | {"snapshots": saved}
"""
# Its actions start below the bounds, where they are clipped: it takes many updates to leave them.
OURS = {"trainer": "mine:train", "steps": 4096, "options": {"n_steps": 64}}
SWEPT = OURS | {"sweep": {"lr": ["1e-2", "1e-9"]}}
STUDY = {
    "name": "s",
    "tasks": "follow",
    "families": {
        "follow": {
            "python": "toys:Follow",
            "parameters": {"gain": {"range": [0.5, 1.5], "points": 3}},
        }
    },
    "agents": {
        "nominal": SWEPT,
        "random": SWEPT | {"train_on": "random"},
        "workers": {
            "trainer": "mine:in_workers",
            "steps": 2048,
            "snapshots": 256,
            "train_on": "adaptive",
            "adaptive": {"threshold": -99, "episodes": 2, "stages": 4},
            "observe": {"history": 2},
        },
    },
    "evaluation": {"episodes": 5, "threads": 1},
    "figures": {"dpi": 80},
}


def test_a_swept_trainer_runs_once_and_again_only_where_it_has_changed(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    user = Workspace(tmp_path / "my studies", STUDY, package=tmp_path / "site")
    manual = (ROOT / "docs/own-algorithm.md").read_text()
    code = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1] + IN_WORKERS
    (module := user.path / "mine.py").write_text(code)

    assert user.jobs()["train"] == 5
    results = user.path / "results/s"
    assert not results.exists()
    user.run("--cores", "1")
    overall = pd.read_csv(results / "tables/overall.csv").set_index("agent")["overall"]
    for protocol in ("nominal", "random"):
        assert overall[f"{protocol}-lr-0.01"] > overall[f"{protocol}-lr-1e-09"] + 10
    early, last = pd.read_csv(results / "tables/snapshots.csv")["overall"]
    assert early + 10 < last == overall["workers"]
    ranges = pd.read_csv(results / "tables/adaptive_ranges.csv")[["low", "high"]]
    # The first two episodes are at nominal, which is both bounds: each has then moved one stage.
    assert ranges.iloc[[0, -1]].to_numpy().tolist() == [[0.875, 1.125], [0.5, 1.5]]
    record = json.loads((results / "runs/follow/workers/seed-0/run.json").read_text())
    assert (record["notes"], record["warnings"]) == ({"environment_steps": 2048}, [])

    module.write_text(f"# A remark\n{code}")
    assert "Nothing to be done" in user.run("--show-snakemake")
    wider = STUDY["agents"] | {"nominal": OURS | {"sweep": {"lr": [0.1, "1e-2", "1e-9"]}}}
    assert user.changed(agents=wider).jobs()["train"] == 1
    module.write_text(code.replace("3e-4", "4e-4"))
    assert user.jobs()["train"] == 5
