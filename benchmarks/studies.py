"""CPU time a run through the whole workflow, beside release 7e5c889, as a Markdown table.

Both sides start from an empty results folder, with their updates already compiled. Time counts
every process, Snakemake's too.

The release trains each run in a job of its own, so a few of its runs stand for all. What it spends
once for a study (starting Snakemake) is measured apart, and shared out over all the runs.

Where there is a GPU, one more row gives the seconds for which a run holds it, one job at a time.
"""

import argparse
import compileall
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

ROOT = Path(__file__).parents[1]
RELEASE = "7e5c889"


class Work(NamedTuple):
    title: str
    study: dict[str, Any]
    file: str
    """What is asked for of each run."""
    target: float
    gpu: bool = False


def study_of(name: str, agent: str, instances: int, **changes: Any) -> dict[str, Any]:
    """A ready-made study, cut to one agent and seed."""
    study = yaml.safe_load((ROOT / "config" / f"{name}.yaml").read_text())
    agents = {agent: study["agents"][agent] | changes}
    return study | {"agents": agents, "seeds": [0], "budget": instances}


def shortened(study: dict[str, Any]) -> dict[str, Any]:
    """One brief run that needs the same libraries."""
    ((name, agent),) = study["agents"].items()
    settings = agent.get("hyperparameters", {}) | {"compile": True}
    brief = agent | {"steps": 4096, "train_on": "nominal", "hyperparameters": settings}
    return study | {"agents": {name: brief}, "seeds": [0]}


SWING_UP = {
    "tasks": ["cartpole-swingup"],
    "seeds": list(range(5)),
    "agents": {"ppo": {"algorithm": "ppo", "engine": "native", "steps": 100_000}},
}
WORKS = {
    "cartpole": Work(
        "PPO on 64 instances of CartPole-v1, with evaluation",
        study_of("cartpole", "ppo", 64),
        "episodes.parquet",
        8,
    ),
    "pendulum": Work(
        "SAC on 32 instances of Pendulum-v1", study_of("pendulum", "sac", 32), "policy.onnx", 2
    ),
    "seeds": Work("Five seeds of PPO on cartpole-swingup", SWING_UP, "policy.onnx", 2),
    "alone": Work(
        "SAC alone on Pendulum-v1",
        study_of("pendulum", "sac", 32, train_on="nominal"),
        "policy.onnx",
        1,
    ),
    "gpu": Work(
        "SAC on 180 instances of Pendulum-v1, GPU s",
        study_of("pendulum", "sac", 180),
        "policy.onnx",
        20,
        gpu=True,
    ),
}


class Side:
    """One version of gengap, with a working folder of its own."""

    def __init__(self, source: Path, folder: Path, cache: Path, work: Work) -> None:
        self.folder, self.runs = folder, folder / "results/bench/runs"
        self._environment = os.environ | {"PYTHONPATH": str(source), "GENGAP_CACHE": str(cache)}
        self._environment |= {} if work.gpu else {"CUDA_VISIBLE_DEVICES": ""}
        self._gpu = work.gpu
        self.megabytes = 0.0
        """Of the largest process so far."""
        folder.mkdir(parents=True)
        (folder / "study.yaml").write_text(yaml.safe_dump(work.study | {"name": "bench"}))

    def seconds_for(self, *targets: str) -> float:
        command = [sys.executable, "-m", "gengap", "run", "study.yaml", *targets]
        command += ["--cores", "1"] if self._gpu else []
        start = time.monotonic()
        with (log := self.folder / "log").open("w") as file:
            streams = {"stdout": file, "stderr": file}
            process = subprocess.Popen(command, cwd=self.folder, env=self._environment, **streams)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(log.read_text())
        self.megabytes = max(self.megabytes, usage.ru_maxrss / 1024)
        return time.monotonic() - start if self._gpu else usage.ru_utime + usage.ru_stime

    def final_return(self, runs: list[Path]) -> float:
        """Of the training episodes in the last tenth of each run."""
        curves = [pd.read_csv(self.runs / run / "curve.csv") for run in runs]
        last = [x[x["step"] > 0.9 * x["step"].max()]["return"].mean() for x in curves]
        return sum(last) / len(last)

    def compiled(self, runs: list[Path]) -> bool:
        """Whether any of the runs found the cache cold."""
        notes = (json.loads((self.runs / run / "run.json").read_text())["notes"] for run in runs)
        return any(each.get("from_cache") is False for each in notes)


def measure(work: Work, release: Path, scratch: Path, cache: Path, sample: int) -> list[str]:
    brief = work._replace(study=shortened(work.study))
    Side(ROOT / "src", scratch / "warm-up", cache, brief).seconds_for("policies")
    ours = Side(ROOT / "src", scratch / "ours", cache, work)
    everything = "policies" if work.file == "policy.onnx" else "results/bench/episodes.parquet"
    total = ours.seconds_for(everything)
    runs = sorted(each.parent.relative_to(ours.runs) for each in ours.runs.rglob("policy.onnx"))

    some = runs[:: -(-len(runs) // sample)]
    targets = [f"results/bench/runs/{run}/{work.file}" for run in some]
    theirs = Side(release, scratch / "release", cache, work)
    seconds = theirs.seconds_for(*targets)
    if theirs.compiled(some):
        theirs = Side(release, scratch / "release-warm", cache, work)
        seconds = theirs.seconds_for(*targets)
    once = theirs.seconds_for(*targets)  # nothing is left to do
    before, now = (seconds - once) / len(some) + once / len(runs), total / len(runs)
    return [
        work.title,
        f"{before:.1f} ({len(some)} of {len(runs)} runs)",
        f"{now:.2f}",
        f"{before / now:.1f}x",
        f"{work.target}x",
        "yes" if before / now >= work.target else "NO",
        f"{theirs.final_return(some):.0f} and {ours.final_return(some):.0f}",
        f"{theirs.megabytes:.0f} and {ours.megabytes:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    possible = [name for name, work in WORKS.items() if shutil.which("nvidia-smi") or not work.gpu]
    parser.add_argument("--works", nargs="+", choices=WORKS, default=possible)
    parser.add_argument("--sample", type=int, default=2, help="runs of the release, at most")
    parser.add_argument("--keep", type=Path, help="a folder for the release and the compile cache")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = (options.keep or Path(scratch)).absolute()
        if not (release := kept / RELEASE).exists():
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
            release.mkdir(parents=True)
            subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
            compileall.compile_dir(release / "src", quiet=1)
        print(f"| Work | {RELEASE}, CPU s a run | Now | Ratio | Target | Met | Returns | MB |")
        print("| --- | --: | --: | --: | --: | --- | --- | --- |")
        for name in options.works:
            folders = release / "src", Path(scratch, name), kept / "cache"
            print("|", " | ".join(measure(WORKS[name], *folders, options.sample)), "|", flush=True)


if __name__ == "__main__":
    main()
