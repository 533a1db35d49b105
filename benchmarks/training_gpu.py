"""Whole trainings through the workflow, on this machine's GPU and cores, as Markdown.

The aims are for one H100 with 16 cores. Each row starts from an empty folder, and its minutes are
those of `gengap run STUDY policies` by the wall clock. The evaluation that follows is not timed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

SUITE = yaml.safe_load((Path(__file__).parents[1] / "config/simba.yaml").read_text())
UNPUBLISHED = {"acrobot-swingup_sparse", "fish-upright", "manipulator-bring_ball"}
UNPUBLISHED |= {"point_mass-easy", "swimmer-swimmer6", "swimmer-swimmer15"}
"""The tasks that the mean return leaves out, because SimbaV2 has no published result on them."""
LARGER = {"actor_hidden": [128] * 2, "hidden": [256] * 3, "expansion": 2}
LARGER |= {"batch_size": 256, "learning_rate": 4e-4}


class Work(NamedTuple):
    title: str
    agent: dict[str, Any]
    seeds: int
    tasks: list[str] = SUITE["tasks"]
    aim: str = ""


def beside_the_cores(name: str) -> dict[str, Work]:
    work = Work(f"{name.upper()}, walker-walk", {"algorithm": name}, 5, ["walker-walk"])
    on_cores = work.agent | {"gpu": False, "threads": len(os.sched_getaffinity(0))}
    return {name: work, f"{name}-cores": work._replace(title="With `gpu: false`", agent=on_cores)}


SIMBA = {"algorithm": "simba"}
WORKS = {
    "one-seed": Work("SimBa", SIMBA, 1, aim="5 minutes"),
    "five-seeds": Work("SimBa", SIMBA, 5, aim="20 minutes"),
    "larger": Work("The larger SimBa", SIMBA | {"hyperparameters": LARGER}, 1, aim="800"),
    **beside_the_cores("sac"),
    **beside_the_cores("ppo"),
}


def the_card() -> tuple[str, int] | None:
    """Its name and gigabytes."""
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
    name, mib = subprocess.check_output(query, text=True).splitlines()[0].split(", ")
    return name, int(mib) // 1024


def row(work: Work, steps: int, options: list[str], folder: Path) -> str:
    def run(*targets: str) -> None:
        command = [sys.executable, "-m", "gengap", "run", "study.yaml", *targets, *options]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stdout + done.stderr)

    nominal = {"parameters": {"scale": {"values": [1]}}}
    study = {
        "name": "bench",
        "tasks": work.tasks,
        "families": {task: {"dm_control": task} | nominal for task in work.tasks},
        "seeds": [SUITE["seeds"][0] + each for each in range(work.seeds)],
        "agents": {"agent": {"engine": "native", "steps": steps} | work.agent},
        "evaluation": SUITE["evaluation"],
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    start = time.monotonic()
    run("policies")
    minutes = (time.monotonic() - start) / 60
    run("results/bench/episodes.parquet")

    episodes = pd.read_parquet(folder / "results/bench/episodes.parquet")
    mean = episodes.loc[~episodes["task"].isin(UNPUBLISHED), "return"].mean()
    facts = [json.loads(x.read_text()) for x in folder.glob("results/bench/runs/*/*/*/run.json")]
    on_gpu = sum(each["device"] == "cuda" for each in facts)
    warnings = " ".join({warning for each in facts for warning in each["warnings"]})
    cells = [work.title, f"{len(work.tasks)} x {work.seeds}", on_gpu, f"{minutes:.1f}"]
    return "| " + " | ".join(map(str, [*cells, f"{mean:.0f}", work.aim, warnings])) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=WORKS, default=list(WORKS))
    parser.add_argument("--steps", type=int, default=500_000)
    parser.add_argument("--tasks", nargs="+", help="in place of each row's own")
    options = parser.parse_args()

    name, gigabytes = the_card() or ("No GPU", 0)
    print(f"{name}, {len(os.sched_getaffinity(0))} cores, {options.steps:,} steps\n")
    print("| Work | Tasks x seeds | Runs on the GPU | Minutes | Mean return | Aim | Warnings |")
    print("| --- | --- | --: | --: | --: | --- | --- |")
    site = ["--default-resources", f"gpu_gb={gigabytes}"]
    for work in map(WORKS.__getitem__, options.rows):
        with tempfile.TemporaryDirectory() as folder:
            chosen = work._replace(tasks=options.tasks or work.tasks)
            print(row(chosen, options.steps, site, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
