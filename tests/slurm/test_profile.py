"""A study through `snakemake --profile slurm`, checked against Slurm's own records."""

import pandas as pd
import pytest

SHORT = {"steps": 160}


@pytest.mark.slow
def test_both_engines_and_the_tables_run_where_the_profile_says(clone):
    remote = clone(rllib=SHORT | {"engine": "rllib"}, modest=SHORT | {"gpu": False})
    remote.submit("tables")
    remote.finish()

    jobs = {job["Comment"].removeprefix("rule_"): job for job in remote.jobs()}
    assert {job["JobState"] for job in jobs.values()} == {"COMPLETED"}
    places = {name: (job["Partition"], job.get("TresPerJob")) for name, job in jobs.items()}
    on_gpu, on_cpu = ("gpu", "gres:gpu:1"), ("cpu", None)
    assert places == {  # and `describe` stayed on the head
        "train_wildcards_toy_rllib_seed-0": on_gpu,
        "train_wildcards_toy_modest_seed-0": on_cpu,
        "evaluate_wildcards_toy_rllib_seed-0": on_cpu,
        "evaluate_wildcards_toy_modest_seed-0": on_cpu,
        "episodes": on_cpu,
        "tabulate": on_cpu,
        "latex": on_cpu,
    }

    for agent, warned in {"rllib": True, "modest": False}.items():
        run = remote.run(agent)  # this cluster's GPUs are make-believe
        assert ("GPU NOT USED" in run.log()) == warned
        assert ("GPU NOT USED" in str(run.record()["warnings"])) == warned

    overall = pd.read_csv(remote.path / "results/test/tables/overall.csv")
    assert set(overall["agent"]) == {"rllib", "modest"}
    assert "Nothing to be done" in remote.snakemake("tables", "--profile", "slurm")
