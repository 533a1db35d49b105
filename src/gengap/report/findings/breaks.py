"""Where each agent keeps its nominal performance, and where it does worst."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from gengap.analysis.tables.screening import NOT_LEARNED
from gengap.report.findings.robots import is_robot
from gengap.report.findings.searches import searched
from gengap.report.view import View
from gengap.report.words import counted, keeps, listed, percent
from gengap.spec.measure import TERMINATED


def keeps_level(view: View, level: float) -> str:
    return keeps(view.measure, level, view.family.lower_is_better)


def headline(view: View) -> str:
    """The headline of a study with one agent."""
    judged = (view.rows("limits") if view.is_task else view.tables["limits"]).dropna(
        subset="worst_return"
    )
    if judged.empty and (text := next(_unscored(view), "")):
        return text
    if judged.empty:
        return "There are no results to judge."
    row, name = next(judged.itertuples()), view.agent(judged["agent"].iloc[0])
    if not view.is_task:
        if not (compared := [each for each in view.tasks if len(_judged(each))]):
            return f"{name} was played on {counted(len(view.tasks), 'task')}."
        broken = sum(
            not _holds(each, r) for each in compared for r in _judged(each).head(1).itertuples()
        )
        tasks = _judged_tasks(view, len(compared))
        if not broken:
            return f"{name} stays close to its nominal performance wherever it ran on {tasks}."
        return f"{name} falls short of its nominal performance somewhere on {broken} of {tasks}."
    if pd.isna(row.worst_ratio):
        score = view.rows("overall").set_index("agent")["overall"][row.agent]
        if pd.isna(score):
            return f"{name} has no score on some instances."
        return f"{name} has a mean {view.score} of {view.scored(score)} over the family."
    return f"{name} {keeps_level(view, row.level)} {_extent(view, row, brief=True)}."


def on_task(view: View) -> Iterator[str]:
    """Where each agent breaks. One that was searched is left to the search's topics."""
    rows = view.rows("limits").dropna(subset="worst_return")
    for row in rows[~rows["agent"].isin(searched(view)["agent"])].itertuples():
        name, worst = view.agent(row.agent), view.returned(row.worst_return)
        where = view.instance(row.worst_instance)
        if pd.isna(row.worst_ratio):
            yield f"{name} does worst at {where}, with a {view.measure} of {worst}."
        elif _holds(view, row):
            yield f"{name} {keeps_level(view, row.level)} {_extent(view, row)}."
        else:
            # Faults at nominal can make that the worst instance.
            fell = view.family.sign * (row.r0 - row.worst_return) > 0
            change = f"goes from {view.returned(row.r0)} to" if fell else "is"
            yield (
                f"{name} {keeps_level(view, row.level)} {_extent(view, row)}. At worst its "
                f"{view.measure} {change} {worst}, at {where}."
            )
    yield from _unscored(view)
    yield from _early_ends(view)


def _unscored(view: View) -> Iterator[str]:
    """An agent whose faults leave it without a score does worst where they happen."""
    for task in [view] if view.is_task else view.tasks:
        rows = task.rows("limits").dropna(subset="worst_instance")
        for row in rows[rows["worst_return"].isna()].itertuples():
            where = task.instance(row.worst_instance) + f" of {task.task}" * (task is not view)
            yield f"{view.agent(row.agent)} ends in a fault at {where}, and so has no score."


def _early_ends(view: View) -> Iterator[str]:
    """The share of episodes that ended early, because a fall can hide in a mean return."""
    if "recorded" not in view.tables or is_robot(view):
        return
    rows = view.rows("recorded")
    rows = rows[(rows["value"] == TERMINATED) & (rows["overall"] > 0)]
    shares = [f"{percent(row.overall)} for {view.agent(row.agent)}" for row in rows.itertuples()]
    if shares:
        yield f"Over the family, episodes that ended before their time limit: {listed(shares)}."


def over_tasks(study: View) -> Iterator[str]:
    judged = [(view, row) for view in study.tasks for row in _judged(view).itertuples()]
    broken = [(view, row) for view, row in judged if not _holds(view, row)]
    tasks = dict.fromkeys(view.task for view, _ in judged)
    fragile = {view.task for view, _ in broken}
    bounds = {keeps_level(view, row.level) for view, row in judged}
    bound = bounds.pop() if len(bounds) == 1 else "stays close to its nominal performance"
    limits = study.tables["limits"]
    unjudged = set(limits.loc[limits["worst_return"].isna(), "task"])
    if sound := [task for task in tasks if task not in fragile | unjudged]:
        who = "Every agent" if len(study.agents) > 1 else "It"
        share = f"{len(sound)} of {_judged_tasks(study, len(tasks))}"
        yield f"{who} {bound} wherever it was run on {share}: {listed(sound, 6)}."
    yield from islice(_unscored(study), 3)
    if broken:
        learned = [pair for pair in broken if _learned(*pair)]
        view, row = max(learned or broken, key=lambda pair: abs(pair[1].worst_ratio - 1))
        worst = "The worst" + " among what was learned" * (0 < len(learned) < len(broken))
        rest = f"the other {len(fragile)}" if len(fragile) > 1 else next(iter(fragile))
        count = f"On {rest}, some instance breaks that."
        if len(fragile) == len(tasks):
            every = "Every task" + " that could be judged" * (len(tasks) < len(study.tasks))
            count = f"{every} has an instance where an agent no longer {bound}."
        yield (
            f"{count} {worst} is {view.task} at {view.instance(row.worst_instance)}, where the "
            f"{view.measure} of {view.agent(row.agent)} goes from {view.returned(row.r0)} to "
            f"{view.returned(row.worst_return)}."
        )


def _judged(view: View) -> pd.DataFrame:
    return view.rows("limits").dropna(subset="worst_ratio")


def _judged_tasks(study: View, count: int) -> str:
    """A task on which no agent has a ratio to its nominal performance is not among them."""
    tasks = counted(count, "task")
    return tasks if count == len(study.tasks) else f"the {tasks} that could be judged"


def _learned(view: View, row: Any) -> bool:
    rows = view.rows("screening")
    return not (rows.loc[rows["agent"] == row.agent, "verdict"] == NOT_LEARNED).any()


def _holds(view: View, row: Any) -> bool:
    """Whether the agent keeps its level on every instance that was run."""
    return bool(view.family.sign * (row.worst_ratio - row.level) >= -1e-9)


def _extent(view: View, row: Any, brief: bool = False) -> str:
    if _holds(view, row):
        return "on every instance" + " that was run" * bool(row.estimated)
    ranges = (
        view.rows("holding_ranges")
        if "holding_ranges" in view.tables
        else pd.DataFrame(columns=["agent"])
    )
    own = ranges[ranges["agent"] == row.agent].itertuples()
    stretches = listed(
        view.setting(each.parameter, each.low, each.high) + " only" * (each.low == each.high)
        for each in own
    )
    share = f"on {'an estimated ' * bool(row.estimated)}{percent(row.mass)} of the family"
    if not stretches or row.estimated:
        return share
    if len(view.parameters) == 1:
        return f"for {stretches}"
    return share if brief else f"{share}; changed one at a time, for {stretches}"
