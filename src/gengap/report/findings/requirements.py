"""Requirements and their verdicts, in the study's own quantities."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from gengap.analysis.core.standings import FAIL, UNDECIDED
from gengap.analysis.tables.limits import describe_ranges
from gengap.analysis.tables.requirements import Verdict, verdicts
from gengap.report.view import View
from gengap.report.words import counted, keeps, listed, percent, sentence
from gengap.spec.settings import Requirement

_MOST_NAMED = 3


def tally(view: View) -> Iterator[str]:
    if "requirements" not in view.tables:
        return
    rows = view.rows("requirements") if view.is_task else view.tables["requirements"]
    if rows.empty:
        return
    checks, counts = counted(len(rows), "check"), rows["verdict"].value_counts()
    undecided = f"{counts.get(UNDECIDED, 0):,} of {checks} are within noise of the bound"
    if counts.get(FAIL):
        failed = f"{counts[FAIL]:,} of {checks} of the requirements failed."
        yield failed + f" Another {undecided}." * (UNDECIDED in counts)
    elif UNDECIDED in counts:
        yield f"The requirements are not shown to hold: {undecided}."
    else:
        yield f"All requirements hold: {checks} passed."
    reasons = failures(view) if view.is_task else {}
    for label, own in rows.groupby("requirement", sort=False):
        said, unmet = statement(view, label), own.loc[~own["passed"], "agent"]
        if unmet.empty:
            yield f"“{said}”: met."
        elif not view.is_task:
            yield f"“{said}”: not met in {len(unmet):,} of {counted(len(own), 'check')}."
        else:
            yield f"“{said}”: not met by {listed(map(view.agent, unmet))}."
            yield from (f"{agent}: {why}." for agent, why in reasons[said].items())


def failures(view: View) -> dict[str, dict[str, str]]:
    """Why each requirement is not met on one task, by requirement and agent."""
    found: dict[str, dict[str, str]] = {}
    failed = [x for x in view.analysis.once(verdicts) if x.task == view.task and not x.passed]
    for verdict in sorted(failed, key=lambda each: view.agents.index(each.agent)):
        own = found.setdefault(statement(view, verdict.requirement), {})
        own[view.agent(verdict.agent)] = _why(view, verdict)
    return found


def holds_over(view: View, requirement: str, agent: str) -> str:
    """The stretches around nominal where a requirement's bound holds, in the readers' units."""
    return next(
        describe_ranges(each.holds_over or {}, view.setting)
        for each in view.analysis.once(verdicts)
        if (each.requirement, each.task, each.agent) == (requirement, view.task, agent)
    )


def statement(view: View, label: str) -> str:
    """A requirement's name if it has one, and otherwise what it asks."""
    stated = next(each for each in view.settings.requirements if each.label == label)
    return stated.name or sentence(spelled_out(view, stated))


def spelled_out(view: View, stated: Requirement) -> str:
    views = (
        [view] if view.is_task else [each for each in view.tasks if stated.applies_to(each.task)]
    )
    some, ranges = views[0], [_range(views, name, *ends) for name, ends in stated.range.items()]
    measure = view.settings.measure_of(stated)
    what = (
        measure.value.replace("_", " ")
        if measure
        else "cost"
        if some.family.lower_is_better and not view.settings.score
        else "return"
    )
    relative, absolute = [], []
    for key, bound in stated.bounds().items():
        lower = key.startswith("max")
        limit = "at most" if lower else "at least"
        if key.endswith("ratio"):
            relative.append(keeps(what, bound, lower))
        elif key.endswith("decibel"):
            relative.append(f"is {limit} {bound:g} dB from its nominal {what}")
        elif key.endswith("mean"):
            relative.append(f"has a mean {what} of {limit} {bound:g}")
        else:
            absolute.append(f"has a nominal {what} of {limit} {bound:g}")
    where = [f"for {listed(ranges)}"] * bool(ranges)
    where += [f"on {percent(stated.mass)} of the family"] if stated.mass else []
    everywhere = [f"{listed(relative)} {listed(where) or 'on every instance'}"] * bool(relative)
    return listed(absolute + everywhere)


def _range(views: list[View], name: str, low: float, high: float) -> str:
    """One parameter may be another quantity on each task."""
    first, *others = {view.setting(name, low, high) for view in views}
    if not others:
        return first
    if all(view.axis(name).relative for view in views):
        return f"{low:g} to {high:g} times the nominal value"
    return f"{name} {low:g} to {high:g}"


def _why(view: View, verdict: Verdict) -> str:
    if verdict.verdict == UNDECIDED and verdict.close:
        return f"within noise of the bound {_where(view, verdict.close)}, so play more episodes"
    reasons = verdict.obstacles(view.setting)
    if verdict.breaks and verdict.runs:
        known = " that is known" * verdict.runs.estimated
        ranges = describe_ranges(verdict.holds_over or {}, view.setting)
        around = f", around nominal for {ranges}" * bool(ranges)
        reasons += [f"fails {_where(view, verdict.broken)}"] if verdict.broken else []
        reasons.append(f"holds on {percent(verdict.mass)} of the family{known}{around}")
    return "; ".join(reasons)


def _where(view: View, instances: Sequence[Any]) -> str:
    """Along a single parameter, the unbroken stretches. Otherwise the first few instances."""
    if len(view.parameters) != 1 or view.axis(view.parameters[0]).categorical:
        more = len(instances) - _MOST_NAMED
        named = " and ".join(f"({view.instance(each)})" for each in instances[:_MOST_NAMED])
        return f"at {named}" + f" and on {counted(more, 'further instance')}" * (more > 0)
    (name,), points = view.parameters, view.family.points
    marked, values = (
        {points[x][name] for x in instances},
        sorted({x[name] for x in points.values()}),
    )
    runs = [list(run) for chosen, run in groupby(values, marked.__contains__) if chosen]
    stretches = (view.axis(name).text(*dict.fromkeys([run[0], run[-1]])) for run in runs)
    return f"at {view.axis(name).label} {listed(stretches, 2 * _MOST_NAMED)}"
