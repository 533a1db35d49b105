"""The manual's tables of results follow from the scores in docs/data."""

import os
import re
from functools import cache
from itertools import product

import pandas as pd
import pytest
import yaml
from workspace import ROOT

import gengap

DATA = ROOT / "docs/data"
OPTIONS = {
    "paper-rest": {"built_in_floors": True},
    "paper-ten": {"built_in_floors": True},
    "cartpole": {"lowest_return": 0, "highest_return": 500},
    "pendulum": {"lowest_return": -3255, "highest_return": 0},
    "half-cheetah": {"instances": DATA / "plans/half-cheetah.csv"},
    "traffic": {
        "instances": DATA / "plans/traffic.csv",
        "baseline": "untuned",
        "lower_is_better": True,
        "lowest_return": 0,
    },
    "robust": {"lowest_return": 0, "highest_return": 1000},
    "robust-snapshots": {},
    "simba": {"built_in_floors": True},
}
PAPER_AGENTS = ["ppo", "sac", "ddpg"]
METHODS = ["with_replacement", "without_replacement", "kmeans", "auto"]
REMEDIES = ["nominal", "random", "adaptive", "history", "oracle"]
BALL, POLE = "ball_in_cup-catch", "rrls-invertedpendulum-2d"


@cache
def tables(name):
    return gengap.analyze(DATA / f"{name}.csv", **OPTIONS[name]).tables


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def with_interval(score, digits=0):
    interval = f" ({score.low:.{digits}f} to {score.high:.{digits}f})"
    return f"{score.overall:.{digits}f}" + ("" if pd.isna(score.low) else interval)


def family_means():
    """Ours, and then the paper's."""
    page = (ROOT / "docs/reproduction.md").read_text(encoding="utf-8")
    for task, scores in tables("paper-ten")["overall"].set_index("agent").groupby("task"):
        theirs = re.findall(r"/ (\d+)", re.search(rf"^\| {task} \|.*", page, re.M)[0])
        ours = scores["overall"][PAPER_AGENTS]
        yield row(task, *(f"{a:.0f} / {b}" for a, b in zip(ours, theirs, strict=True)))


def table_2():
    for task, rows in tables("paper-ten")["metrics"].groupby("task"):
        means = rows.pivot(index="agent", columns="metric", values="mean").loc[PAPER_AGENTS]
        cell = "{0.difference:z.0f}, {0.ratio:.2f}, {0.decibel:z.2f}".format
        yield row(task, *map(cell, means.itertuples()))


def screened():
    for task, rows in tables("paper-rest")["screening"].groupby("task"):
        verdicts = rows.set_index("agent").loc[PAPER_AGENTS]
        cells = [
            f"**{mean:.0f}**" if verdict == "ok" else f"{mean:.0f}"
            for mean, verdict in zip(verdicts["mean"], verdicts["verdict"], strict=True)
        ]
        yield row(task, *cells, f"{verdicts['learned_threshold'].iloc[0]:.0f}")


def control_families():
    for name in ("cartpole", "pendulum", "half-cheetah"):
        first = tables(name)["ranks"].query("rank == 1").set_index("agent")["probability"]
        for score in tables(name)["overall"].itertuples():
            cells = f"{score.nominal:.0f}", with_interval(score), f"{first[score.agent]:.0%}"
            yield row(name, score.agent.upper(), *cells)


def traffic():
    for score in tables("traffic")["overall"].query("agent != 'untuned'").itertuples():
        yield row(f"{score.nominal:.3f}", score.nominal_rank, with_interval(score, 3), score.rank)


def approximations(name, budgets):
    errors = tables(name)["approximation_by_task"].set_index(["budget", "method"])["relative_rmse"]
    for budget in budgets:
        yield row(name, budget, *(f"{100 * errors[budget, method]:.1f}" for method in METHODS))


def traffic_approximations():
    return approximations("traffic", [7, 18, 36])


def control_approximations():
    yield from approximations("cartpole", [75, 150, 300])
    yield from approximations("pendulum", [18, 45, 90])


def remedies():
    last = tables("robust")
    overall, limits = (last[name].set_index(["task", "agent"]) for name in ("overall", "limits"))
    worst = pd.read_csv(DATA / "searches/robust-worst_cases.csv").groupby(["task", "agent"])
    for key in product([BALL, POLE], REMEDIES):
        score = overall.loc[key]
        yield row(
            key[1],
            f"{score.overall:.0f} ({score.lowest_seed:.0f} to {score.highest_seed:.0f})",
            f"{score.nominal:.0f}",
            f"{limits.mass[key]:.0%}",
            f"{worst['return'].mean()[key]:.0f}",
        )


def remedies_by_steps():
    every = tables("robust-snapshots")["instances"]
    for task, agent in product([BALL, POLE], REMEDIES):
        cells = []
        for step in ("@40000", "@80000", "@160000"):
            own = every[(every["task"] == task) & (every["agent"] == agent + step)]
            score, weight = own["score"], own["weight"]
            nominal = score[own["nominal"]].item()
            cells.append(f"{weight @ score:.0f}, {nominal:.0f}, {weight @ (score >= 900):.0%}")
        yield row(agent, *cells)


