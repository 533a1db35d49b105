"""What the tables say, in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gengap.analysis.family import distribution
from gengap.analysis.limits import describe_ranges, holding_ranges
from gengap.analysis.metrics import gaps, why_no_ratio
from gengap.analysis.overall import NOISE, REAL, UNTESTED
from gengap.analysis.runs import Runs
from gengap.analysis.screening import NOT_LEARNED, UNSTABLE
from gengap.analysis.statistics import mean
from gengap.analysis.tables import Analysis
from gengap.report.words import counted, instance_name, listed, number, score_name

TOLERANCE = 0.1
"""An agent "breaks" where it is worse than at nominal by more than this share of R0."""


@dataclass(frozen=True)
class TaskFindings:
    task: str
    headline: str
    details: list[str]


def summary(analysis: Analysis) -> list[str]:
    """What holds over the whole study."""
    return [*_requirements(analysis), *_leaders(analysis), *_screening(analysis)]


def by_task(analysis: Analysis) -> list[TaskFindings]:
    overall, comparisons, found = (
        dict(iter(analysis.overall.groupby("task"))),
        analysis.comparisons,
        [],
    )
    for task, field in analysis.by_task.items():
        pairs = comparisons[comparisons["task"] == task]
        details = [*_noise(pairs), *(_breaking(runs, analysis) for runs in field if runs.seeds)]
        headline = " ".join(_headline(overall[task], pairs, field[0].family.lower_is_better))
        found.append(TaskFindings(task, headline, details))
    return found


def absences(analysis: Analysis) -> list[str]:
    """The runs and scores that are in none of the numbers."""
    lines = []
    for runs in _all(analysis):
        if runs.problems:
            faults = listed(dict.fromkeys(runs.faults.causes.values()), 3)
            cause = f" (cause: {faults})" if faults else ""
            lines.append(f"{runs.agent} on {runs.task}: {'; '.join(runs.problems)}{cause}.")
    return lines


def limits(analysis: Analysis) -> Iterator[str]:
    """How to read the numbers, and what these data cannot give."""
    field, settings = _all(analysis), analysis.settings

    def tasks(chosen: Sequence[Runs]) -> str:
        return listed(dict.fromkeys(runs.task for runs in chosen))

    if chosen := [runs for runs in field if runs.estimated]:
        yield (
            f"Numbers marked as estimates, on {tasks(chosen)}, come from a budget of the "
            "instances. An instance that was not run may be worse than any that was. Only the "
            "intervals of the overall score and of leads include the budget's error."
        )
    if chosen := [runs for runs in field if runs.family.nominal is None]:
        yield (
            f"No nominal instance is named for {tasks(chosen)}, so there is no nominal rank, "
            "difference, ratio or decibel."
        )
    if chosen := [runs for runs in field if len(runs.seeds) == 1]:
        yield (
            f"{listed(dict.fromkeys(runs.agent for runs in chosen))}: one seed only, on "
            f"{tasks(chosen)}. That gives no interval over seeds, and no test against seed noise."
        )
    if chosen := [runs for runs in field if runs.family.parameters.empty]:
        yield f"No parameter varies in {tasks(chosen)}, so there are no ranges or heat maps."
    if chosen := [runs for runs in field if runs.span.origin is None]:
        yield (
            f"Returns are negative on {tasks(chosen)} and the lowest possible one is not stated, "
            "so nothing is divided: no ratio, decibel or score relative to a baseline."
        )
    if chosen := [runs for runs in field if runs.span.origin]:
        origins = listed({f"{number(r.span.possible[0])} on {r.task}": None for r in chosen})
        yield f"Ratios, decibels and percentages are counted from the lowest return: {origins}."
    if chosen := [runs for runs in field if runs.family.lower_is_better]:
        yield (
            f"Lower is better on {tasks(chosen)}. A ratio above 1, a positive decibel and a "
            "negative difference there mean worse than nominal."
        )
    if agents := {runs.agent: None for runs in field if runs.train_on == "each"}:
        yield (
            f"{listed(agents)}: a policy was trained on each instance, and R0 belongs to the one "
            "trained on the nominal instance. The ratio shows how hard an instance is to learn, "
            "not how well a policy transfers."
        )
    for agent in analysis.agents:
        own = {runs.task for runs in field if runs.agent == agent}
        if others := [task for task in analysis.by_task if task not in own]:
            yield f"{agent} has no runs on {listed(others)}, and is not ranked there."
    if settings.pool_nominal:
        yield "R0 is the mean over an agent's seeds, not each policy's own."
    if (name := score_name(settings.normalize)) != "score":
        yield f"Scores are given as the {name}; returns, R0 and the three metrics are raw."
    if len(analysis.by_task) > 1 and not analysis.pooled:
        yield "The tasks share no stated range and direction of scores, so none are pooled."


def _all(analysis: Analysis) -> list[Runs]:
    return [runs for field in analysis.by_task.values() for runs in field]


def _requirements(analysis: Analysis) -> Iterator[str]:
    for name, rows in analysis.requirements.groupby("requirement", sort=False):
        met, failed = rows[rows["passed"]], rows[~rows["passed"]]
        verdicts = [
            f"{word} by {_pairs(r)}" for word, r in (("met", met), ("not met", failed)) if len(r)
        ]
        yield f"The requirement “{name}” is {', and '.join(verdicts)}."


def _pairs(rows: pd.DataFrame) -> str:
    """As in "ppo (a and b) and sac (a)"."""
    by_agent = rows.groupby("agent")["task"]
    return listed(f"{agent} ({listed(tasks, 4)})" for agent, tasks in by_agent)


def _leaders(analysis: Analysis) -> Iterator[str]:
    table, count = analysis.overall, len(analysis.by_task)
    if count < 2 or len(analysis.agents) < 2:
        return
    for column, where in (("nominal_rank", "At the nominal instance"), ("rank", "Over the family")):
        firsts = _firsts(table, column)
        wins = firsts.drop_duplicates("task", keep=False)["agent"].value_counts()
        parts = [f"{agent} leads on {counted(n, 'task')}" for agent, n in wins.items()]
        if ties := firsts["task"].nunique() - wins.sum():
            parts.append(f"the lead is shared on {counted(ties, 'task')}")
        if parts:
            yield f"{where}, {listed(parts)}."
    if table["nominal_rank"].notna().any():
        changed = table.loc[table["reversal"] != "", "task"].nunique()
        real = table.loc[table["reversal"] == REAL, "task"].unique()
        beyond = f", beyond noise on {listed(real) or 'none'}" * bool(changed)
        yield f"The family reverses the nominal ranking on {changed} of {count} tasks{beyond}."


def _screening(analysis: Analysis) -> Iterator[str]:
    table, runs = analysis.screening, analysis.runs
    if len(rows := table[table["verdict"] == NOT_LEARNED]):
        yield f"Did not learn: {_pairs(rows)}. Their ratios say little."
    if len(rows := table[table["verdict"] == UNSTABLE]):
        yield f"Vary too much over seeds: {_pairs(rows)}."
    if len(rows := runs[runs["status"] == NOT_LEARNED]):
        yield (
            f"R0 is near zero in {counted(len(rows), 'run')} of "
            f"{_pairs(rows.drop_duplicates(['task', 'agent']))}."
        )
    if (table["verdict"] == "ok").all():
        yield "Screening flags no agent as not having learned, or as unstable."


def _headline(table: pd.DataFrame, pairs: pd.DataFrame, lower_is_better: bool) -> Iterator[str]:
    if len(firsts := _firsts(table, "nominal_rank")):
        doubt = _doubt(firsts, pairs[pairs["nominal_verdict"] == NOISE])
        yield f"At the nominal instance {_best(firsts, table['nominal'])}{doubt}."
    if not len(firsts := _firsts(table, "rank")):
        yield "There is no overall score."
        return
    row = next(firsts.itertuples())
    remarks = ["an estimate"] * bool(firsts["estimated"].any())
    if pd.notna(row.low) and len(firsts) == 1:
        remarks.append(f"95% interval {number(row.low)} to {number(row.high)}")
    remarks += ["lower is better"] * lower_is_better
    aside = f" ({'; '.join(remarks)})" if remarks else ""
    doubt = _doubt(firsts, pairs[pairs["verdict"] == NOISE])
    yield f"Over the family {_best(firsts, table['overall'])}{aside}{doubt}."
    if len(unranked := table.loc[table["overall"].isna(), "agent"]):
        yield f"There is no overall score for {listed(unranked)}."


def _doubt(firsts: pd.DataFrame, close: pd.DataFrame) -> str:
    """The agents that are paired with a sole leader in `close`."""
    leader, *tied = firsts["agent"]
    pairs = zip(close["agent"], close["other"], strict=True)
    rivals = [b if a == leader else a for a, b in pairs if leader in (a, b)]
    return f", within noise of {listed(rivals)}" if rivals and not tied else ""


def _firsts(table: pd.DataFrame, rank: str) -> pd.DataFrame:
    return table[table[rank].eq(1).fillna(False)]


def _best(firsts: pd.DataFrame, scores: pd.Series) -> str:
    verb = "scores" if scores.count() == 1 else "is best, at" if len(firsts) == 1 else "tie at"
    return f"{listed(firsts['agent'])} {verb} {number(scores[firsts.index[0]])}"


def _noise(pairs: pd.DataFrame) -> Iterator[str]:
    endings = {REAL: "beyond noise", NOISE: "but within noise", UNTESTED: "with noise unknown"}
    for kind, ending in endings.items():
        if len(rows := pairs[pairs["reversal"] == kind]):
            swaps = listed((f"{row.agent} overtakes {row.other}" for row in rows.itertuples()), 5)
            yield f"The ranking reverses over the family, {ending}: {swaps}."
    if len(rows := pairs[pairs["verdict"] == NOISE]):
        close = listed((f"{row.agent} against {row.other}" for row in rows.itertuples()), 5)
        yield f"Within noise over the family: {close}."


def _breaking(runs: Runs, analysis: Analysis) -> str:
    family, found = runs.family, gaps(runs, analysis.settings)
    ratios, reason = mean(found.values["ratio"]), why_no_ratio(runs, found)
    where = distribution(runs)[0]
    if not len(where):
        where = np.flatnonzero(runs.evaluated)
    returns = mean(runs.returns)
    worst = int(where[np.argmin(family.sign * returns[where])])
    ending = f"worst at {instance_name(family, worst)}, with a return of {number(returns[worst])}"
    if np.isnan(ratios[worst]):
        return f"{runs.agent} is {ending}{f' ({reason})' if family.nominal is not None else ''}."
    holds = family.sign * (ratios - 1) >= -TOLERANCE
    keeps = (
        f"stays under {1 + TOLERANCE:.0%} of"
        if family.lower_is_better
        else f"keeps {1 - TOLERANCE:.0%} of"
    )
    ranges = describe_ranges(holding_ranges(family, holds))
    if holds[runs.evaluated].all():
        extent = "on every instance that was run"
    elif ranges and family.parameters.shape[1] == 1 and runs.evaluated.all():
        extent = f"for {ranges}"
    else:
        extent = f"on {holds.sum():,} of the {counted(runs.evaluated.sum(), 'instance')} run"
    r0 = number(float(mean(found.nominal)))
    left_out = f" ({reason})" if reason else ""
    return f"{runs.agent} {keeps} its nominal return of {r0} {extent}. It is {ending}{left_out}."
