"""What the searches found, and which parameter is to blame."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gengap.analysis.tables.searches import column_of
from gengap.report.findings.robots import is_robot
from gengap.report.view import View
from gengap.report.words import counted, listed, number, percent, sentence
from gengap.search.bound import promise

_MATTERS, _IDLE = 0.05, 0.01
"""Shares of the variance: a parameter is blamed from the first, and cleared below the second."""
_MOST_NAMED = 5


def searched(view: View) -> pd.DataFrame:
    """A task's rows of `searches`: one per policy."""
    return view.rows("searches") if view.scope.search else pd.DataFrame(columns=["agent"])


def measure(view: View) -> str:
    """What the search judged an episode by."""
    if view.scope.search and (score := view.scope.search.measure):
        return score.value.removeprefix("is_").replace("_", " ")
    return "cost" if searched(view)["lower_is_better"].any() else "return"


def headline(view: View) -> str:
    """For one agent on one task. Empty without a search."""
    if (rows := searched(view)).empty:
        return ""
    agent = rows["agent"].iloc[0]
    text = f"{view.agent(agent)} passes on {_share(rows)} of {view.task}."
    if rows["threshold"].isna().all():
        return f"{view.agent(agent)} has no nominal result on {view.task} to be judged against."
    if len(view.parameters) > 1 and (blamed := _blamed(view, agent)):
        text += " " + sentence(f"{view.axis(blamed[0].parameter).label} matters most.")
    return text


def blame(view: View) -> Iterator[str]:
    if "sensitivity" not in view.tables or len(view.parameters) < 2:
        return
    for agent, rows in view.rows("sensitivity").dropna(subset="total").groupby("agent", sort=False):
        what = measure(view) if rows["method"].iloc[0] == "search" else view.measure
        subject = f"{what} of {view.agent(agent)}"
        if not (blamed := _blamed(view, agent)):
            yield f"No parameter stands out in the {subject}."
            continue
        shares = (f"{view.axis(row.parameter).label} ({percent(row.total)})" for row in blamed)
        text = f"The {subject} varies with {listed(shares, _MOST_NAMED)}"
        if idle := [view.axis(name).label for name in rows["parameter"][rows["total"] < _IDLE]]:
            text += f", and hardly with {listed(idle, _MOST_NAMED)}"
        if rows["first_order"].sum() < 0.9:
            text += ". What several cause together counts for each, so the sum can pass 100%"
        note = rows["note"].iloc[0]
        yield f"{text}." + f" Take care: {note}." * bool(note)


def passing(view: View) -> Iterator[str]:
    for agent, rows in searched(view).groupby("agent", sort=False):
        name = view.agent(agent)
        if (judged := rows.dropna(subset="threshold")).empty:
            yield f"Nothing passes for {name}: {rows['note'].iloc[0]}."
            continue
        side, tested = "most" if rows["lower_is_better"].any() else "least", rows["held_out"].sum()
        yield (
            f"{name} has a mean {measure(view)} of at {side} {_spread(judged['threshold'])} on "
            f"{_share(rows)} of the space, judged from a search of "
            + counted(rows["points"].max(), "point")
            + f" for each of {len(rows)} seeds" * (len(rows) > 1)
            + f". The fit foresaw {percent((rows['right'] * rows['held_out']).sum() / tested)} of "
            f"{counted(tested, 'verdict')} that were held back from it."
        )
        if notes := list(dict.fromkeys(filter(None, rows["note"]))):
            yield f"{sentence('; '.join(notes[:2]))}."
        if faults := rows["faults"].sum():
            yield f"{counted(faults, 'episode')} ended in a fault, which counts against its point."
        if early := rows["ended_early"].sum():
            share = percent(early / rows["episodes"].sum())
            how = "in a fall" if is_robot(view) else "before their time limit"
            yield f"{share} of the search's episodes ended {how}."


def safe_ranges(view: View) -> Iterator[str]:
    for agent, rows in searched(view).groupby("agent", sort=False):
        name = view.agent(agent) + ", on every seed," * (len(rows) > 1)
        if failing := int((~rows["nominal_passes"]).sum()):
            seeds = f" on {failing} of {len(rows)} seeds" * (len(rows) > 1)
            yield f"{view.agent(agent)} fails at nominal{seeds}, so no range is safe."
            continue
        if len(unsafe := rows[rows["failure_bound"].isna()]):
            seeds = f" on {len(unsafe)} of {len(rows)} seeds" * (len(rows) > 1)
            why = unsafe["why_nothing_is_safe"].iloc[0]
            yield f"No range is safe for {view.agent(agent)}{seeds}: {why}."
            continue
        alone, joint = (_limits(view, agent, prefix) for prefix in ("", "joint_"))
        if len(view.parameters) == 1 or alone == joint == "throughout":
            yield f"{name} passes {alone}."
        else:
            yield f"With one parameter changed at a time, {name} passes {alone}."
            yield f"With all changed at once, it passes {joint}."
        yield from _bound(view, rows)


