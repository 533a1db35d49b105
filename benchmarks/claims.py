"""How often gengap's intervals and verdicts are right, on made-up scores whose truth is known.

    python benchmarks/claims.py [SECTION ...] [--effort 1]

Prints the table of docs/metrics.md in about 30 CPU minutes, and exits with 1 if a row is more
than three points worse than it claims. A section is a function in `SECTIONS` that yields `Row`s.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gengap

COVERS, FALSE_CLAIM, NOTHING = "covers 95%", "wrong in 5%", "nothing"
RANGE = {"lowest_return": 0, "highest_return": 1000}
SEEDS = (2, 3, 5, 10)
METHODS = ("with_replacement", "without_replacement", "kmeans", "auto")
REAL = "beyond noise"
QUICK = {"analysis": {"bootstrap": {"samples": 200}}}
POOLED = {"analysis": {"pool_nominal": True}}
Rng = np.random.Generator
Outcomes = dict[Any, list[bool]]
"""By case, what happened in each trial."""


@dataclass(frozen=True)
class Row:
    figure: str
    data: str
    claim: str
    outcomes: Outcomes
    """A case may be a pair. Of the cases that share their first part, the worst is shown."""

    def rates(self) -> list[float]:
        by_column = defaultdict(list)
        for case, trials in self.outcomes.items():
            by_column[case[0] if isinstance(case, tuple) else case].append(100 * np.mean(trials))
        return list(map(max if self.claim == FALSE_CLAIM else min, by_column.values()))

    @property
    def holds(self) -> bool:
        limits = {COVERS: min(self.rates()) >= 92, FALSE_CLAIM: max(self.rates()) <= 8}
        return limits.get(self.claim, True)

    def __str__(self) -> str:
        rates = ", ".join(f"{rate:.0f}" for rate in self.rates())
        trials = min(map(len, self.outcomes.values()))
        return f"| {self.figure} | {self.data} | {self.claim} | {rates} | {trials} |"


@dataclass(frozen=True)
class Seeds:
    """A kind of training: a seed scores about `learned`, unless it fails and scores about 100."""

    learned: float
    spread: float
    failing: float = 0

    def draw(self, rng: Rng, *shape: int) -> np.ndarray:
        levels = np.where(rng.random(shape) < self.failing, 100, self.learned)
        return (levels + rng.normal(0, self.spread, shape)).clip(0, 1000)

    def population(self) -> np.ndarray:
        """So many seeds, in order, that their statistics are the truth."""
        return np.sort(self.draw(np.random.default_rng(0), 1_000_000))


KINDS = {
    "bell-shaped": Seeds(500, 50),
    "one in five fails": Seeds(950, 15, 0.2),
    "half fail": Seeds(950, 15, 0.5),
}


def frame(agents: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A score table from each agent's tasks x seeds x instances x episodes. Later axes may lack.

    A NaN is a fault.
    """
    tables = []
    for agent, scores in agents.items():
        shape = (*scores.shape, 1, 1)[:4]
        rows = dict(zip(("task", "seed", "instance", "episode"), np.indices(shape), strict=True))
        table = pd.DataFrame({name: x.ravel() for name, x in (rows | {"score": scores}).items()})
        tables.append(table.assign(agent=agent, task="t" + table["task"].astype(str)))
    table = pd.concat(tables, ignore_index=True)
    return table.assign(fault=np.where(table["score"].isna(), "diverged", ""))


def covered(table: pd.DataFrame, truth: Any, prefix: str = "") -> list[bool]:
    return list((table[f"{prefix}low"] <= truth + 1e-9) & (truth - 1e-9 <= table[f"{prefix}high"]))


def covered_lead(table: pd.DataFrame, truth: float) -> list[bool]:
    """`truth` is the lead of agent a."""
    return covered(table, np.where(table["agent"] == "a", truth, -truth))


