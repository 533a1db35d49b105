"""From a study's runs to the `Evidence` that analysis starts from."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from gengap.analysis.core.course import OF_A_SOURCE, served
from gengap.evaluation.table import described, empty_table
from gengap.pipeline.plan.runs import StoredStudy
from gengap.pipeline.plan.scope import scope_of
from gengap.spec.evidence import Evidence
from gengap.spec.run import Run
from gengap.spec.scope import Scope
from gengap.training.directory import RunDirectory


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


def finished_evidence(stored: StoredStudy) -> Evidence:
    """The evidence of the runs that are current in the store. The others are listed as missing."""
    design, scope = stored.design, scope_of(stored.design)
    missing = dict.fromkeys(run[:3] for run in design.runs if stored.why_lacking("evaluate", run))
    runs = [run for run in design.runs if run[:3] not in missing]
    tables = {run: stored[run].episodes.read() for run in runs if not run.k}
    last = [run for run in runs if run.k and run.k == scope.sources[run.agent]]
    sources = {run: stored[run].played_by_sources() for run in last}
    tables |= {run: served(table).drop(columns=OF_A_SOURCE) for run, table in sources.items()}
    episodes, transfer = collect(tables, scope)
    played = [described(table, scope.families[run.task]) for run, table in sources.items()]
    none = empty_table().assign(source_number=0, trained_on=0, takes_over=False)
    searched = [run for run in design.searched_runs if not stored.why_lacking("explore", run)]
    searches = [stored[run].search.read() for run in searched]
    return Evidence(
        scope,
        episodes,
        list(missing),
        transfer,
        snapshots=_snapshots(stored, runs) if scope.snapshots else None,
        sources=pd.concat(played or [none], ignore_index=True) if scope.sources else None,
        searches=pd.concat(searches, ignore_index=True) if searches else None,
    )


def trained_folders(stored: StoredStudy) -> dict[Run, Path]:
    """Where the store has the files of each finished training."""
    runs = (run for run in stored.design.trained_runs if not stored.why_lacking("train", run))
    return {run: policy.finished.path for run in runs if (policy := stored[run].policy)}


def read_curves(directories: Iterable[tuple[Run, Path]]) -> pd.DataFrame:
    """The learning curves of the trainings that did not diverge."""
    curves = [
        pd.read_csv(folder.curve).assign(
            **{k: x for k, x in run._asdict().items() if x is not None}
        )
        for run, folder in ((run, RunDirectory(path)) for run, path in directories)
        if folder.read_facts().get("status") == "finished"
    ]
    columns = ["task", "agent", "seed", "step", "return"]
    filled = [curve.drop(columns="episodes") for curve in curves if len(curve)]
    return pd.concat(filled or [pd.DataFrame(columns=columns)], ignore_index=True)


def _snapshots(stored: StoredStudy, runs: Iterable[Run]) -> pd.DataFrame:
    tables = []
    for run in runs:
        if not (policy := stored[run].policy):
            continue
        for step, episodes in stored[run].snapshots.items():
            taken = policy.finished.read_facts()["snapshots"].get(str(step), step)
            table = described(episodes.read(), stored.design.families[run.task])
            tables.append(table.assign(step=step, taken_at=taken))
    return pd.concat(tables or [empty_table().assign(step=0, taken_at=0)], ignore_index=True)
