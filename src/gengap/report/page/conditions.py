"""What `ask.js` needs to answer for one condition: the points played, the safe box and the fit.

Values are those that readers see. Places are the coordinates of `search.space`.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.searched.answers import Answers
from gengap.analysis.searched.policies import answers_in
from gengap.analysis.stats.statistics import meets
from gengap.analysis.tables.screening import NOT_LEARNED
from gengap.report.findings import breaks, searches
from gengap.report.findings.robots import is_robot
from gengap.report.view import View
from gengap.search.bound import promise
from gengap.search.box import Box
from gengap.search.process import Process
from gengap.search.space import Dimension
from gengap.spec.axis import Axis

MAX_POINTS = 60_000
"""The most points of a page. A task that has more than its share of them cannot be asked about."""

Json = dict[str, Any]


def of_study(study: View) -> list[Json]:
    """A task in which nothing varies is left out."""
    most = MAX_POINTS // len(study.tasks)
    return [_of_task(view, most) for view in study.tasks if _names(view)]


def _searches(view: View) -> dict[tuple[str, int], Answers]:
    found = view.analysis.once(answers_in)
    return {(agent, seed): x for (task, agent, seed), x in found.items() if task == view.task}


def _names(view: View) -> list[str]:
    return next((found.space.names for found in _searches(view).values()), view.parameters)


def _of_task(view: View, most: int) -> Json:
    names, searched = _names(view), _searches(view)
    rows = view.rows("instances") if view.scope.scored else pd.DataFrame(columns=["agent"])
    rows = rows[~rows["agent"].isin([agent for agent, _ in searched])]
    if len(rows) + sum(len(found.surrogate.samples.points) for found in searched.values()) > most:
        return {"task": view.task}
    agents = []
    for agent in view.agents:
        policies = [_of_search(view, *key, x) for key, x in searched.items() if key[0] == agent]
        if policies := policies or list(_of_instances(view, names, rows[rows["agent"] == agent])):
            agents.append({"name": view.agent(agent), "policies": policies})
    return {
        "task": view.task,
        "parameters": [_parameter(view, name, bool(searched)) for name in names],
        "agents": agents,
        "early": "fell" if is_robot(view) else "ended early",
    }


def _parameter(view: View, name: str, searched: bool) -> Json:
    """`knots` and their `places` map any value to its place. The slider moves over `stops`."""
    axis, played = view.axis(name), [point[name] for point in view.family.points.values()]
    nominal = played[0] if view.nominal(name) is None else view.nominal(name)
    dimension = Dimension(name, axis, nominal)
    knots = list(dict.fromkeys([*(axis.range or axis.values), nominal]))
    stops = [*map(dimension.value, dimension.stops), nominal] if searched else played
    if not axis.categorical:
        knots, stops = sorted(knots), sorted(set(stops))
    return {
        "label": axis.label,
        "unit": axis.shown_unit,
        "categorical": axis.categorical,
        "whole": axis.whole,
        "log": axis.log,
        "range": axis.range and _shown(axis, axis.range),
        "nominal": _shown(axis, [nominal])[0],
        "knots": _shown(axis, knots),
        "places": _rounded(dimension.coordinates(knots)),
        "stops": [] if axis.categorical else _shown(axis, stops),
    }


def _of_instances(view: View, names: list[str], rows: pd.DataFrame) -> Iterator[Json]:
    """One agent's mean over seeds. An instance with a fault does not pass."""
    if rows.empty or (rows := rows.dropna(subset="instance")).empty:
        return
    agent = rows["agent"].iloc[0]
    level = view.rows("limits").set_index("agent")["level"][agent]
    ratios, faults = rows["ratio"].to_numpy(float), rows["faults"].fillna(0).to_numpy(int)
    passes = meets(ratios, level, view.family.sign) & (faults == 0)
    points = pd.DataFrame([view.family.points[instance] for instance in rows["instance"]])
    rule = f"Passing means that on average it {breaks.keeps_level(view, level)}."
    judged = np.isfinite(ratios)
    if view.rows("screening").set_index("agent")["verdict"][agent] == NOT_LEARNED:
        rule, judged = (
            "This agent did not learn the task, so nothing counts as passing.",
            faults > 0,
        )
    elif not judged.any():
        rule = ""
    yield {
        "rule": rule,
        "measure": view.measure,
        "values": [_shown(view.axis(name), points[name]) for name in names],
        "means": _rounded(rows["return"], 5),
        "ratios": _rounded(ratios, 5),
        "faults": faults.tolist(),
        "passes": [
            bool(x) if known else None
            for x, known in zip(passes, judged | (faults > 0), strict=True)
        ],
    }


def _of_search(view: View, agent: str, seed: int, found: Answers) -> Json:
    summary, samples, safe = (
        found.summarise(found.scored[found.fitted]),
        found.surrogate.samples,
        found.safe,
    )
    points, judged = found.points.loc[summary.index], not np.isnan(found.threshold)
    own = searches.searched(view).query("agent == @agent and seed == @seed")
    return {
        "seed": int(seed),
        "rule": searches.rule(view, own) if judged else "",
        "measure": searches.measure(view),
        "values": [_shown(view.axis(name), points[name]) for name in found.space.names],
        "means": _rounded(summary["return"], 5),
        **{name: summary[name].tolist() for name in ("episodes", "faults", "ended_early")},
        "passes": samples.passes.tolist() if judged else [None] * len(summary),
        "clear": samples.clear.tolist(),
        "safe": safe
        and {"box": _sides(safe.box), "alone": _sides(safe.alone)}
        | {"promise": promise(safe.failure_bound)},
        "fit": judged
        and {
            "places": [_rounded(column) for column in samples.points.T],
            "judges": [_judge(*each) for each in found.surrogate.judges],
            "trust": searches.foresight(own),
        },
    }


def _sides(box: Box) -> list[list[float | None]]:
    return [_rounded(ends) for ends in box.ends]


def _judge(weight: float, process: Process) -> Json:
    kernel, (targets, variances) = process.kernel, process.observations
    return {
        "weight": weight,
        "lengths": _rounded(kernel.lengths),
        "amplitude": kernel.amplitude,
        "targets": _rounded(targets),
        "variances": _rounded(variances),
    }


def _shown(axis: Axis, values: Iterable[Any]) -> list[Any]:
    if axis.categorical:
        return [axis.text(value) for value in pd.Series(list(values), dtype=object).tolist()]
    return _rounded(axis.shown(value) for value in values)


def _rounded(values: Iterable[float], digits: int = 7) -> list[float | None]:
    return [float(f"{x:.{digits}g}") if np.isfinite(x) else None for x in map(float, values)]
