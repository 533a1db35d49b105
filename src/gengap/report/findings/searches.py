"""What the searches found, and which parameter is to blame."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gengap.analysis.tables.searches import column_of
from gengap.report.findings.robots import is_robot
from gengap.report.view import View
from gengap.report.words import counted, keeps, listed, number, percent, sentence
from gengap.search.bound import promise
from gengap.spec.axis import Axis

_MATTERS, _IDLE = 0.05, 0.01
"""Shares of the variance: a parameter is blamed from the first, and cleared below the second."""
_TIE = 0.8
"""A parameter with more than this share of the first one's variance is named beside it."""
_MOST_NAMED = 5
EVERYWHERE = "of all conditions in the searched ranges"
_ROUGH = " So this share, the curves and the estimated chances are rough."
_CONFIRMED = " The safe limits and their bound hold all the same, because episodes confirmed them."


def searched(view: View) -> pd.DataFrame:
    """A task's rows of `searches`: one per policy."""
    return view.rows("searches") if view.scope.search else pd.DataFrame(columns=["agent"])


def measure(view: View) -> str:
    """What the search judged an episode by."""
    if view.scope.search and (score := view.scope.search.measure):
        return score.value.removeprefix("is_").replace("_", " ")
    return "cost" if searched(view)["lower_is_better"].any() else "return"


def criterion(view: View, rows: pd.DataFrame) -> str:
    """What it takes to pass, as in `keeps 90% of its nominal return`."""
    search, lower = view.scope.search, bool(rows["lower_is_better"].any())
    assert search
    if search.threshold is None:
        return keeps(measure(view), (search.max_ratio if lower else search.min_ratio) or 1, lower)
    return f"has a mean {measure(view)} of at {'most' if lower else 'least'} {search.threshold:g}"


def rule(view: View, rows: pd.DataFrame) -> str:
    """The criterion as a sentence, with the threshold that a ratio comes to."""
    text = f"A condition passes if the policy {criterion(view, rows)}"
    if view.scope.search and view.scope.search.threshold is None:
        side = "most" if rows["lower_is_better"].any() else "least"
        text += f": a mean of at {side} {_spread(rows['threshold'])}"
    return f"{text}."


def foresight(rows: pd.DataFrame) -> str:
    tested = rows["held_out"].sum()
    right = percent((rows["right"] * rows["held_out"]).sum() / tested)
    return f"The fit foresaw {right} of {counted(tested, 'verdict')} that were held back from it."


def headline(view: View) -> str:
    """For one agent on one task. Empty without a search."""
    if (rows := searched(view)).empty:
        return ""
    name = view.agent(agent := rows["agent"].iloc[0])
    if rows["threshold"].isna().all():
        return f"{name} has no nominal result on {view.task} to be judged against."
    text = f"{name} {criterion(view, rows)} in about {share(rows)} {EVERYWHERE}."
    if len(view.parameters) > 1 and (blamed := _blamed(view, agent)):
        first = [view.axis(x.parameter).label for x in blamed if x.total > _TIE * blamed[0].total]
        text += " " + sentence(f"{listed(first, 3)} matter{'s' * (len(first) == 1)} most.")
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
        shares = (
            f"{view.axis(row.parameter).label} ({percent(row.total)}{' of its variance' * (not i)})"
            for i, row in enumerate(blamed)
        )
        text = f"The {subject} varies with {listed(shares, _MOST_NAMED)}"
        if idle := [view.axis(name).label for name in rows["parameter"][rows["total"] < _IDLE]]:
            text += f", and hardly with {listed(idle, _MOST_NAMED)}"
        if rows["first_order"].sum() < 0.9:
            text += ". What several cause together counts for each, so the sum can pass 100%"
        note = "" if rows["method"].iloc[0] == "search" else rows["note"].iloc[0]
        yield f"{text}." + f" Take care: {note}." * bool(note)


def passing(view: View) -> Iterator[str]:
    for agent, rows in searched(view).groupby("agent", sort=False):
        name = view.agent(agent)
        if (judged := rows.dropna(subset="threshold")).empty:
            yield f"Nothing passes for {name}: {rows['note'].iloc[0]}."
            continue
        yield (
            f"{name} {criterion(view, judged)} in about {share(rows)} {EVERYWHERE}. "
            f"That is estimated from a fit to {counted(rows['points'].max(), 'point')}"
            + f" for each of {len(rows)} seeds" * (len(rows) > 1)
            + f". {foresight(rows)}"
        )
        yield from _beside_the_instances(view, agent, judged)
        if notes := list(dict.fromkeys(filter(None, rows["note"]))):
            rough = _ROUGH + _CONFIRMED * bool(rows["failure_bound"].notna().all())
            yield f"{sentence('; '.join(notes[:2]))}." + rough * (not rows["enough"].all())
        if faults := rows["faults"].sum():
            yield f"{counted(faults, 'episode')} ended in a fault, which counts against its point."
        if not view.scope.scored and (early := rows["ended_early"].sum()):
            how = "in a fall" if is_robot(view) else "before their time limit"
            yield (
                f"{percent(early / rows['episodes'].sum())} of the search's episodes ended {how}. "
                "Its points were chosen, so that is not the rate over all conditions."
            )


def _beside_the_instances(view: View, agent: str, rows: pd.DataFrame) -> Iterator[str]:
    """Why the table of limits gives another share than the search."""
    limits = view.rows("limits").dropna(subset="mass") if view.scope.scored else rows.iloc[:0]
    for row in limits[limits["agent"] == agent].itertuples():
        asked = keeps(view.measure, row.level, view.family.lower_is_better)
        if percent(row.mass) == share(rows) and asked == criterion(view, rows):
            continue
        yield (
            f"Among the family's {len(view.family.points):,} instances, it {asked} on "
            f"{percent(row.mass)}. The two shares differ because "
            + "they ask different things, and because "
            * (asked != criterion(view, rows))
            + "the instances are a few weighted conditions, while the search's share counts every "
            "condition in the ranges alike."
        )


