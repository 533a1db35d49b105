"""Policies that score far below the episodes of their own training."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.runs import Runs

LAST, BEST = "last", "best"


class Shortfall(NamedTuple):
    """One policy beside its training. Both numbers are returns, whatever the study's score is."""

    below: str
    """Which training episodes it is far below: `LAST`, `BEST`, or neither, which is empty."""
    trained: float
    """In its best training episodes if it is far below those alone, and otherwise in its last."""
    evaluated: float
    """Where it was trained."""


def shortfalls(analysis: Analysis) -> dict[tuple[str, str, int], Shortfall]:
    """By task, agent and seed, for the runs that have a learning curve.

    Under `train_on: each`, a seed is represented by the policy that fell furthest.
    """
    curves = analysis.returns.curves
    if curves is None or "return" not in curves:
        return {}
    by_return = analysis.measuring(None) if analysis.settings.score else analysis
    field = {(runs.task, runs.agent): runs for runs in by_return.field}
    found: dict[tuple[str, str, int], Shortfall] = {}
    for (task, agent, seed), rows in curves.groupby(["task", "agent", "seed"], observed=True):
        if (runs := field.get((task, agent))) and seed in runs.seeds:
            each, sign = list(_of_seed(runs, seed, rows)), runs.family.sign
            if each:
                found[task, agent, seed] = max(
                    each, key=lambda x: (bool(x.below), sign * (x.trained - x.evaluated))
                )
    return found


def _of_seed(runs: Runs, seed: int, curves: pd.DataFrame) -> Iterator[Shortfall]:
    """Each of the seed's learning curves is set beside the episodes that are most like its own."""
    played = runs.episodes[runs.episodes["seed"] == seed]
    by_instance = dict(list(played.groupby("instance", observed=True)["return"]))
    if runs.train_on == "sources":  # A policy that fell short is simply not chosen to serve.
        return
    if runs.train_on == "each":
        own = curves.groupby("instance") if "instance" in curves else ()
        pairs = [(curve, by_instance.get(instance)) for instance, curve in own]
    else:
        # The draws of a randomised training are not the family's instances, so its policy has to
        # be far below them both at nominal and over the family.
        places = [by_instance.get(runs.family.nominal)]
        places += [played["return"]] * (runs.train_on != "nominal")
        scored = (each for each in places if each is not None)
        pairs = [(curves, max(scored, key=lambda x: runs.family.sign * x.mean(), default=None))]
    for curve, returns in pairs:
        if returns is not None and returns.notna().all():
            yield _compared(runs, curve.sort_values("step")["return"], returns)


def _compared(runs: Runs, curve: pd.Series, returns: pd.Series) -> Shortfall:
    """The last episodes are a twentieth of the curve, and the best ones its best tenth."""
    sign = runs.family.sign
    curve, returns = sign * curve.astype(float), sign * returns.astype(float)
    last, tenth = ceil(len(curve) / 20), ceil(len(curve) / 10)
    stretches = {LAST: (curve.iloc[-last:].mean(), last)}
    if runs.train_on != "adaptive":  # Its earlier episodes were played on narrower ranges.
        stretches[BEST] = curve.rolling(tenth).mean().max(), tenth
    # For normal noise, the median difference between neighbours is about one standard deviation.
    row_noise, error = np.nan_to_num([curve.diff().abs().median(), returns.sem()])
    width = np.nan_to_num(runs.span.stated[1] - runs.span.stated[0])
    for name, (trained, rows) in stretches.items():
        size = max(abs(trained), trained - curve.min())
        noise = np.hypot(row_noise / np.sqrt(rows), error)
        if trained - returns.mean() > max(size / 3, width / 20, 2 * noise):
            return Shortfall(name, sign * trained, sign * returns.mean())
    return Shortfall("", sign * stretches[LAST][0], sign * returns.mean())
