"""Results written out by hand, for the tests of analysis and report."""

import numpy as np
import pandas as pd

from gengap.analysis.results import Results, Task
from gengap.analysis.tables import Analysis
from gengap.model.settings import AnalysisSettings

HOSTILE = ["<b>x</b>", "=1+1", "a_b & c", "$x^$"]


def family(size, weights=None, **parameters):
    """Instances 0 to size - 1."""
    weights = np.ones(size) if weights is None else np.array(weights, float)
    return pd.DataFrame(parameters | {"weight": weights / weights.sum()}).rename_axis("instance")


def episodes(returns, task="task", labels=None):
    """From {agent: seeds x instances}. None was not run, and a tuple is several episodes."""
    rows = [
        (task, agent, seed, instance if labels is None else labels[instance], float(value))
        for agent, by_seed in returns.items()
        for seed, by_instance in enumerate(by_seed)
        for instance, values in enumerate(by_instance)
        if values is not None
        for value in np.atleast_1d(values)
    ]
    return pd.DataFrame(rows, columns=["task", "agent", "seed", "instance", "return"])


def one_task(returns, instances=None, *, nominal=0, missing=(), protocols=None, **about):
    if instances is None:
        instances = family(len(next(iter(returns.values()))[0]))
    return Results(
        episodes(returns, labels=instances.index),
        {"task": Task(instances, nominal, **about)},
        protocols or {},
        [("task", *run) for run in missing],
    )


def analyse(results, **settings):
    return Analysis(results, AnalysisSettings.model_validate(settings))
