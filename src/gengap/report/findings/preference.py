"""Which agent is best over the family, and how sure that is."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gengap.analysis.core.standings import NOISE, REAL, UNTESTED
from gengap.analysis.core.starts import SEEDS
from gengap.report.view import View
from gengap.report.words import by_text, counted, listed, percent, spelled

_SMALL = 0.05
"""A lead below this share of the score is given as a figure and not called clear, even if noise is
smaller still."""


@dataclass(frozen=True)
class _Race:
    """A task's leader over the family, and its pairs with the other agents."""

    leader: str
    pairs: pd.DataFrame

    def others(self, *verdicts: str) -> list[str]:
        return list(self.pairs.loc[self.pairs["verdict"].isin(verdicts), "other"])

    @property
    def untested(self) -> Any:
        """The closest pair that has too few seeds or episodes for a verdict."""
        return next(self.pairs[self.pairs["verdict"] == UNTESTED].itertuples())

    @property
    def won(self) -> bool:
        return not self.others(NOISE, UNTESTED)


def _race(view: View) -> _Race | None:
    """None unless two agents have an overall score. Oracles stay out, if that leaves two."""
    ranked = view.rows("overall").dropna(subset="rank").sort_values("rank", kind="stable")
    agents = [agent for agent in ranked["agent"] if agent not in view.scope.oracles]
    if len(agents) < 2 and len(agents := list(ranked["agent"])) < 2:
        return None
    pairs = view.rows("comparisons")
    tied = pairs[pairs["other"] == agents[0]].rename(columns={"agent": "other", "other": "agent"})
    pairs = pd.concat([pairs[pairs["agent"] == agents[0]], tied])
    return _Race(agents[0], pairs[pairs["other"].isin(agents)].sort_values("lead", kind="stable"))


def headline(view: View) -> str:
    """Empty where no agents are compared."""
    text = _headline_on_task(view) if view.is_task else _headline_over_tasks(view)
    races = [_race(task) for task in ([view] if view.is_task else view.tasks)]
    return text and text + ("" if any(x and x.won for x in races) else _clearest_loser(view))


def _beaten(view: View, verdict: str = REAL) -> dict[str, list[str]]:
    """By agent, those who lead it: beyond noise, or in every one of too few seeds. A name stands
    once for each task. No oracle counts."""
    beaten: dict[str, list[str]] = {agent: [] for agent in view.agents}
    pairs = view.rows("comparisons") if view.is_task else view.tables["comparisons"]
    for pair in pairs[pairs["verdict"] == verdict].dropna(subset="trials").itertuples():
        plain = verdict == REAL or pair.ahead_in == pair.trials > 1
        if plain and pair.agent not in view.scope.oracles:
            beaten[pair.other].append(pair.agent)
    return {agent: ahead for agent, ahead in beaten.items() if ahead}


def _behind(view: View, leader: str = "") -> Iterator[str]:
    """What all the pairs say. An agent that only the `leader` beats has been spoken of."""

    def who(ahead: list[str]) -> str:
        return listed(
            view.agent(agent) + f" (on {counted(tasks, 'task')})" * (not view.is_task)
            for agent, tasks in Counter(ahead).most_common()
        )

    endings = {
        REAL: ", beyond noise",
        UNTESTED: " in every seed or episode, but those are too few for a verdict",
    }
    for verdict, ending in endings.items() if len(view.agents) > 2 else ():
        beaten = _beaten(view, verdict).items()
        said = by_text((view.agent(x), [who(ahead)]) for x, ahead in beaten if ahead != [leader])
        for winners, losers in said.items():
            verb = "is" if len(losers) == 1 else "are"
            yield f"{listed(losers)} {verb} behind {winners}{ending}."


def _clearest_loser(view: View) -> str:
    """What a headline without a winner can still say."""
    if len(view.agents) < 3:
        return ""
    tasks = 1 if view.is_task else len(view.tasks)
    mostly = {
        x: [y for y, n in Counter(ahead).items() if n > tasks / 2]
        for x, ahead in _beaten(view).items()
    }
    if not any(mostly.values()):
        return ""
    loser = max(mostly, key=lambda agent: len(mostly[agent]))
    who, verb = (
        listed(map(view.agent, mostly[loser]), 4),
        "beats" if len(mostly[loser]) == 1 else "beat",
    )
    return f" But {who} {verb} {view.agent(loser)}{' on most tasks' * (tasks > 1)}."


