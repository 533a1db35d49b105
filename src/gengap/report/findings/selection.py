"""What was held out and what was chosen, and which scores a choice flatters."""

from collections.abc import Iterator

from gengap.analysis.core.standings import NOISE, UNTESTED
from gengap.analysis.tables.overall import LUCKY
from gengap.report.view import View
from gengap.report.words import counted, listed

_CROWD = 4
"""A table's leader is called lucky if noise could put this many other agents in its place."""


def held_out(view: View) -> Iterator[str]:
    """The split of one task, or of all that have one."""
    given = view.analysis.given.scope.families
    tasks = [view.task] if view.is_task else list(given)
    if not (split := {task: given[task] for task in tasks if given[task].validation}):
        return
    seen = sum(len(family.validation) for family in split.values())
    tests = sum(len(family.points) for family in split.values()) - seen
    where = f"On {listed(split, 4)}, every" if len(split) < len(tasks) else "Every"
    yield (
        f"{where} score is over the {counted(tests, 'test instance')} alone. No choice made here "
        f"saw them, and no training on listed instances: those had the {seen:,} for validation."
    )
    if any(x.nominal is not None and x.nominal not in x.validation for x in split.values()):
        yield "The exception is nominal: it is marked as a test, yet agents train on it."
    drawn = [x for x in view.agents if view.scope.train_on[x] in ("random", "adaptive")]
    if drawn:
        yield f"The training ranges of {listed(map(view.agent, drawn), 4)} may enclose tests."


def chosen(view: View) -> Iterator[str]:
    """What `select` chose."""
    if not view.scope.selected:
        return
    rows = view.rows("selection") if view.is_task else view.tables["selection"]
    for agent, own in rows.groupby("agent", sort=False):
        counts = own["chosen"].value_counts()
        settings = [f"{_setting(view, x)} for {counted(n, 'seed')}" for x, n in counts.items()]
        which = f": {listed(settings, 4)}" if view.is_task else ""
        yield (
            f"Each seed of {view.agent(agent)} has the setting that did best on the other seeds, "
            f"so the winner's luck is not in its score{which}."
        )


def _setting(view: View, chosen: str) -> str:
    if chosen in view.analysis.given.scope.train_on:
        return view.agent(chosen)
    member, _, step = chosen.rpartition("@")
    return f"{view.agent(member)} at step {int(step):,}"


def on_choices(view: View) -> Iterator[str]:
    yield from held_out(view)
    yield from chosen(view)
    yield from _lucky(view)


def _lucky(view: View) -> Iterator[str]:
    rows = view.rows("overall") if view.is_task else view.tables["overall"]
    if best := list(dict.fromkeys(rows.loc[rows["note"].str.contains(LUCKY), "agent"])):
        yield (
            f"The best setting of a sweep ({listed(map(view.agent, best), 4)}) is picked on the "
            "same scores that are shown, so its score is too high on average. `select: true` "
            "gives one without that luck."
        )
    close = rows["best"].isin([NOISE, UNTESTED]).sum()
    if view.is_task and view.family.world.kind == "scores" and close >= _CROWD:
        yield (
            f"The highest of {close + 1} scores that noise could reorder is too high on average. "
            "If these agents are settings of one method, `--select` gives its score."
        )


def lucky_leader(view: View) -> str:
    """What a headline must add if the leader is the best setting of a sweep."""
    rows = view.rows("overall") if view.is_task else view.tables["overall"]
    lucky = rows["note"].str.contains(LUCKY) & rows["rank"].eq(1).fillna(False)
    return " The best score of a sweep includes the winner's luck." * bool(lucky.any())
