"""From a study's files to the `Results` that analysis starts from."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from gengap.analysis.approximation import Plan
from gengap.analysis.results import Protocol, Results, Task
from gengap.evaluation.table import described, empty_table, made_by, read_episodes
from gengap.model.family import Family
from gengap.model.run import Run
from gengap.pipeline.design import Design
from gengap.pipeline.scope import Scope
from gengap.training.directory import RunDirectory


def instance_table(family: Family) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(family.points, orient="index", dtype=float)
    return table.assign(weight=family.weights).rename_axis("instance")


def collect(
    tables: Mapping[Run, pd.DataFrame], scope: Scope
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The study's episodes, and those of the transfer matrix if it has one.

    A policy of `train_on: each` is scored on its own instance only.
    """
    scored, transfer = [], []
    for run, table in tables.items():
        family = scope.families[run.task]
        table = described(table, family)
        if run.instance is not None:
            transfer.append(table.assign(trained_on=run.instance))
            table = table[table["instance"] == run.instance]
        scored.append(table)
    episodes = pd.concat(scored or [empty_table()], ignore_index=True)
    if not scope.transfer:
        return episodes, None
    return episodes, pd.concat(transfer or [empty_table().assign(trained_on=0)], ignore_index=True)


def results_of(
    scope: Scope,
    episodes: pd.DataFrame,
    transfer: pd.DataFrame | None = None,
    missing: Sequence[tuple[str, str, int]] = (),
) -> Results:
    tasks = {
        name: Task(
            instance_table(family),
            family.nominal,
            family.lower_is_better,
            family.lowest_return,
            family.highest_return,
            Plan.from_dict(family.plan) if family.plan else None,
        )
        for name, family in scope.families.items()
    }
    protocols = {
        agent: Protocol(train_on, scope.ranges.get(agent, {}))
        for agent, train_on in scope.train_on.items()
    }
    return Results(episodes, tasks, protocols, missing, transfer)


def read_results(scope: str | Path, episodes: str | Path, transfer: str | None = None) -> Results:
    transferred = read_episodes(transfer) if transfer else None
    return results_of(Scope.read(scope), read_episodes(episodes), transferred)


def finished_results(design: Design) -> Results:
    """The runs that are evaluated under the study's present settings. The others are missing."""
    files = {run: design.layout.directory(run) / "episodes.parquet" for run in design.runs}
    missing = dict.fromkeys(
        (run.task, run.agent, run.seed)
        for run, file in files.items()
        if not made_by(file, design.evaluation(run))
    )
    tables = {run: read_episodes(file) for run, file in files.items() if run[:3] not in missing}
    scope = Scope.of(design)
    return results_of(scope, *collect(tables, scope), list(missing))


def read_curves(directories: Iterable[tuple[Run, Path]]) -> pd.DataFrame:
    """The learning curves of the trainings that did not diverge."""
    curves = [
        pd.read_csv(folder.curve).assign(task=run.task, agent=run.agent, seed=run.seed)
        for run, folder in ((run, RunDirectory(path)) for run, path in directories)
        if folder.read_record().get("status") == "finished"
    ]
    columns = ["task", "agent", "seed", "step", "return"]
    filled = [curve[columns] for curve in curves if len(curve)]
    return pd.concat(filled or [pd.DataFrame(columns=columns)], ignore_index=True)
