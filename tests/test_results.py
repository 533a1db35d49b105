"""`gengap.load`, `analyze` and `compare`, and the two gates on a folder."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import stats
from studies import carry_out, design_of
from workspace import ROOT

import gengap
from gengap.cli import main
from gengap.errors import GengapError
from gengap.pipeline.jobs.partial import write_partial
from gengap.report import outputs
from gengap.report.spreadsheet import csv_text
from gengap.study.loading import read_yaml

RELEASE = ROOT / "tests/release"
STUDY = """
name: s
tasks: room
families:
  room: {python: "room:Room", lower_is_better: true, parameters: {power: {values: [2.0, 4.0]}}}
agents: {policy: {policy: "gated:act"}}
seeds: 0
evaluation: {episodes: 3}
analysis: {requirements: {max_mean: 99}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Figures and the page are slow, and have tests of their own."""
    monkeypatch.chdir(tmp_path)
    for name in ("write_figures", "write_page"):
        monkeypatch.setattr(outputs, name, lambda *arguments: None)


@pytest.fixture
def room(tmp_path, monkeypatch):
    shutil.copytree(RELEASE / "project", tmp_path, dirs_exist_ok=True)
    monkeypatch.syspath_prepend(tmp_path)
    Path("gated.py").write_text("from room import thermostat as act\nidle = lambda x: 0 * x\n")
    Path("s.yaml").write_text(STUDY)


def run(command, code=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def scores(drop=0.0, agent="a", seed=0):
    """Starts differ by 100. The drop lies on the heaviest instance alone."""
    rows = pd.MultiIndex.from_product([[1, 2, 3], range(8)], names=["instance", "episode"])
    table = rows.to_frame(index=False).assign(agent=agent, mass=lambda x: x["instance"] / 2)
    starts = np.tile(np.random.default_rng(0).normal(500, 100, 8), 3)
    noise = np.random.default_rng(seed).normal(size=24)
    return table.assign(score=starts + noise - 3 * drop * (table["instance"] == 3))


def test_a_loaded_folder_gives_the_tables_that_were_written():
    table = pd.concat([scores(agent="007"), scores(9, "<b>")]).rename(columns={"score": "Cost"})
    table["instance"] = table["instance"].map({1: "01", 2: "x", 3: "3"})
    settings = {"agents": {"007": {"label": "Bond"}}, "parameters": {"Mass": {"unit": "kg"}}}
    options = {"column": "score=Cost", "nominal": "x", "require": "max_ratio: 2", "baseline": "007"}
    made = gengap.analyze(table, lower_is_better=True, settings=settings, out="out", **options)
    loaded = gengap.load(shutil.move("out", "moved"))
    assert (
        loaded.episodes[["return", "mass"]].values.tolist()
        == table[["Cost", "mass"]].values.tolist()
    )
    assert loaded.tables["overall"].set_index("agent")["rank"].to_dict() == {"007": 2, "<b>": 1}
    assert set(loaded.tables) == {path.stem for path in Path("moved/tables").glob("*.csv")}
    for name, found in loaded.tables.items():
        assert csv_text(found) == Path(f"moved/tables/{name}.csv").read_text(), name

    figure = loaded.plot("returns")
    assert figure.axes[0].get_xlabel() == "mass (kg)" and figure._repr_png_()[1:4] == b"PNG"
    assert "<b> is best" in repr(made) and "Bond" in repr(loaded)
    assert "&lt;b&gt; is best" in made._repr_html_() and "<b> is best" not in made._repr_html_()
    edited = loaded.tables["overall"]
    edited["overall"] = 0
    assert loaded.tables["overall"]["overall"].all()
    with pytest.raises(GengapError, match="choose from: overall"):
        loaded.plot("transfer")


@pytest.mark.parametrize(("sound", "score"), [(None, 1), ("None", np.inf), ("ok", np.nan)])
def test_what_an_episode_scored_before_its_fault_does_not_count(sound, score):
    table = pd.DataFrame({"instance": [1, 2], "score": [40, score], "fault": [sound, "crash"]})
    results = gengap.analyze(table.assign(agent="a"), lower_is_better=True, highest_return=100)
    assert results.tables["overall"][["overall", "faults"]].values.tolist() == [[70, 1]]


def test_the_family_may_be_a_data_frame():
    family = pd.DataFrame({"mass": [0.5, 1, 1.5, 2]})
    assert gengap.analyze(scores(), instances=family).tables["overall"]["estimated"].all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lower_is_beter": True}, "did you mean 'lower_is_better'"),
        ({"require": {"min_ration": 1}}, "did you mean 'min_ratio'"),
        ({"settings": {"agents": {"b": {"label": "B"}}}}, "unknown agent 'b'"),
        ({"settings": {"parameters": {"mass": {"lable": "M"}}}}, "did you mean 'label'"),
        ({"settings": {"agents": ["a"]}}, "keys with values"),
    ],
)
def test_bad_keywords_are_named(options, message):
    with pytest.raises(GengapError, match=message):
        gengap.analyze(scores(), **options)


def test_the_gate_finds_a_small_drop_and_says_where():
    old, new = scores(), scores(drop=5, seed=1)
    gengap.analyze(old, out="old"), gengap.analyze(new, out="new")
    test = stats.ttest_rel(*(x.groupby("episode")["score"].mean() for x in (new, old)))
    seen = 0.025 ** (1 / old["episode"].nunique())
    expected = [new["score"].mean() - old["score"].mean(), seen * test.confidence_interval().high]
    for sides in ((old, new), ("old", Path("new")), (gengap.load("old"), gengap.analyze(new))):
        assert gengap.compare(*sides)[["change", "high"]].iloc[0].tolist() == approx(expected)
    said = run("compare old new", code=1)
    assert "FAIL  scores  a" in said and "paired episodes" in said and "most on mass 1.5" in said
    assert "No regression" in run("compare old new --max-drop 0.02") + run("compare new old")
    assert "from 0 up" in run("compare old new --max-drop nan", code=2)
    assert "holds no results" in run("compare old .", code=2)


def test_unlike_agents_and_starts_are_named():
    old = pd.concat([scores(), scores(agent="b")])
    with pytest.warns(UserWarning) as caught:
        gengap.compare(old, scores().query("episode < 4"), allow_missing=True)
    first, second = (str(each.message) for each in caught)
    assert "b is only in the old results" in first and "start differently" in second


def test_the_gate_fails_closed():
    easy, hard = (scores().assign(task=task) for task in ("easy", "hard"))
    gengap.analyze(pd.concat([easy, hard]), out="old"), gengap.analyze(easy, out="new")
    assert "task hard is only in the old" in run("compare old new", code=2)
    assert "No regression" in run("compare old new --allow-missing") + run("compare new old")
    with pytest.raises(GengapError, match="allow_missing=True"):
        gengap.compare("old", "new")

    once = easy.query("episode == 0")
    fallen = once.assign(score=once["score"] * [1, 1, 0])
    gengap.analyze(once, out="old"), gengap.analyze(fallen, out="new")
    assert "UNDECIDED  easy" in run("compare old new", code=2)
    with pytest.raises(GengapError, match="too few episodes"):
        gengap.compare(once, fallen)
    gengap.analyze(once.assign(fault=["", "", "crash"], score=-1), out="new")
    assert "more episodes end in a fault, at mass 1.5" in run("compare old new", code=1)


def test_a_requirement_fails_for_an_agent_that_a_table_lacks_on_a_task():
    table = pd.concat([scores().assign(task="easy"), scores(agent="b").assign(task="hard")])
    gengap.analyze(table, out="out", require="min_mean: 0, agents: a")
    assert "FAIL  hard  a" in run("check out", code=1)


def test_a_requirement_that_is_met_within_noise_is_no_pass():
    table = pd.DataFrame({"instance": 0, "episode": range(4), "score": [90, 100, 105, 125]})
    for bound, verdict, code in [(80, "PASS", 0), (100, "UNDECIDED", 2), (110, "FAIL", 1)]:
        gengap.analyze(table, out="out", require={"min_mean": bound})
        assert run("check out", code=code).startswith(verdict)


def test_a_recorded_score_is_what_is_compared():
    old, new = (scores().assign(success=rate) for rate in (1, 0))
    by_success = gengap.analyze(new, record="success", settings={"analysis": {"score": "success"}})
    changes = gengap.compare(gengap.analyze(old, record="success"), by_success)
    assert changes[["change", "regression"]].iloc[0].tolist() == [-1, True]
    with pytest.raises(GengapError, match="did not record"):
        gengap.compare(scores(), by_success)


def test_no_gate_passes_on_a_changed_table_or_a_damaged_or_half_written_folder(monkeypatch):
    table = scores().rename(columns={"score": "return"})
    table.to_parquet("episodes.parquet")
    gengap.analyze("episodes.parquet", out=".", require="min_mean: 0")
    assert pd.read_parquet("episodes.parquet").equals(table) and "PASS" in run("check .")
    scores(drop=999).to_parquet("episodes.parquet")
    assert "episodes.parquet has changed" in run("check .", code=1)
    assert "episodes.parquet has changed" in run("compare . .", code=2)

    gengap.analyze(table, out="out", require="min_mean: 0")
    shutil.copy("episodes.parquet", "out/evidence")
    assert "damaged" in run("compare out .", code=2) and "stale" in run("check out", code=1)
    Path("out/evidence/episodes.parquet").unlink()
    monkeypatch.setattr(outputs, "write_tables", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        gengap.analyze(table, out="out", require="min_mean: 9999")
    assert "stale" in run("check out", code=1)


def test_a_crash_is_not_taken_for_a_verdict(monkeypatch):
    monkeypatch.setattr("gengap.api.results.comparison", lambda *arguments: 1 / 0)
    assert "ZeroDivisionError" in run("compare . .", code=2)


def test_evaluated_policies_are_compared_in_their_familys_direction(room):
    options = "--task room --families s.yaml --workers 1 --episodes 3"
    for name in ("idle", "act"):
        run(f"evaluate gated:{name} {options} --out {name}")
    assert "FAIL" in run("compare idle act", code=1)
    task = read_yaml("s.yaml")["families"]["room"]
    frames = [gengap.evaluate(f"gated:{name}", task, episodes=3) for name in ("idle", "act")]
    columns = ["change", "low", "high", "regression"]
    assert gengap.compare(*frames)[columns].equals(gengap.compare("idle", "act")[columns])
    Path("gated.py").write_text("act = None")
    assert "gated.py has changed" in run("compare act act", code=2)


def test_episodes_carry_their_direction_and_range(room):
    task = read_yaml("s.yaml")["families"]["room"] | {"lowest_return": -99, "highest_return": 999}
    frames = {name: gengap.evaluate(f"gated:{name}", task, episodes=2) for name in ("idle", "act")}
    costs = pd.concat([frame.assign(agent=name) for name, frame in frames.items()])
    returns = costs.assign(task="other", lower_is_better=False, highest_return=np.nan)
    both = pd.concat([costs, returns])
    both.attrs = {}
    both.to_parquet("both.parquet"), both.to_csv("both.csv", index=False)
    run("analyze both.csv --out out")

    def scales(results):
        families = results.analysis.scope.families.values()
        assert all(family.varying() == ["power"] for family in families)
        return [
            (each.lower_is_better, each.lowest_return, each.highest_return) for each in families
        ]

    for source in (both, "both.parquet", gengap.load("out").episodes):
        assert scales(gengap.analyze(source)) == [(True, -99, 999), (False, -99, None)]
    ranks = gengap.analyze(costs).tables["overall"].set_index("agent")["rank"]
    assert ranks.idxmin() == costs.groupby("agent")["return"].mean().idxmin()
    assert scales(gengap.analyze(costs, highest_return=500)) == [(True, -99, 500)]
    assert scales(gengap.analyze(costs, lower_is_better=False)) == [(False, None, None)]
    by_time = gengap.analyze(costs.assign(time=1.0), column="score=time")
    assert scales(by_time) == [(False, None, None)]
    with pytest.raises(GengapError, match="disagree on 'lower_is_better'"):
        gengap.analyze(
            both.assign(task="one", seed=np.arange(len(both)) >= len(costs)).astype({"seed": int})
        )


def test_a_study_with_stale_runs_is_not_compared(room):
    carry_out(study := read_yaml("s.yaml"))
    write_partial(design_of(study))
    assert "PASS" in run("check results/s/partial") + run("compare results/s/partial s.yaml")
    Path("gated.py").write_text("def act(x):\n    return 0 * x\n")
    assert "gated.py has changed" in run("check results/s/partial", code=1)
    assert "stale" in run("compare results/s/partial results/s/partial", code=2)
    assert "lack seed 0 of policy on room" in run("compare results/s/partial s.yaml", code=2)


def test_a_study_of_the_release_opens():
    with tarfile.open(RELEASE / "7e5c889.tar.xz") as archive:
        archive.extractall(".", filter="data")
    results, old = gengap.load("results/finished"), Path("results/finished/tables")
    for name, column in (("overall", "overall"), ("transfer", "return"), ("requirements", "mass")):
        table, stored = results.tables[name], pd.read_csv(old / f"{name}.csv")
        kept = ~table["estimated"] | (name != "overall")  # a budget is estimated otherwise now
        assert kept.any() and table[column][kept].tolist() == approx(stored[column][kept].tolist())
    assert results.analysis.scope.fixed == ("thermostat",)
    assert set(results.tables["learning_curves"]["agent"]) >= {"rllib", "each"}
    shutil.rmtree("results/finished/runs")
    assert "learning_curves" not in gengap.load("results/finished").figures
    Path("results/finished/episodes.parquet").write_bytes(b"PAR1")
    assert "damaged" in run("compare results/finished results/finished", code=2)


@pytest.mark.parametrize("name", ["cold", "cost"])
def test_the_releases_other_folders_open(name):
    folder = shutil.copytree(RELEASE / "direct" / name, Path(name))
    results = gengap.load(folder)
    for table, column in (("overall", "overall"), ("instances", "ratio"), ("risk", "worst")):
        stored = pd.read_csv(folder / f"tables/{table}.csv")[column]
        np.testing.assert_allclose(results.tables[table][column].astype(float), stored)
    assert "PASS" in run(f"compare {name} {name}")

    (folder / "episodes.parquet").unlink()  # which leaves what `gengap analyze` wrote
    results = gengap.load(folder)
    assert results.tables["overall"]["overall"].item() == approx(-7.721359)
    assert "as gengap 0.1 wrote them" in repr(results)
    assert "run `gengap analyze` on them again" in run(f"compare {name} {name}", code=2)
