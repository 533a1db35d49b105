"""Whole studies with the shipped profile, checked against Slurm's own records."""

import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from workspace import ROOT

pytestmark = pytest.mark.slow
SHORT = {"steps": 160}


def test_a_study_of_both_engines_runs_where_the_profile_says_and_ends_with_its_report(clone):
    study = clone(rllib=SHORT | {"engine": "rllib"}, modest=SHORT | {"gpu": False})
    study.submit()
    study.finish()

    assert {job["JobState"] for job in study.jobs()} == {"COMPLETED"}
    places = {job["Comment"]: (job["Partition"], job.get("TresPerJob")) for job in study.jobs()}
    (training,) = (name for name in places if "train" in name and "rllib" in name)
    assert places.pop(training) == ("gpu", "gres:gpu:1")
    assert set(places.values()) == {("cpu", None)}
    assert (len(study.jobs("rule_train")), len(study.jobs("rule_evaluate"))) == (2, 2)

    for agent, warned in {"rllib": True, "modest": False}.items():
        run = study.run(agent)  # This cluster's GPUs exist only in its records.
        assert ("GPU NOT USED" in run.log()) == warned
        assert ("GPU NOT USED" in str(run.record()["warnings"])) == warned

    overall = pd.read_csv(study.path / "results/test/tables/overall.csv")
    assert set(overall["agent"]) == {"rllib", "modest"}
    assert "modest" in (study.path / "results/test/report.html").read_text()
    assert "Nothing to be done" in study.snakemake("--profile", "slurm")


def test_a_study_ends_with_its_report_from_a_wheel(clone):
    study = clone(ppo=SHORT)
    for name in ("Snakefile", "slurm"):
        (study.path / name).unlink()
    for name in ("workflow", "profiles", "envs"):
        shutil.rmtree(study.path / name)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", study.path]
    subprocess.run([*build, ROOT], check=True, capture_output=True)
    zipfile.ZipFile(next(study.path.glob("*.whl"))).extractall(study.path / "wheel")

    study.submit("run", "config/config.yaml", program="gengap")
    assert study.finish().endswith("Report: results/test/report.html\n")
    assert str(study.path / "wheel") in (study.path / "results/test/logs/snakemake.log").read_text()
    assert [job["JobState"] for job in study.jobs("rule_train")] == ["COMPLETED"]


def test_runs_that_follow_from_earlier_ones_give_what_they_give_on_one_machine(clone):
    agents = {
        "old": SHORT,
        "few": SHORT | {"start_from": "old", "train_on": "sources", "sources": 2},
    }
    study, local = clone(**agents), clone(**agents)
    local.carry_out()
    study.submit("results/test/episodes.parquet")
    study.finish()

    assert {job["JobState"] for job in study.jobs()} == {"COMPLETED"}
    assert (len(study.jobs("rule_train")), len(study.jobs("rule_evaluate"))) == (3, 3)
    for name in ("source-2/choice.json", "source-2/policy.onnx"):
        ours, theirs = ((each.run("few").folder / name).read_bytes() for each in (study, local))
        assert ours == theirs
    again = study.snakemake("results/test/episodes.parquet", "--profile", "slurm")
    assert "Nothing to be done" in again