def _headline_on_task(view: View) -> str:
    if (race := _race(view)) is None:
        return ""
    leader = view.agent(race.leader)
    if race.won and race.leader in view.scope.oracles:
        return f"{leader} is clearly best, but it is told the true parameter values."
    if race.won:
        if (margin := _margin(view, race)) < _SMALL:
            return f"{leader} is best over the family: beyond noise, but by only {percent(margin)}."
        if level := _level_at_nominal(view, race):
            varied = view.parameters
            what = view.axis(varied[0]).label if len(varied) == 1 else "the task"
            return f"Prefer {leader}: {level} at nominal, but clearly better as {what} changes."
        return f"Prefer {leader}: it is clearly best over the family of instances."
    if close := race.others(NOISE):
        who = listed(map(view.agent, close), 4)
        if len(close) == 1:
            return f"No clear winner: {leader} and {who} are within noise of each other."
        return f"No clear winner: {who} are within noise of {leader}."
    if race.pairs["lead"].iloc[0] == 0:
        return f"{leader} and {view.agent(race.pairs['other'].iloc[0])} tie over the family."
    pair = race.untested
    seeds = view.rows("overall").set_index("agent")["runs"][[pair.agent, pair.other]]
    if pair.basis == SEEDS and seeds.min() == 1:
        return f"{leader} scores best over the family, but one seed cannot tell that from noise."
    if pair.ahead_in < pair.trials:
        return f"No clear winner: {leader} has the best mean, but is {_seen(pair)} only."
    return f"{leader} is {_seen(pair)}, but that is too few to tell from noise: {_enough(pair)}."


def on_task(view: View) -> Iterator[str]:
    rows = view.rows("overall").set_index("agent")
    if unscored := [view.agent(agent) for agent in rows.index[rows["overall"].isna()]]:
        yield f"There is no overall score for {listed(unscored)}."
    if (race := _race(view)) is None:
        return
    first, leader = rows.loc[race.leader], view.agent(race.leader)
    others = [f"{view.scored(rows['overall'][a])} for {view.agent(a)}" for a in race.pairs["other"]]
    yield (
        f"Over the family, {leader} has {'an estimated' if first['estimated'] else 'a'} mean "
        f"{view.score} of {view.interval(first['overall'], first['low'], first['high'])}, against "
        f"{listed(others, 5)}{'; lower is better' * view.family.lower_is_better}. "
        + " ".join([*_range_of_seeds(view, first), *_certainty(view, race)])
    )
    yield from _behind(view, race.leader)
    yield from _at_nominal(view, race, rows)
    for oracle in rows.dropna(subset="overall").index.difference(
        [race.leader, *race.pairs["other"]]
    ):
        score = view.scored(rows["overall"][oracle])
        yield f"{view.agent(oracle)} reaches {score}, but is told the true parameter values."


def over_tasks(study: View) -> Iterator[str]:
    races = _races(study)
    if not races:
        return
    for agent, tasks in _wins(races).items():
        leads = {task: study.of(task).scored(races[task].pairs["lead"].min()) for task in tasks}
        each = (f"{task} (by {lead})" for task, lead in leads.items())
        yield f"{study.agent(agent)} is ahead of all others, beyond noise, on {listed(each)}."
    open_races = {task: race for task, race in races.items() if not race.won}
    if close := [task for task, race in open_races.items() if race.others(NOISE)]:
        yield f"On {_of(close, races)}, the best agent is within noise of another."
    if unknown := [task for task in open_races if task not in close]:
        pairs = {task: races[task].untested for task in unknown}
        yield (
            f"On {_of(unknown, races)}, there are too few {_unit(pairs[unknown[0]])}s to tell the "
            f"best agent's lead from noise: {_enough(pairs[unknown[0]])}."
        )
        swept: dict[str, list[str]] = {}
        for task, pair in pairs.items():
            if (races[task].pairs["ahead_in"] == pair.trials).all() and pair.trials > 1:
                swept.setdefault(f"{study.agent(pair.agent)} is {_seen(pair)}", []).append(task)
        yield from (f"{seen} on {listed(tasks, 6)}." for seen, tasks in swept.items())
    yield from _behind(study)


def _headline_over_tasks(study: View) -> str:
    if not (races := _races(study)):
        return ""
    if len(races) == 1:
        (task,) = races
        return f"{task}, the one task that compares agents. {headline(study.of(task))}"
    clear = {task: race for task, race in races.items() if _margin(study.of(task), race) >= _SMALL}
    if not (wins := _wins(clear)):
        tasks = "either task" if len(races) == 2 else f"any of the {len(races)} tasks"
        return f"No agent is clearly best on {tasks}."
    parts = [
        f"{study.agent(agent)} is clearly best on {len(tasks)}" for agent, tasks in wins.items()
    ]
    return f"{listed(parts)} of the {len(races)} tasks."