def equal_methods(rng: Rng, effort: float) -> Iterator[Row]:
    """Two equal methods on ten tasks."""
    found: dict[str, Outcomes] = defaultdict(lambda: defaultdict(list))
    for seeds, (name, kind) in product(SEEDS, KINDS.items()):
        scores, case = kind.population(), (seeds, name)
        truths = {"iqm": scores[len(scores) // 4 : -len(scores) // 4].mean(), "improvement": 0.5}
        for _ in range(round(120 * effort)):
            table = frame({agent: kind.draw(rng, 10, seeds) for agent in "ab"})
            tables = gengap.analyze(table, **RANGE, settings=QUICK).tables
            found[name][seeds].append(REAL in set(tables["comparisons"]["verdict"]))
            found["alone"][case] += list(tables["comparisons"]["p"] < 0.05)
            found["overall"][case] += covered(tables["overall"], scores.mean())
            for figure, truth in truths.items():
                pooled = tables[figure]["task"] == "all tasks"
                found[figure][case] += covered(tables[figure][~pooled], truth)
                found[f"pooled {figure}"][case] += covered(tables[figure][pooled], truth)
    for name in KINDS:
        yield Row("Any lead on ten tasks", f"Equal methods: {name}", FALSE_CLAIM, found[name])
    yield Row("A lead on one task", "Equal methods", FALSE_CLAIM, found["alone"])
    for key, figure in {
        "overall": "Overall score",
        "iqm": "IQM",
        "pooled iqm": "IQM over ten tasks",
        "improvement": "Probability of improvement",
        "pooled improvement": "The same over ten tasks",
    }.items():
        yield Row(figure, "Seeds", COVERS, found[key])


def unequal_methods(rng: Rng, effort: float) -> Iterator[Row]:
    """Methods that differ in their spread, their number of seeds, their faults or their score."""

    def comparisons(draw: Callable[[], list[np.ndarray]], studies: int) -> pd.DataFrame:
        made = (frame(dict(zip("ab", draw(), strict=True))) for _ in range(round(effort * studies)))
        return pd.concat(gengap.analyze(each, **RANGE).tables["comparisons"] for each in made)

    def alarms(draw: Callable[[int], list[np.ndarray]]) -> Outcomes:
        return {n: list(comparisons(lambda n=n: draw(n), 100)["p"] < 0.05) for n in SEEDS}

    def spreads(seeds: int) -> list[np.ndarray]:
        return [Seeds(500, spread).draw(rng, 10, seeds) for spread in (100, 10)]

    def counts(seeds: int) -> list[np.ndarray]:
        return [KINDS["half fail"].draw(rng, 10, each) for each in (seeds, 12)]

    def diverging(share: float, seeds: int) -> list[np.ndarray]:
        scores = KINDS["bell-shaped"].draw(rng, 2, 10, seeds)
        return list(np.where(rng.random(scores.shape) < share, np.nan, scores))

    for data, draw in {
        "Equal means, spreads of 10 and 100": spreads,
        "Equal methods, one with 12 seeds: half fail": counts,
        "Equal methods: one in five diverges": partial(diverging, 0.2),
        "Equal methods: two in five diverge": partial(diverging, 0.4),
    }.items():
        yield Row("A lead on one task", data, FALSE_CLAIM, alarms(draw))
    intervals, power = {}, {}
    for seeds, (name, kind) in product(SEEDS, KINDS.items()):
        pair = kind, Seeds(kind.learned - 250, kind.spread, kind.failing)
        table = comparisons(lambda n=seeds, pair=pair: [x.draw(rng, 10, n) for x in pair], 10)
        intervals[seeds, name] = covered_lead(table, 250 * (1 - kind.failing))
        if not kind.failing:
            power[seeds] = list(table["verdict"] == REAL)
    yield Row("Lead", "Seeds that learn differ by 250", COVERS, intervals)
    yield Row("A real lead is found, among ten", "The same, bell-shaped", NOTHING, power)


def gaps(rng: Rng, effort: float) -> Iterator[Row]:
    """A seed's nominal score and the share that it keeps are each of the kind in question."""
    found: dict[str, Outcomes] = defaultdict(dict)
    for seeds, (name, kind) in product(SEEDS, KINDS.items()):
        mean, case = kind.population().mean(), (seeds, name)
        decibel = np.mean(10 * np.log10(kind.population() / 1000))
        nominal, kept = kind.draw(rng, 2, round(100 * effort), 1, seeds)
        scores = np.stack([nominal, nominal * kept / 1000], axis=-1)
        table = frame({f"a{number}": each for number, each in enumerate(scores)})
        tables = gengap.analyze(table, nominal=0, **RANGE).tables
        rows = dict(iter(tables["metrics"].groupby("metric")))
        lost = rows["difference"]["r0"] * (1 - mean / 1000)
        for metric, truth in {"difference": lost, "ratio": mean / 1000, "decibel": decibel}.items():
            found[metric.capitalize()][case] = covered(rows[metric], truth)
        changed = tables["instances"].query("not nominal")
        found["Score on an instance"][case] = covered(changed, mean**2 / 1000)
        pooled = gengap.analyze(table, nominal=0, **RANGE, settings=POOLED).tables
        ratios = pooled["metrics"].query("metric == 'ratio'")
        found["Ratio with `pool_nominal`"][case] = covered(ratios, mean / 1000)
    yield from (Row(figure, "Seeds", COVERS, outcomes) for figure, outcomes in found.items())


def loaded(episodes: pd.DataFrame, earlier: pd.DataFrame | None = None, **scope: Any) -> Any:
    """The tables of a study's folder with these episodes, for what no score table can say.

    Instance i has the parameter x = i, and instance 0 is nominal.
    """
    instances = sorted(map(int, set(episodes["instance"])))
    family = {
        "points": {i: {"x": i} for i in instances},
        "weights": dict.fromkeys(instances, 1 / len(instances)),
        "axes": {"x": {"values": instances}},
        "nominal": 0,
    }
    scope["families"] = dict.fromkeys(episodes["task"], family | RANGE)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scope.json").write_text(json.dumps(scope))
        Path(folder, "analysis.json").write_text(json.dumps({"settings": QUICK["analysis"]}))
        for name, table in {"episodes": episodes, "snapshots": earlier}.items():
            if table is not None:
                table.rename(columns={"score": "return"}).to_parquet(f"{folder}/{name}.parquet")
        return gengap.load(folder).tables


def randomised(tasks: Iterable[str], *others: str) -> dict[str, Any]:
    """Agent a was trained around the nominal instance, so the other one is a regime of its own."""
    train_on = {"a": "random"} | dict.fromkeys(others, "nominal")
    return {"train_on": train_on, "ranges": {"a": {task: {"x": (0, 0.5)} for task in tasks}}}


def studies(rng: Rng, effort: float) -> Iterator[Row]:
    """The intervals that a study adds to those of a score table."""
    found: dict[str, Outcomes] = defaultdict(dict)
    tasks, slope = round(100 * effort), np.linspace(1, 0.5, 20)
    for seeds, (name, kind) in product(SEEDS, KINDS.items()):
        last, early = (frame({"a": kind.draw(rng, tasks, seeds, 2)}) for _ in range(2))
        tables = loaded(
            last.assign(is_success=1.0 * (last["score"] > 500)),
            early.assign(step=1, taken_at=1),
            **randomised(last["task"]),
            snapshots={"a": (1, 2)},
            recorded=["is_success"],
        )
        scores = kind.population()
        for figure, table, truth in [
            ("Score in a regime", "regimes", scores.mean()),
            ("Score of a snapshot", "snapshots", scores.mean()),
            ("Recorded success rate", "recorded", np.mean(scores > 500)),
        ]:
            found[figure][seeds, name] = covered(tables[table], truth)
        # A seed's starts move all its policies together, or else each policy has its own luck.
        middle = np.sort(np.outer(scores[::10], slope), axis=None).reshape(4, -1)[1:3].mean()
        for draws in (1, len(slope)):
            table = frame({"a": kind.draw(rng, tasks, seeds, draws) * slope})
            iqm = loaded(table, train_on={"a": "each"})["iqm"].query("task != 'all tasks'")
            found["IQM under `train_on: each`"][seeds, name, draws] = covered(iqm, middle)
    yield from (Row(figure, "Seeds", COVERS, outcomes) for figure, outcomes in found.items())


def partial_leads(rng: Rng, effort: float) -> Iterator[Row]:
    """Leads at nominal and in the regimes. Fewer than five seeds can show none on three tasks."""
    found: dict[str, Outcomes] = defaultdict(lambda: defaultdict(list))
    for seeds, (name, kind) in product((5, 10), KINDS.items()):
        for _ in range(round(150 * effort)):
            table = frame({agent: kind.draw(rng, 3, seeds, 2) for agent in "ab"})
            tables, case = loaded(table, **randomised(table["task"], "b")), (seeds, name)
            found["nominal"][case].append(REAL in set(tables["comparisons"]["nominal_verdict"]))
            found["regime"][case].append("" in set(tables["regimes"]["best"]))
            found["interval"][case] += covered(tables["comparisons"], 0, "nominal_")
    data = "5, 10 seeds of equal methods"
    yield Row("Any lead at nominal on three tasks", data, FALSE_CLAIM, found["nominal"])
    yield Row("Any lead in a regime on three tasks", data, FALSE_CLAIM, found["regime"])
    yield Row("Lead at nominal", data, COVERS, found["interval"])


def fixed_policies(rng: Rng, effort: float) -> Iterator[Row]:
    """Two policies with one seed, which succeed or fail on the same starts."""
    alarms, intervals = {}, {}
    for episodes, rate in product((5, 10, 30), (0.5, 0.9)):
        a, b, c = (
            1000.0 * (rng.random((round(100 * effort), 1, 1, episodes)) < each)
            for each in (rate, rate, rate - 0.3)
        )
        equal, apart = (
            gengap.analyze(frame({"a": a, "b": other}), **RANGE).tables["comparisons"]
            for other in (b, c)
        )
        alarms[episodes, rate] = list(equal["p"] < 0.05)
        intervals[episodes, rate] = covered_lead(apart, 300)
    data = "5, 10, 30 episodes that succeed in 50% or 90%"
    yield Row("A lead of equal fixed policies", data, FALSE_CLAIM, alarms)
    yield Row("Lead of a fixed policy", "The same, against 30 points fewer", COVERS, intervals)


def families(rng: Rng) -> Iterator[pd.DataFrame]:
    """A line, a grid, a grid with a bell of weights, and a sample. The centre is nominal."""
    grids = [
        (np.array(list(product(*(np.linspace(-1, 1, side) for side in sides)))), bell)
        for sides, bell in (((100,), 0), ((12, 12), 0), ((6, 6, 5), 2))
    ]
    for points, bell in [*grids, (rng.uniform(-1, 1, (200, 5)), 0)]:
        distance = np.square(points + 0.1).sum(axis=1)
        weight = np.exp(-bell * distance)
        table = pd.DataFrame(points).add_prefix("x").rename_axis("instance")
        yield table.assign(weight=weight / weight.sum(), nominal=table.index == distance.argmin())


def surfaces(family: pd.DataFrame, rng: Rng) -> Iterator[tuple[str, np.ndarray]]:
    """Scores that fall on 3% to 45% of the family's weight, in four ways."""
    points, p = family.filter(like="x").to_numpy(), family["weight"].to_numpy()
    for share in (0.03, 0.06, 0.12, 0.2, 0.3, 0.45):
        slant = rng.normal(size=points.shape[1])
        depth = points @ slant if rng.random() < 0.5 else np.square(points) @ np.exp(0.3 * slant)
        edge = np.quantile(depth, 1 - share, weights=p, method="inverted_cdf")
        beyond = depth > min(edge, np.unique(depth)[-2])
        for name, scores in {
            "smooth": 950 / (1 + np.exp(2 * (depth - edge) / depth.std())),
            "cliff": np.where(beyond, 50, 950),
            "scattered": np.where((rng.random(len(p)) < share) & ~family["nominal"], 50, 950),
            "exploding": np.where(beyond, 950, 50),
        }.items():
            yield name, (scores + rng.normal(0, 5, len(p))).clip(0, 1000)


def budgets(rng: Rng, effort: float) -> Iterator[Row]:
    """One seed, so that only the budget's error is in the intervals."""
    found: dict[str, Outcomes] = defaultdict(lambda: defaultdict(list))
    for family, budget, seed in product(families(rng), (5, 12, 40), range(round(3 * effort))):
        nominal, drawn = family.index[family["nominal"]], list(surfaces(family, rng))
        for method in METHODS:
            plan = gengap.plan(family, budget, method, seed, include=nominal)
            for name, scores in drawn:
                _, low, high = plan.estimate(pd.Series(scores), (0, 1000))
                inside = low <= family["weight"] @ scores <= high
                found[f"Overall score by `{method}`"][budget, name].append(inside)
        table = frame(
            {f"{x}{n}": s[None, None] for n, (x, s) in enumerate(drawn) if n % 3 == seed % 3}
        )
        picks = gengap.plan(family, budget, seed=seed, include=nominal).instances
        whole, part = (
            gengap.analyze(each, instances=family.reset_index(), **RANGE).tables
            for each in (table, table[table["instance"].isin(picks)])
        )
        for figure, name, column, prefix in [
            ("Difference, ratio, decibel", "metrics", "mean", ""),
            ("IQM", "iqm", "iqm", ""),
            ("Probability of improvement", "improvement", "probability", ""),
            ("CVaR", "risk", "cvar", "cvar_"),
        ]:
            found[figure][budget] += covered(part[name], whole[name][column], prefix)
    for figure, outcomes in found.items():
        yield Row(figure, "A budget of 5, 12, 40", COVERS, outcomes)


def leads_under_a_budget(rng: Rng, effort: float) -> Iterator[Row]:
    """Five steady seeds each. One agent's scores fall somewhere, and the other's are their mean."""
    alarms: Outcomes = defaultdict(list)
    intervals: Outcomes = defaultdict(list)
    for family, budget, seed in product(families(rng), (5, 12, 40), range(round(2 * effort))):
        uneven = np.array([scores for _, scores in surfaces(family, rng)])[:, None]
        even = np.zeros_like(uneven) + (uneven @ family["weight"].to_numpy())[..., None]
        noise = rng.normal(0, 5, (2, len(uneven), 5, 1))
        table = frame({"a": (uneven + noise[0]).clip(0, 1000), "b": even + noise[1]})
        picks = gengap.plan(family, budget, seed=seed, include=family.index[family["nominal"]])
        played = table[table["instance"].isin(picks.instances)]
        leads = gengap.analyze(played, instances=family.reset_index(), **RANGE).tables[
            "comparisons"
        ]
        alarms[budget] += list(leads["p"] < 0.05)
        intervals[budget] += covered(leads, 0)
    data = "Equal overall scores, a budget of 5, 12, 40"
    yield Row("A lead on one task", data, FALSE_CLAIM, alarms)
    yield Row("Lead", data, COVERS, intervals)


def open_ranges(rng: Rng, effort: float) -> Iterator[Row]:
    """One agent whose range of scores is not stated. These intervals are not called 95%."""
    for data, scale in [
        ("Returns", lambda scores: scores),
        ("Costs, ten times as high where a seed fails", lambda scores: 1e5 / scores),
    ]:
        found = {}
        for seeds, (name, kind) in product(SEEDS, KINDS.items()):
            table = frame({"a": scale(kind.draw(rng, round(100 * effort), seeds))})
            overall = gengap.analyze(table).tables["overall"]
            found[seeds, name] = covered(overall, scale(kind.population()).mean())
        yield Row("Overall score, with no stated range", data, NOTHING, found)


def compared(old: np.ndarray, new: np.ndarray, max_drop: float = 0) -> pd.DataFrame | None:
    """The table of `gengap.compare`, or None where it gives no verdict."""
    sides = [gengap.analyze(frame({"a": scores}), **RANGE) for scores in (old, new)]
    try:
        return gengap.compare(*sides, max_drop)
    except gengap.GengapError:
        return None


def compare_gate(rng: Rng, effort: float) -> Iterator[Row]:
    """`gengap compare`. Verdicts allow no drop. Intervals allow any, so that none is refused."""

    def verdicts(draw: Callable[[], Iterable[np.ndarray]], trials: int) -> np.ndarray:
        tables = (compared(*draw()) for _ in range(round(effort * trials)))
        return np.array(["undecided" if x is None else x["verdict"].min() for x in tables])

    def intervals(draw: Callable[[], Iterable[np.ndarray]], truth: float) -> list[bool]:
        tables = (compared(*draw(), max_drop=100) for _ in range(round(effort * 100)))
        return covered(pd.concat(tables), truth)

    def policies(drop: float = 0) -> np.ndarray:
        """A start moves both returns by about 100, and their difference by 7."""
        shifts = np.reshape([0, drop], (2, 1, 1, 1, 1))
        return rng.normal(500, 100, 30) + rng.normal(-shifts, 5, (2, 1, 1, 1, 30))

    def successes(episodes: int, *rates: float) -> list[np.ndarray]:
        return [1000.0 * (rng.random((1, 1, 1, episodes)) < rate) for rate in rates]

    equal = verdicts(policies, 100)
    alarms = {"bell-shaped": list(equal == "fail")}
    alarms["successes"] = list(verdicts(lambda: successes(5, 0.5, 0.5), 100) == "fail")
    data = "Equal policies: 30 bell-shaped episodes, 5 that succeed in 50%"
    yield Row("`compare` fails", data, FALSE_CLAIM, alarms)
    yield Row("`compare` passes", "The first of those", NOTHING, {0: list(equal == "pass")})
    caught = {0: list(verdicts(lambda: policies(5), 50) == "fail")}
    yield Row("`compare` fails", "The same with a drop of 1%", NOTHING, caught)
    bell = {0: intervals(lambda: policies(5), -5)}
    yield Row("Change of a policy", "The same", COVERS, bell)
    rare = {n: intervals(partial(successes, n, 1, 0.95), -50) for n in (10, 30)}
    yield Row("Change of a policy", "10, 30 episodes; a new failure in 5%", COVERS, rare)
    once = {0: intervals(lambda: [x.swapaxes(2, 3) for x in successes(20, 1, 0.95)], -50)}
    yield Row("Change of a policy", "The same with one score on 20 instances", COVERS, once)
    halved = {
        (n, rate): list(verdicts(partial(successes, n, rate, rate / 2), 200) == "pass")
        for n, rate in product((5, 10), (1, 0.5))
    }
    data = "5, 10 episodes; a success rate of 100% or 50% is halved"
    yield Row("`compare` passes", data, FALSE_CLAIM, halved)

    def methods(seeds: int, kind: Seeds, drop: float = 0, tasks: int = 1) -> list[np.ndarray]:
        worse = Seeds(kind.learned - drop, kind.spread, kind.failing)
        return [each.draw(rng, tasks, seeds) for each in (kind, worse)]

    half, bell_shaped = KINDS["half fail"], KINDS["bell-shaped"]
    alarms = {n: list(verdicts(partial(methods, n, half, 0, 3), 50) == "fail") for n in SEEDS}
    yield Row(
        "`compare` fails on any of three tasks", "Equal methods: half fail", FALSE_CLAIM, alarms
    )
    for data, drop in {"Equal methods, bell-shaped": 0, "The same with a drop of 30%": 150}.items():
        found = {
            n: list(verdicts(partial(methods, n, bell_shaped, drop), 50) == "pass") for n in SEEDS
        }
        yield Row("`compare` passes", data, FALSE_CLAIM if drop else NOTHING, found)

    def newly_failing(seeds: int) -> list[np.ndarray]:
        return [each.draw(rng, 1, seeds) for each in (Seeds(half.learned, half.spread), half)]

    found = {n: list(verdicts(partial(newly_failing, n), 150) == "pass") for n in SEEDS}
    yield Row("`compare` passes", "Every old seed learns; half the new fail", FALSE_CLAIM, found)
    kind = KINDS["one in five fails"]
    changes = {n: intervals(partial(methods, n, kind, 250), -200) for n in (3, 5)}
    yield Row("Change of a method", "3, 5 seeds: one in five fails", COVERS, changes)


def check_gate(rng: Rng, effort: float) -> Iterator[Row]:
    """`gengap check` of one policy with 10 and 30 episodes on each of four instances."""

    def passes(draw: Callable[[tuple[int, ...]], np.ndarray], bound: str) -> Outcomes:
        found: Outcomes = defaultdict(list)
        for episodes, _ in product((10, 30), range(round(2 * effort) or 1)):
            table = frame({"a": draw((200, 1, 4, episodes))})
            top = 1 if table["score"].max() == 1 else 1000
            results = gengap.analyze(
                table, nominal=0, require=bound, lowest_return=0, highest_return=top
            )
            found[episodes] += list(results.tables["requirements"]["passed"])
        return found

    def returns(last: float) -> Callable[[tuple[int, ...]], np.ndarray]:
        return lambda shape: rng.normal([[700], [700], [700], [last]], 100, shape).clip(0, 1000)

    def successes(shape: tuple[int, ...]) -> np.ndarray:
        return 1.0 * (rng.random(shape) < [[1], [1], [1], [0.89]])

    def falls(shape: tuple[int, ...]) -> np.ndarray:
        return 100 + 850 * successes(shape)

    for data, draw, bound, claim in [
        ("a mean 2% below its bound", returns(490), "min_mean: 500", FALSE_CLAIM),
        ("a mean 0.2% below it", returns(499), "min_mean: 500", FALSE_CLAIM),
        ("a mean 20% above it", returns(600), "min_mean: 500", NOTHING),
        ("a ratio of 0.79 for 0.8", returns(553), "min_ratio: 0.8", FALSE_CLAIM),
        ("a success rate of 0.89 for 0.9", successes, "min_mean: 0.9", FALSE_CLAIM),
        ("a return that misses only by falls in 11%", falls, "min_mean: 865", NOTHING),
    ]:
        yield Row("`check` passes", f"10, 30 episodes; {data}", claim, passes(draw, bound))


SECTIONS = {
    section.__name__: section
    for section in (
        equal_methods,
        unequal_methods,
        gaps,
        studies,
        partial_leads,
        fixed_policies,
        budgets,
        leads_under_a_budget,
        open_ranges,
        compare_gate,
        check_gate,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--effort", type=float, default=1, help="a factor on the trials")
    arguments, holds = parser.parse_args(), True
    print("| Figure | Data | Claims | Measured, % | Trials |\n| --- | --- | --- | --- | --: |")
    for name in arguments.sections or SECTIONS:
        for row in SECTIONS[name](np.random.default_rng(0), arguments.effort):
            print(row, flush=True)
            holds &= row.holds
    sys.exit(not holds)


if __name__ == "__main__":
    main()
