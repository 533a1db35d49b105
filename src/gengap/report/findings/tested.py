"""Who was played on what."""

from collections.abc import Iterator

from gengap.analysis.tables.instances import OUTSIDE
from gengap.report.findings import robots
from gengap.report.view import View
from gengap.report.words import by_text, counted, listed, sentence
from gengap.spec.scope import Scope

_PROTOCOLS = {
    "nominal": "on the nominal instance",
    "each": "a policy on each instance",
    "sources": "on a few chosen instances, with a policy for each",
    "random": "on randomly drawn instances",
    "adaptive": "on ranges that widened as it coped",
}
_MOST_LISTED = 6


def on_task(view: View) -> Iterator[str]:
    rows, size = view.rows("overall"), len(view.family.points)
    played = view.family.points.keys() & view.analysis.given.scope.families[view.task].planned
    budget = f", of which a budget ran {len(played):,}" * bool(view.family.plan)
    yield (
        f"{listed(map(view.agent, rows['agent']))}{_seeds(list(rows['runs']))} on a family of "
        f"{counted(size, 'version')} of {view.task} (its instances){budget}."
        + f" They differ in {changes(view)}." * bool(view.parameters)
        + " Nominal is the unchanged version." * (view.family.nominal is not None)
    )
    yield from _training(view, list(rows["agent"]))
    yield from _nothing_unseen(view)
    yield from robots.what_return_is(view)
    if floor := doing_nothing(view):
        yield f"At nominal, doing nothing (zero or random actions) has a {view.measure} of {floor}."


def doing_nothing(view: View) -> str:
    floors = view.rows("screening")["floor"].dropna()
    return view.returned(floors.iloc[0]) if len(floors) else ""


def training_steps(view: View, agents: list[str]) -> str:
    """Who trained for how long, and whether that is the same. Empty if it is not known."""
    scope = view.scope
    groups = by_text((view.agent(x), [_steps(scope, x)]) for x in agents if x in scope.steps)
    if len(groups) < 2:
        return "".join(f"{listed(who, 4)} trained for {steps}." for steps, who in groups.items())
    parts = (f"{steps} for {listed(who, 4)}" for steps, who in groups.items())
    return f"Training was unequal: {'; '.join(parts)}."


def _steps(scope: Scope, agent: str) -> str:
    each = {"each": " on each instance", "sources": " on each source"}.get(
        scope.train_on[agent], ""
    )
    return counted(scope.steps[agent], "further step" if agent in scope.parents else "step") + each


def searched_space(view: View) -> Iterator[str]:
    yield f"{listed(map(view.agent, view.agents))} on {view.task}, over {changes(view)}."
    yield from robots.what_return_is(view)


def over_tasks(study: View) -> Iterator[str]:
    sizes = _spread([len(view.family.points) for view in study.tasks])
    yield (
        f"{listed(map(study.agent, study.agents))}{_seeds(list(study.tables['overall']['runs']))} "
        f"on {len(study.tasks)} tasks. Each was played on a family of {sizes} versions (its "
        "instances) that differ in their parameters."
        + " The unchanged one is called nominal."
        * ("metrics" in study.tables)
    )
    yield from _training(study, study.agents)
    if floors := [f"{x} on {view.task}" for view in study.tasks if (x := doing_nothing(view))]:
        yield f"At nominal, doing nothing earns {listed(floors, 4)}."


def changes(view: View) -> str:
    return "; ".join(_change(view, name) for name in view.parameters)


def _change(view: View, name: str) -> str:
    """A parameter's values, as in `hip motor gear, 10 to 200 N·m (nominal 100 N·m)`."""
    axis, nominal = view.axis(name), view.nominal(name)
    if axis.categorical:
        values = listed(map(axis.text, axis.values), _MOST_LISTED)
    else:
        values = axis.text(*axis.bounds)
    return f"{axis.label}, {values}" + (
        "" if nominal is None else f" (nominal {axis.text(nominal)})"
    )


def _nothing_unseen(view: View) -> Iterator[str]:
    """Name the agents that trained on the whole range: their lead shows no extrapolation."""
    if "regimes" not in view.tables:
        return
    rows = view.rows("regimes")
    outside = rows[rows["regime"] == OUTSIDE].groupby("ranges_of", sort=False)["instances"].max()
    if agents := list(map(view.agent, outside.index[outside == 0])):
        yield f"No instance lies outside the training ranges of {listed(agents)}."


def _seeds(counts: list[int]) -> str:
    if max(counts, default=0) < 2:
        return ""
    return f", with {_spread(counts)} seeds{' each' * (len(counts) > 1)},"


def _spread(counts: list[int]) -> str:
    return " to ".join(f"{count:,}" for count in dict.fromkeys([min(counts), max(counts)]))


def _training(view: View, agents: list[str]) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for agent in agents:
        if how := _PROTOCOLS.get(view.scope.train_on[agent]):
            ranges = {n: view.trained_range(agent, n) for n in view.parameters * view.is_task}
            drawn = [
                view.setting(n, *ends) for n, ends in ranges.items() if ends and ends[0] < ends[1]
            ]
            how += f" ({listed(drawn, 4)})" * bool(drawn)
            parents = dict.fromkeys(x for _, x in view.scope.parents.get(agent, {}).values())
            how += f", starting from {listed(map(view.agent, parents))}" * bool(parents)
            groups.setdefault(how, []).append(view.agent(agent))
    said = [f"{listed(names)} trained {how}" for how, names in groups.items()]
    if len(groups) == 1 and len(agents) == len(next(iter(groups.values()))) > 1:
        said = [sentence(f"all trained {next(iter(groups))}")]
    if said:
        yield f"{'; '.join(said)}. {training_steps(view, agents)}".strip()
