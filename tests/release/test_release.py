"""The two promises to users of a release: its interface and what it stored keep working."""

import inspect
import json
import shutil
import tarfile
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from studies import carry_out
from workspace import Workspace

import gengap
from gengap.cli import main
from gengap.pipeline.plan.prepare import prepare
from gengap.spec import algorithms
from gengap.study.loading import parse_study, read_yaml

HERE = Path(__file__).parent
RELEASES = {
    version: json.loads((HERE / f"{commit}.json").read_text()) | {"commit": commit}
    for version, commit in {"0.1": "7e5c889", "0.2": "7d3a0e8"}.items()
}
FINISHED, INTERRUPTED = {"0.1": "finished", "0.2": "swept"}, {"0.1": "interrupted", "0.2": "paused"}
each_release = pytest.mark.parametrize("version", RELEASES)


def unpack(folder, study, version="0.1"):
    with tarfile.open(HERE / f"{RELEASES[version]['commit']}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Workspace(folder, read_yaml(folder / f"{study}.yaml"))


def trainings(results):
    """The files of each, with the time at which they were written."""
    paths = (
        x for x in (results / "runs").rglob("[!.]*.*") if x.is_file() and ".records" not in x.parts
    )
    return {x: (x.read_bytes(), x.stat().st_mtime_ns) for x in paths if x.suffix != ".parquet"}


def returns(results):
    episodes = pd.read_parquet(results / "episodes.parquet")
    return episodes.set_index(["task", "agent", "seed", "instance", "episode"])[
        "return"
    ].sort_index()


@pytest.fixture
def finished(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return unpack(tmp_path, "finished")


@each_release
def test_a_finished_study_keeps_its_runs_its_files_and_its_columns(tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    release, name = RELEASES[version], FINISHED[version]
    finished, results = unpack(tmp_path, name, version), tmp_path / "results" / name
    before, played = trainings(results), returns(results)
    plans = {path: pd.read_csv(path)["pick"] for path in results.glob("tables/plan.csv")}
    # The two episodes of 0.1's study give a ratio of 0.17, which does not show a bound of 0.1.
    verdict, status = {"0.1": ("UNDECIDED", 2), "0.2": ("PASS", 0)}[version]
    assert verdict in finished.gengap("check", f"results/{name}", status=status)
    assert not {"train", "evaluate"} & set(finished.jobs())
    assert not (results / "store").exists()
    shutil.rmtree(finished.path / ".snakemake")
    assert not {"train", "evaluate"} & set(finished.jobs())
    finished.run()
    assert before == trainings(results)
    assert played.equals(returns(results))
    assert not list(results.rglob("*.kept"))
    assert all(picks.equals(pd.read_csv(path)["pick"]) for path, picks in plans.items())
    shown = [name for name in release["files"] if not name.startswith(".")]
    assert [name for name in shown if not (results / name).exists()] == []
    for table, columns in release["columns"].items():
        assert set(columns) <= set(pd.read_csv(results / "tables" / table)), table

    assert "requirements" in gengap.load(results).tables
    shutil.copytree(results, "accepted")

    # Each run's record knows of the module that its simulator imports, as 0.1 did not.
    (finished.path / "room.py").write_text("# A remark.\n" + (HERE / "project/room.py").read_text())
    assert finished.jobs() == {}
    (finished.path / "walls.py").write_text("LEAK = 0.2\n")
    assert "walls.py has changed" in finished.gengap("check", f"results/{name}", status=1)
    with pytest.raises(gengap.GengapError, match=r"stale .walls\.py has changed"):
        gengap.compare("accepted", results)
    assert not gengap.compare(results, "accepted")["change"].any()
    assert {"0.1": "1 of 7", "0.2": "0 of 14"}[version] in finished.gengap("status")


@each_release
def test_a_typo_at_the_upgrade_loses_no_run(tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    study = unpack(tmp_path, FINISHED[version], version).study
    agents = {"each": study["agents"]["each"]}
    study |= {"tasks": "room", "analysis": {}, "explore": None}
    assert carry_out(study | {"agents": {"each": agents["each"] | {"steps": 25}}})[0]
    assert carry_out(study | {"agents": agents}) == ([], [])


def test_a_trainers_stored_episodes_get_the_home_check_at_the_upgrade(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = unpack(tmp_path, "swept", "0.2").study
    study["agents"]["own"]["expected_return"] = 1000
    with pytest.raises(gengap.GengapError, match=r"room/own/seed-0: .* short of the 1000"):
        prepare(parse_study(study, "the study"))


def test_the_folders_of_evaluate_analyze_and_train_open_and_can_be_used_again(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    workspace = unpack(tmp_path, "paused", "0.2")
    for folder in ("evaluated", "analyzed"):
        kept = pd.read_csv(f"{folder}/tables/overall.csv")["overall"]
        assert gengap.load(folder).tables["overall"]["overall"].tolist() == pytest.approx(kept)
    Path("analyzed/report.html").write_text("The fixture has no page.")
    workspace.gengap("analyze", "scores.csv", "--out", "analyzed")

    facts, study = Path("trained/run.json").read_text(), workspace.study
    for seed in (1, 0):
        gengap.train(study["families"]["room"], study["agents"]["ppo"], seed, "trained")
    assert Path("trained/run.json").read_text() == facts


def test_a_new_hyperparameter_makes_no_run_stale(finished, monkeypatch):
    class Wider(algorithms.PPO):
        new: float = 0.5

    study = finished.study
    row = algorithms.ALGORITHMS["ppo"]._replace(hyperparameters=Wider)
    with monkeypatch.context() as patch:
        patch.setitem(algorithms.ALGORITHMS, "ppo", row)
        assert carry_out(study) == ([], [])  # as the release left it
    assert carry_out(study) == ([], [])
    monkeypatch.setitem(algorithms.ALGORITHMS, "ppo", row)
    assert carry_out(study) == ([], [])  # with today's records
    agent = study["agents"]["rllib"]
    agent["hyperparameters"] = agent["hyperparameters"] | {"new": 0.6}
    assert carry_out(study, dry=True)[0] == ["room/rllib/seed-0"]


def test_a_value_inserted_at_the_upgrade_is_all_that_is_played(finished):
    study = finished.study | {"budget": None, "tasks": "room", "evaluation": {"episodes": 2}}
    study["agents"] = {name: study["agents"][name] for name in ("each", "thermostat")}
    study["families"]["room"]["parameters"]["power"]["values"].insert(1, 1.5)
    trained, played = carry_out(study)
    assert trained == [f"room/each/seed-0/instance-{n}" for n in (2, 3, 4, 6)]
    assert [power for agent, power in played if agent == "thermostat"] == [1.5]
    mixed = pd.read_parquet("results/finished/runs/room/thermostat/seed-0/episodes.parquet")
    assert mixed["return"].notna().sum() == 14
    assert mixed.dropna(subset="terminated")["power"].tolist() == [1.5, 1.5]


@each_release
def test_checkpoints_resume_to_the_end_of_an_unbroken_run(tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    study = unpack(tmp_path, INTERRUPTED[version], version).study
    runs = tmp_path / "results" / INTERRUPTED[version] / "runs"
    steps = {path.parents[1]: int(path.stem[5:]) for path in runs.rglob("*.ckpt")}
    assert len(steps) == len(study["agents"])
    carry_out(study)
    for folder, step in steps.items():
        record = json.loads((folder / "run.json").read_text())
        assert (record["status"], record["resumed_at"]) == ("finished", [step])
        assert step < record["steps"]
        both = folder, tmp_path / "uninterrupted/runs" / folder.relative_to(runs)
        curves = [pd.read_csv(each / "curve.csv") for each in both]
        pd.testing.assert_frame_equal(*(curve.query(f"step < {step}") for curve in curves))
        policies = [gengap.load_policy(each / "policy.onnx") for each in both]
        warmths = np.linspace(10, 25, 7, dtype=np.float32)[:, None]
        # The native engine's SAC and TD3 draw their batches otherwise than those of 0.1 did.
        redrawn = version == "0.1" and folder.parent.name in ("sac", "td3")
        tolerance = 0.1 if redrawn else 1e-3
        np.testing.assert_allclose(*(policy(warmths) for policy in policies), atol=tolerance)
        pd.testing.assert_frame_equal(*curves, atol=10 * tolerance)


@each_release
def test_commands_keep_their_flags(version):
    for name, flags in RELEASES[version]["commands"].items():
        assert set(flags) <= {flag for each in main.commands[name].params for flag in each.opts}


@each_release
def test_functions_keep_their_arguments(version):
    for name, released in RELEASES[version]["functions"].items():
        now = inspect.signature(getattr(gengap, name)).parameters
        assert {key: [now[key].kind.name, repr(now[key].default)] for key in released} == released
        positional = [key for key, (kind, _) in released.items() if kind.startswith("POSITIONAL")]
        assert list(now)[: len(positional)] == positional


def test_the_rules_that_the_manual_names_keep_their_names(finished):
    named = "all policies episodes tables figures report_page partial videos train evaluate explore"
    listed = {line.split()[0] for line in finished.run("--list-rules").splitlines() if line}
    assert {*named.split()} <= listed


@pytest.mark.parametrize(
    "path",
    ["gengap.training.rllib.ddpg:DDPGConfig", "gengap.training.phase_competition:PhaseCompetition"],
)
def test_the_manuals_import_paths_stay(path):
    assert inspect.isclass(resolve_name(path))