def shares_kept(name):
    """By task and agent: the nominal return, and the mean and least share of it elsewhere."""
    scores, policy = pd.read_csv(DATA / f"{name}.csv"), ["task", "agent", "seed"]
    nominal = scores.query("nominal").set_index(policy)["score"]
    changed = scores.query("not nominal").groupby(policy)["score"].agg(["mean", "min"])
    return changed.div(nominal, axis=0).assign(nominal=nominal).groupby(policy[:2]).mean()


def simba_returns():
    ours = shares_kept("simba").droplevel("agent")
    published = pd.read_csv(DATA / "published.csv", index_col="task")
    returns = ours[["nominal"]].join(published)
    verdicts = tables("simba")["screening"].set_index("task")["verdict"]
    for task, cells in returns.iterrows():
        kept = [f"{x:.0%}" if verdicts[task] == "ok" else "" for x in ours.loc[task, "mean":"min"]]
        yield row(task, *("" if pd.isna(x) else f"{x:.0f}" for x in cells), *kept)
    yield row("**Mean of the 22**", *(f"{x:.0f}" for x in returns.dropna().mean()), "", "")


def simba_beside_the_others():
    every = pd.concat(map(shares_kept, ["simba", "paper-ten"])).unstack().dropna()
    for task, cells in [*every.iterrows(), ("**Mean**", every.mean())]:
        agents = ["simba", *PAPER_AGENTS]
        yield row(task, *(f"{cells['nominal', x]:.0f}, {cells['mean', x]:.0%}" for x in agents))


SLOW = pytest.mark.skipif(not os.environ.get("SLOW"), reason="takes a minute: set SLOW=1")


@pytest.mark.parametrize(
    ("page", "rows"),
    [
        ("reproduction.md", family_means),
        ("reproduction.md", table_2),
        ("reproduction.md", screened),
        ("families-paper.md", control_families),
        ("families-paper.md", traffic),
        ("families-paper.md", traffic_approximations),
        pytest.param("families-paper.md", control_approximations, marks=SLOW),
        ("robust-training.md", remedies),
        ("robust-training.md", remedies_by_steps),
        ("simba.md", simba_returns),
        ("simba.md", simba_beside_the_others),
    ],
)
def test_a_page_shows_what_the_data_gives(page, rows):
    text, expected = (ROOT / "docs" / page).read_text(encoding="utf-8"), list(rows())
    assert expected
    assert [line for line in expected if line not in text] == []


@pytest.mark.parametrize(("name", "pairs", "needed"), [("robust", 20, 5), ("paper-ten", 30, 6)])
def test_three_seeds_settle_none_of_a_studys_leads(name, pairs, needed):
    found = tables(name)["comparisons"][["verdict", "needed"]].to_numpy().tolist()
    assert found == [["noise unknown", needed]] * pairs


def test_the_remedies_lose_no_less_than_nothing_on_a_pole_that_is_perfect_at_nominal():
    rows = tables("robust")["metrics"].query("task == @POLE").groupby("metric")
    assert rows["low"].min()["difference"] >= 0
    assert rows["high"].max()["ratio"] <= 1 and rows["high"].max()["decibel"] <= 0


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("paper-ten", 10 * 3 * 3 * 20),
        ("paper-rest", 18 * 3 * 20),
        ("cartpole", 2 * 576),
        ("pendulum", 2 * 180),
        ("half-cheetah", 2 * 12),
        ("traffic", 4 * 72 + 4 * 8),
        ("robust", 5 * 3 * (20 + 122)),
        ("simba", 28 * 20),
        ("simba-hopper", 3),
    ],
)
def test_the_data_has_every_run_of_its_study(name, scores):
    study = yaml.safe_load((ROOT / f"config/{name}.yaml").read_text(encoding="utf-8"))
    data = pd.read_csv(DATA / f"{name}.csv", index_col=["task", "agent", "seed"])
    assert set(data.index) == set(product(study["tasks"], study["agents"], study["seeds"]))
    assert data["score"].count() == scores


def test_the_table_of_adaptation():
    scores = pd.read_csv(DATA / "adaptation.csv").query("not nominal")
    page = (ROOT / "docs/adaptation.md").read_text("utf-8")
    for parent, own in scores.groupby(scores["agent"].str.partition("-")[0]):
        agents = [parent + kind for kind in ("", "-adapted", "-scratch", "-random")]
        means = own.pivot_table("score", "scale", "agent")[agents]
        for cells in (means.mean(), *means.to_numpy()):
            assert row(*(f"{each:.0f}" for each in cells)) in page


def test_the_table_of_sources():
    means = pd.read_csv(DATA / "sources-ways.csv").pivot_table("overall", ["task", "way"], "k")
    page = (ROOT / "docs/sources.md").read_text("utf-8")
    for (_, way), scores in means[[1, 2, 3, 5, 10]].dropna().iterrows():
        assert row(way, *(f"{each:.0f}" for each in scores)) in page
