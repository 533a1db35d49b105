"""CPU time of `gengap analyze`, report included, beside the latest release, as a Markdown table.

The two sides take turns on the same made-up scores. Each has one thread, because on a busy machine
waiting threads would count against the release. Only today's version gets the largest family.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from studies import RELEASE, both_sources

AGENTS, SEEDS = 3, 5
SIZES = {"one": (1, 10, 10), "ten": (10, 10, 10), "limit": (1, 400, 250)}
"""The number of tasks, and the two sides of each task's grid of instances."""


def scores(tasks: int, masses: int, frictions: int) -> pd.DataFrame:
    """Each agent loses more than the last as the parameters move from 1."""
    keys = np.indices((tasks, AGENTS, SEEDS, masses, frictions)).reshape(5, -1)
    task, agent, seed, row, column = keys
    mass, friction = 2 * (row + 1) / masses, 2 * (column + 1) / frictions
    loss = 100 * (agent + 1) * (mass - 1) ** 2 + 100 * (friction - 1) ** 2
    return pd.DataFrame(
        {
            "task": np.char.add("task-", task.astype(str)),
            "agent": np.char.add("agent-", agent.astype(str)),
            "seed": seed,
            "instance": row * frictions + column,
            "mass": mass,
            "friction": friction,
            "nominal": (mass == 1) & (friction == 1),
            "score": np.random.default_rng(0).normal(900 - loss, 20).clip(0, 1000).round(3),
        }
    )


def seconds_for(source: Path, table: Path) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "gengap", "analyze", str(table), "--out", out]
        command += ["--lowest-return", "0", "--highest-return", "1000"]
        environment = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
        before = os.times()
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        after = os.times()
    return (
        after.children_user - before.children_user + after.children_system - before.children_system
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=SIZES)
    parser.add_argument("--tries", type=int, default=3, help="the median of this many is shown")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sources, table = both_sources(Path(scratch)), Path(scratch, "scores.csv")
        print(f"| Tasks | Instances | {RELEASE} | Now | Ratio |\n| --: | --: | --: | --: | --: |")
        for name in options.sizes:
            tasks, masses, frictions = SIZES[name]
            scores(tasks, masses, frictions).to_csv(table, index=False)
            sides = sources[1:] if name == "limit" else sources
            tries = [[seconds_for(side, table) for side in sides] for _ in range(options.tries)]
            *then, now = map(median, zip(*tries, strict=True))
            before, ratio = (f"{then[0]:.1f}", f"{then[0] / now:.1f}x") if then else ("", "")
            cells = [tasks, f"{masses * frictions:,}", before, f"{now:.1f}", ratio]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