def safe_ranges(view: View) -> Iterator[str]:
    if len(judged := searched(view)) and len(judged := judged.dropna(subset="threshold")):
        yield f"{rule(view, judged)} A single episode fails if it misses that threshold."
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
            yield f"{name} passes {joint}."
            yield from _bound(view, rows)
        else:
            yield f"The safe box: with all parameters changed at once, {name} passes {joint}."
            yield from _bound(view, rows)
            yield f"With one parameter changed at a time, {name} passes {alone}."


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
    worst = rows.loc[(rows["corner_misses"] / rows["corner_episodes"]).idxmax()]
    if worst.corner_misses:
        edge = "corner" if shape == "box" else "end"
        yield (
            f"The bound is an average over the {shape}, and its edge is less safe: at its worst "
            f"{edge} the mean passes, but {worst.corner_misses:,} of "
            f"{worst.corner_episodes:,} episodes failed."
        )


def worst_case(view: View, rows: pd.DataFrame) -> pd.Series:
    """The worst of one agent's seeds."""
    cases, rising = view.rows("worst_cases"), not rows["lower_is_better"].any()
    cases = cases[cases["agent"].isin(rows["agent"])]
    return cases.sort_values("return", ascending=rising, na_position="first").iloc[0]


def worst_cases(view: View) -> Iterator[str]:
    for agent, rows in searched(view).groupby("agent", sort=False):
        case = worst_case(view, rows)
        varied = set(view.rows("safe_ranges")["parameter"])
        where = ", ".join(
            view.setting(x, case[column_of(x)]) for x in view.family.axes if x in varied
        )
        mean = f"a mean {measure(view)} of {number(case['return'])}"
        early = "ended in a fall" if is_robot(view) else "ended early"
        ends = {early: case["ended_early"], "had a fault": case["faults"]}
        yield (
            f"{view.agent(agent)}{f' (seed {case.seed})' * (len(rows) > 1)} does worst at "
            f"{where}: {mean if pd.notna(case['return']) else f'no mean {measure(view)}'} on "
            f"{counted(int(case['episodes']), 'fresh episode')}"
            + "".join(f", of which {count:.0f} {how}" for how, count in ends.items() if count)
            + "."
        )


def no_better_than_nothing(view: View) -> Iterator[tuple[str, str]]:
    """For a search without a study, which has no screening to say so."""
    floor, search = view.scope.floors.get(view.task), view.scope.search
    for row in searched(view).itertuples() if search and not search.measure else ():
        if floor is not None and view.family.sign * (row.nominal_return - floor) <= 0:
            text = (
                f"{view.agent(row.agent)} does no better than doing nothing: its nominal "
                f"{measure(view)} is {number(row.nominal_return)}, and that of zero or random "
                f"actions {number(floor)}."
            )
            yield row.agent, text


def over_tasks(study: View) -> Iterator[str]:
    if not study.scope.search:
        return
    rows = study.tables["searches"]
    for agent, own in rows.groupby("agent", sort=False):
        by_task = sorted(own.groupby("task"), key=lambda pair: pair[1]["passing"].mean())
        shares = listed((f"{share(each)} on {task}" for task, each in by_task), _MOST_NAMED)
        yield f"{sentence(EVERYWHERE)}, {study.agent(agent)} passes in about {shares}."
    if rough := int((~rows["enough"].astype(bool)).sum()):
        yield f"The budget was too small for {rough} of {len(rows)} searches."


def _blamed(view: View, agent: str) -> list[Any]:
    rows = view.rows("sensitivity")
    return list(rows[(rows["agent"] == agent) & (rows["total"] >= _MATTERS)].itertuples())


def safe_limits(view: View, agent: str, prefix: str) -> dict[str, str]:
    """By parameter, what all of an agent's seeds allow. Empty if one of them has nothing safe."""
    policies, rows, limits = searched(view), view.rows("safe_ranges"), {}
    if policies.loc[policies["agent"] == agent, "failure_bound"].isna().any():
        return {}
    for name, own in rows[rows["agent"] == agent].groupby("parameter", sort=False):
        if (axis := view.axis(name)).categorical:
            lists = [f", {text}, " for text in own[f"{prefix}values"]]
            safe = [x for x in map(axis.text, axis.values) if all(f", {x}, " in y for y in lists)]
            limits[name] = " or ".join(safe) or "at nominal"
        else:
            ends = own[f"{prefix}low"].max(), own[f"{prefix}high"].min()
            limits[name] = axis.text(*dict.fromkeys(ends)) if ends[0] <= ends[1] else "at nominal"
    return limits


def _limits(view: View, agent: str, prefix: str) -> str:
    """The limits of the parameters that are not safe throughout."""

    def whole(axis: Axis) -> str:
        return (
            " or ".join(map(axis.text, axis.values))
            if axis.categorical
            else axis.text(*axis.bounds)
        )

    every = safe_limits(view, agent, prefix)
    limits = [f"{view.axis(x).label} {y}" for x, y in every.items() if y != whole(view.axis(x))]
    if not limits:
        return "throughout"
    rest = "; and any searched value of the rest" * (len(limits) < len(every))
    return f"for {'; '.join(limits)}{rest}"


def share(rows: pd.DataFrame) -> str:
    """An estimate, so in whole percent."""
    ends = (percent(round(end, 2)) for end in (rows["passing"].min(), rows["passing"].max()))
    return " to ".join(dict.fromkeys(ends))


def _spread(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(number(end) for end in (values.min(), values.max())))