def _bound(view: View, rows: pd.DataFrame) -> Iterator[str]:
    """The sentence that an engineer signs, and the episodes behind it."""
    shape = "range" if len(view.parameters) == 1 else "box"
    # A bound holds for its own box, and need not hold for the part that all seeds' boxes share.
    where = f"this {shape}" if len(rows) == 1 else f"each seed's own {shape}, which may be larger"
    yield f"Inside {where}, {promise(rows['failure_bound'].max())}."
    total = rows[["bound_misses", "bound_episodes", "corners", "corners_played"]].sum()
    corners = f"{total.corners_played:,} of {counted(total.corners, 'corner')}"
    yield (
        f"Of {total.bound_episodes:,} fresh episodes at random points inside, "
        f"{total.bound_misses or 'none'} missed the threshold of {_spread(rows['threshold'])}."
        + f" Further episodes were played at {corners}, and each of those passed."
        * (shape == "box")
    )


def worst_cases(view: View) -> Iterator[str]:
    for agent, rows in searched(view).groupby("agent", sort=False):
        cases = view.rows("worst_cases")
        cases = cases[cases["agent"] == agent]
        case = cases.sort_values(
            "return", ascending=not rows["lower_is_better"].any(), na_position="first"
        ).iloc[0]
        varied = set(view.rows("safe_ranges")["parameter"])
        where = ", ".join(
            view.setting(x, case[column_of(x)]) for x in view.family.axes if x in varied
        )
        mean = f"a mean {measure(view)} of {number(case['return'])}"
        early = "ended in a fall" if is_robot(view) else "ended early"
        ends = {early: case["ended_early"], "had a fault": case["faults"]}
        yield (
            f"{view.agent(agent)}{f' (seed {case.seed})' * (len(cases) > 1)} does worst at "
            f"{where}: {mean if pd.notna(case['return']) else f'no mean {measure(view)}'} on "
            f"{counted(int(case['episodes']), 'fresh episode')}"
            + "".join(f", of which {count:.0f} {how}" for how, count in ends.items() if count)
            + "."
        )


def no_better_than_nothing(view: View) -> Iterator[str]:
    """For a search without a study, which has no screening to say so."""
    floor, search = view.scope.floors.get(view.task), view.scope.search
    for row in searched(view).itertuples() if search and not search.measure else ():
        if floor is not None and view.family.sign * (row.nominal_return - floor) <= 0:
            yield (
                f"{view.agent(row.agent)} does no better than doing nothing: its nominal "
                f"{measure(view)} is {number(row.nominal_return)}, and that of zero or random "
                f"actions {number(floor)}."
            )


def over_tasks(study: View) -> Iterator[str]:
    if not study.scope.search:
        return
    rows = study.tables["searches"]
    for agent, own in rows.groupby("agent", sort=False):
        by_task = sorted(own.groupby("task"), key=lambda pair: pair[1]["passing"].mean())
        shares = (f"{_share(each)} of {task}" for task, each in by_task)
        yield f"{study.agent(agent)} passes on {listed(shares, _MOST_NAMED)}."
    if rough := int((~rows["enough"].astype(bool)).sum()):
        yield f"The budget was too small for {rough} of {len(rows)} searches."


def _blamed(view: View, agent: str) -> list[Any]:
    rows = view.rows("sensitivity")
    return list(rows[(rows["agent"] == agent) & (rows["total"] >= _MATTERS)].itertuples())


def _limits(view: View, agent: str, prefix: str) -> str:
    """What all of an agent's seeds allow, of the parameters that are not safe throughout."""
    rows, limits = view.rows("safe_ranges"), []
    groups = rows[rows["agent"] == agent].groupby("parameter", sort=False)
    for name, own in groups:
        if (axis := view.axis(name)).categorical:
            lists = [f", {text}, " for text in own[f"{prefix}values"]]
            words = list(map(axis.text, axis.values))
            safe = [word for word in words if all(f", {word}, " in each for each in lists)]
            limits += [f"{axis.label} {' or '.join(safe) or 'at nominal'}"] * (safe != words)
            continue
        low, high = own[f"{prefix}low"].max(), own[f"{prefix}high"].min()
        if low > axis.bounds[0] or high < axis.bounds[1]:
            limits.append(view.setting(name, low, high))
    if not limits:
        return "throughout"
    return f"for {'; '.join(limits)}" + "; and any value of the rest" * (len(limits) < len(groups))


def _share(rows: pd.DataFrame) -> str:
    """An estimate, so in whole percent."""
    ends = (percent(round(end, 2)) for end in (rows["passing"].min(), rows["passing"].max()))
    return " to ".join(dict.fromkeys(ends))


def _spread(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(number(end) for end in (values.min(), values.max())))