def _races(study: View) -> dict[str, _Race]:
    return {view.task: race for view in study.tasks if (race := _race(view))}


def _wins(races: dict[str, _Race]) -> dict[str, list[str]]:
    wins: dict[str, list[str]] = {}
    for task, race in races.items():
        if race.won:
            wins.setdefault(race.leader, []).append(task)
    return dict(sorted(wins.items(), key=lambda item: -len(item[1])))


def _of(some: list[str], races: dict[str, _Race]) -> str:
    return "every task" if len(some) == len(races) else f"{len(some)} of the {len(races)} tasks"


def _range_of_seeds(view: View, row: pd.Series) -> Iterator[str]:
    if row["highest_seed"] > row["lowest_seed"]:
        ends = " to ".join(view.scored(row[end]) for end in ("lowest_seed", "highest_seed"))
        yield f"Its {spelled(row['runs'])} seeds score {ends}."


def _certainty(view: View, race: _Race) -> Iterator[str]:
    if race.won and len(race.pairs) == 1:
        (pair,) = race.pairs.itertuples()
        lead = view.interval(pair.lead, pair.low, pair.high)
        verdict = f"is beyond noise, judged over {pair.basis}"
        yield f"It is {_seen(pair)}, and its lead of {lead} {verdict}."
        return
    ahead = _Race(race.leader, race.pairs[race.pairs["lead"] > 0])
    for verdict, ending in {REAL: "is beyond noise", NOISE: "could be noise"}.items():
        if others := ahead.others(verdict):
            yield f"Its lead over {listed(map(view.agent, others), 5)} {ending}."
    if others := ahead.others(UNTESTED):
        pair = ahead.untested
        if pair.trials > 1:
            yield f"Against {view.agent(pair.other)} it is {_seen(pair)}."
        yield (
            f"There are too few {_unit(pair)}s to test its lead over "
            f"{listed(map(view.agent, others), 5)}: {_enough(pair)}."
        )


def _unit(pair: Any) -> str:
    return "seed" if pair.basis == SEEDS else "episode"


def _seen(pair: Any) -> str:
    """As in `ahead in all three seeds`."""
    ahead, trials = int(pair.ahead_in), int(pair.trials)
    if ahead < trials:
        return f"ahead in {spelled(ahead)} of {spelled(trials)} {_unit(pair)}s"
    return f"ahead in {'both' if trials == 2 else f'all {spelled(trials)}'} {_unit(pair)}s"


def _enough(pair: Any) -> str:
    return f"{spelled(int(pair.needed))} {_unit(pair)}s of each agent would settle a plain lead"


def _share(view: View, race: _Race, column: str, lead: float) -> float:
    """A lead as a share of the leader's score in that column of `overall`."""
    score = abs(view.rows("overall").set_index("agent")[column][race.leader])
    if score == 0:
        return math.inf if lead else 0
    return float(lead / score)


def _margin(view: View, race: _Race) -> float:
    """The lead over the runner-up, as a share of the leader's score."""
    return _share(view, race, "overall", race.pairs["lead"].min())


def _level_at_nominal(view: View, race: _Race) -> str:
    """As in `level to within 3%`. Empty unless every other agent is that near the leader."""
    spread = _share(view, race, "nominal", race.pairs["nominal_lead"].abs().max(skipna=False))
    if not spread < _SMALL:
        return ""
    return f"level to within {max(1, math.ceil(100 * spread))}%"


def _at_nominal(view: View, race: _Race, rows: pd.DataFrame) -> Iterator[str]:
    nominal = (
        rows["nominal"].dropna().sort_values(ascending=view.family.lower_is_better, kind="stable")
    )
    if len(nominal) < 2:
        return
    scores = listed(
        (f"{view.agent(agent)} {view.scored(value)}" for agent, value in nominal.items()), 6
    )
    if level := _level_at_nominal(view, race):
        yield f"At nominal they are {level}: {scores}."
        return
    verdicts = race.pairs[["reversal", "verdict", "nominal_verdict"]]
    overtaken = listed(map(view.agent, race.pairs.loc[verdicts.eq(REAL).all(axis=1), "other"]))
    ending = f" So the nominal instance alone would wrongly favour {overtaken}." * bool(overtaken)
    if (verdicts["nominal_verdict"] == NOISE).all():
        ending = f" There, all are within noise of {view.agent(race.leader)}."
    yield f"At nominal: {scores}.{ending}"
