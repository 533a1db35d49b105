"""A study through `snakemake --profile slurm`, checked against Slurm's own records."""

import pandas as pd

SHORT = {"steps": 1000}


def test_a_study_runs_where_the_profile_says_and_equals_a_local_run(clone):
    remote = clone(native=SHORT, rllib=SHORT | {"engine": "rllib"}, modest=SHORT | {"gpu": False})
    local = clone(native=SHORT)
    remote.submit("tables")
    local.snakemake("episodes")
    remote.finish()

    jobs = {job["Comment"].removeprefix("rule_"): job for job in remote.jobs()}
    assert {job["JobState"] for job in jobs.values()} == {"COMPLETED"}
    places = {name: (job["Partition"], job.get("TresPerJob")) for name, job in jobs.items()}
    on_gpu, on_cpu = ("gpu", "gres:gpu:1"), ("cpu", None)
    assert places == {  # and `describe` stayed on the head
        "train_wildcards_toy_native_seed-0": on_gpu,
        "train_wildcards_toy_rllib_seed-0": on_gpu,
        "train_wildcards_toy_modest_seed-0": on_cpu,
        "evaluate_wildcards_toy_native_seed-0": on_cpu,
        "evaluate_wildcards_toy_rllib_seed-0": on_cpu,
        "evaluate_wildcards_toy_modest_seed-0": on_cpu,
        "episodes": on_cpu,
        "tabulate": on_cpu,
        "latex": on_cpu,
    }

    for agent, warned in {"native": True, "rllib": True, "modest": False}.items():
        run = remote.run(agent)  # this cluster's GPUs are make-believe
        assert ("GPU NOT USED" in run.log()) == warned
        assert ("GPU NOT USED" in str(run.record()["warnings"])) == warned

    assert remote.run("native").result() == local.run("native").result()
    here, there = (each.run("native").folder / "episodes.parquet" for each in (local, remote))
    pd.testing.assert_frame_equal(pd.read_parquet(here), pd.read_parquet(there), check_exact=True)
    overall = pd.read_csv(remote.path / "results/test/tables/overall.csv")
    assert set(overall["agent"]) == {"native", "rllib", "modest"}
    assert "Nothing to be done" in remote.snakemake("tables", "--profile", "slurm")
