"""The score that `select` reports for a made-up sweep, beside the best row of the same sweep.

There are 12 settings whose true score is 500, and whose seeds vary by 50. In the second line one of
them is truly better. Each trial is one task of a table that `gengap.analyze` reads.
"""

import numpy as np
import pandas as pd

import gengap

TRIALS, SETTINGS, SEEDS, TRUE, NOISE = 200, 12, 3, 500, 50


def sweep(rng: np.random.Generator, lead: float) -> pd.DataFrame:
    scores = rng.normal(TRUE, NOISE, (TRIALS, SETTINGS, SEEDS))
    scores[:, 0] += lead
    rows = pd.DataFrame(np.ndindex(scores.shape), columns=["task", "agent", "seed"])
    return rows.assign(agent="lr" + rows["agent"].astype(str), score=scores.ravel())


def main() -> None:
    print("| True best | The best row | `select` | Seeds given the better setting |")
    print("| --: | --: | --: | --: |")
    for lead in (0, 150):
        rows = sweep(np.random.default_rng(lead), lead)
        best = rows.groupby(["task", "agent"])["score"].mean().groupby("task").max()
        chosen = gengap.analyze(rows, select={"tuned": "lr*"}).tables["selection"]
        scores = chosen.groupby("task")["test"].mean()
        means = (f"{each.mean():.0f} ± {each.sem():.0f}" for each in (best, scores))
        found = f"{(chosen['chosen'] == 'lr0').mean():.0%}" if lead else ""
        print(f"| {TRUE + lead} | {' | '.join(means)} | {found} |")


if __name__ == "__main__":
    main()
