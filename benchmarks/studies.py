"""CPU time through the whole workflow, beside the latest release, as a Markdown table.

Both sides start from an empty folder, with their updates already compiled. Time counts every
process, Snakemake's too. Where there is a GPU, one more row gives the seconds for which a run holds
it, one job at a time.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
RELEASE = "7d3a0e8"


class Work(NamedTuple):
    title: str
    study: dict[str, Any]
    target: str = "policies"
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
        "episodes",
    ),
    "pendulum": Work("SAC on 32 instances of Pendulum-v1", study_of("pendulum", "sac", 32)),
    "seeds": Work("Five seeds of PPO on cartpole-swingup", SWING_UP),
    "alone": Work(
        "SAC alone on Pendulum-v1",
        study_of("pendulum", "sac", 32, train_on="nominal"),
    ),
    "gpu": Work(
        "SAC on 180 instances of Pendulum-v1, GPU s",
        study_of("pendulum", "sac", 180),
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

    def final_return(self) -> float:
        """Of the training episodes in the last tenth of each run."""
        curves = [pd.read_csv(path) for path in self.runs.rglob("curve.csv")]
        last = [x[x["step"] > 0.9 * x["step"].max()]["return"].mean() for x in curves]
        return sum(last) / len(last)


def row(title: str, seconds: list[float], *more: str) -> str:
    before, now = seconds
    return (
        "| "
        + " | ".join([title, f"{before:.2f}", f"{now:.2f}", f"{now / before:.2f}", *more])
        + " |"
    )


def whole_study(work: Work, sources: list[Path], scratch: Path, cache: Path) -> str:
    brief, sides, seconds = work._replace(study=shortened(work.study)), [], []
    for number, source in enumerate(sources):
        Side(source, scratch / f"warm-up-{number}", cache, brief).seconds_for("policies")
        sides.append(side := Side(source, scratch / str(number), cache, work))
        seconds.append(side.seconds_for(work.target) / len(list(side.runs.rglob("curve.csv"))))
    returns = " and ".join(f"{side.final_return():.0f}" for side in sides)
    return row(work.title, seconds, returns, " and ".join(f"{x.megabytes:.0f}" for x in sides))


def dry_runs(sources: list[Path], scratch: Path, cache: Path) -> Iterator[str]:
    """The medians of five tries, in which the two sides take turns."""
    work = Work("", yaml.safe_load((ROOT / "config/paper.yaml").read_text()))
    sides = [
        [Side(x, scratch / f"{i}-{n}", cache, work) for i, x in enumerate(sources)]
        for n in range(5)
    ]
    for title in ("The first dry run of `config/paper.yaml` in a folder", "A later dry run"):
        tries = [[side.seconds_for("-n") for side in pair] for pair in sides]
        yield row(title, list(map(median, zip(*tries, strict=True))), "", "")


def both_sources(scratch: Path) -> list[Path]:
    """The release's source, which is unpacked into `scratch`, and today's. Both are compiled."""
    (release := scratch / RELEASE).mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
    # Snakemake loads every plugin that it finds, and this empty module hides today's.
    (release / "src/snakemake_executor_plugin_gengap_slurm.py").touch()
    sources = [release / "src", ROOT / "src"]
    for source in sources:
        compileall.compile_dir(source, quiet=1)
    return sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    possible = [name for name, work in WORKS.items() if shutil.which("nvidia-smi") or not work.gpu]
    parser.add_argument("--works", nargs="*", choices=WORKS, default=possible)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sources, cache = both_sources(Path(scratch)), Path(scratch, "cache")
        print(f"| CPU seconds, for each run | {RELEASE} | Now | Now / then | Returns | MB |")
        print("| --- | --: | --: | --: | --- | --- |")
        for name in options.works:
            print(whole_study(WORKS[name], sources, Path(scratch, name), cache), flush=True)
        print(*dry_runs(sources, Path(scratch, "dry"), cache), sep="\n")


if __name__ == "__main__":
    main()
