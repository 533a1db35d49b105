import pytest

from gengap.errors import GengapError
from gengap.pipeline.plan.packing import (
    AMPLE_SECONDS,
    GpuCores,
    Pack,
    Packer,
    Room,
    runs_sharing_a_library,
)
from gengap.pipeline.plan.prepare import prepare
from gengap.study.loading import parse_study

SAC = {"algorithm": "sac", "engine": "native", "steps": 30_000}
FAMILY = {"gymnasium": "Pendulum-v1", "parameters": {"mass": {"attribute": "m", "values": [1, 2]}}}
AGENTS = {
    "short": SAC,
    "slower": SAC | {"hyperparameters": {"learning_rate": 1e-4, "tau": 0.01}},
    "wide": SAC | {"hyperparameters": {"hidden": [256, 256]}},
    "long": SAC | {"steps": 10**8},
    "mindful": SAC | {"steps": 10**8, "observe": {"history": 20}},
    "ray": SAC | {"engine": "rllib"},
    "rays": SAC | {"engine": "rllib", "runs_per_job": 4, "hyperparameters": {"hidden": [8]}},
}


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    study = {"tasks": ["p"], "families": {"p": FAMILY}, "seeds": list(range(12)), "agents": AGENTS}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("packing"))
        return prepare(parse_study(study | {"name": "s"}, "study.yaml"))


def packer_in(design, **room):
    room = Room(**{"jobs": 1, "mem_mb": 10**6, "runtime": 10**9} | room)
    return Packer(design, lambda stage, run: True, lambda stage, agent, threads: room)


def sizes(packer, agent):
    return [len(pack.runs) for pack in packer.packs("train", packer.design.groups["p", agent])]


def test_short_native_runs_fill_the_cores_and_others_keep_a_job_each(design):
    assert sizes(packer_in(design, jobs=4), "short") == [3] * 4
    assert sizes(packer_in(design, jobs=4, worthwhile=600), "short") == [12]
    assert sizes(packer_in(design), "ray") == [1] * 12
    assert sizes(packer_in(design), "rays") == [4] * 3
    packer = packer_in(design)
    assert packer.needs("train", design.groups["p", "long"][:1]).seconds > AMPLE_SECONDS
    assert sizes(packer, "long") == [1] * 12


@pytest.mark.parametrize("limit", [{"mem_mb": 2800}, {"runtime": 2000}])
def test_a_job_is_as_large_as_its_limit_allows(design, limit):
    ((resource, most),) = limit.items()
    packer, runs = packer_in(design, worthwhile=float("inf"), **limit), design.groups["p", "long"]
    size = max(sizes(packer, "long"))
    asked = [getattr(packer.needs("train", runs[:n]), resource) for n in (size, 2 * size)]
    assert size > 1
    assert asked[0] <= most < asked[1]


def test_memory_follows_the_true_size_of_what_an_agent_observes(design):
    """A history of 20 has 20 observations of 3 and 19 actions, twice in each of 10^6 rows."""
    packer = packer_in(design)
    plain, mindful = (
        packer.needs("train", design.groups["p", agent][:1]).mem_mb for agent in ("long", "mindful")
    )
    assert mindful - plain > 4 * 2 * (79 - 3)


def test_agents_that_differ_only_in_constants_count_together_for_compiling(design):
    counts = {agent: runs_sharing_a_library(design, "p", agent) for agent in AGENTS}
    assert counts == dict.fromkeys(AGENTS, 12) | {"short": 36, "slower": 36, "long": 36}


@pytest.mark.parametrize("seeds", [[3], [3, 4, 5], [0, 2, 11]])
def test_a_packs_path_names_exactly_its_runs(design, seeds):
    runs = tuple(design.groups["p", "short"][seed] for seed in seeds)
    assert Pack.named(design, *Pack.of(design, runs).path.split("/", 2)).runs == runs


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Three tasks of dm_control, and one that may read files."""
    tasks = ["cartpole-balance", "p", "pendulum-swingup", "cartpole-swingup"]
    agents = {"a": SAC | {"steps": 10**6}, "alone": SAC | {"runs_per_job": 1, "threads": 3}}
    study = {"name": "s", "tasks": tasks, "families": {"p": FAMILY}, "seeds": [0, 1]}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("suite"))
        return prepare(parse_study(study | {"agents": agents}, "study.yaml"))


def on_gpus(design, cores=16, local=False, done=(), **room):
    """The threads of each training job, by its path."""
    room = Room(1, 10**6, 10**9, float("inf"), **room)
    offer = GpuCores(cores, local)
    packer = Packer(design, lambda _, run: run.path not in done, lambda *_: room, lambda _: offer)
    packs = packer.packs("train", design.runs)
    assert sorted(run.path for x in packs for run in x.runs) == sorted(
        run.path for run in design.runs if run.path not in done
    )
    assert all(Pack.named(design, *x.path.split("/", 2)).runs == x.runs for x in packs)
    return {x.path: packer.threads("train", x.runs) for x in packs}


def test_tasks_that_read_no_files_share_a_gpu_and_get_cores_for_their_physics(suite):
    jobs = on_gpus(suite, cores=4)
    assert {path: x for path, x in jobs.items() if "/a/" in path} == {
        "cartpole-balance/a/seed-0..seed-1+d": 4,
        "p/a/seed-0..seed-1": 1,
    }
    assert [x for path, x in jobs.items() if "/alone/" in path] == [3] * 8
    assert 4 < on_gpus(suite, cores=64)["cartpole-balance/a/seed-0..seed-1+d"] < 64
    assert on_gpus(suite, local=True)["p/a/seed-0..seed-1"] == 2


def test_a_gpu_takes_the_tasks_that_fit_and_that_lack_the_same_runs(suite):
    """A run's replay is taken to have 10^6 rows of 46 numbers, so a task's two need 370 MB."""
    assert "cartpole-balance/a/seed-0..seed-1+5" in on_gpus(suite, card_mb=1000 + 800)
    jobs = on_gpus(suite, done=["pendulum-swingup/a/seed-0"])
    assert {"cartpole-balance/a/seed-0..seed-1+9", "pendulum-swingup/a/seed-1"} < set(jobs)


@pytest.mark.parametrize("name", ["seed-0+1", "seed-0+6", "seed-0+11"])
def test_a_path_with_tasks_that_the_study_lacks_is_refused(suite, name):
    with pytest.raises(GengapError, match="no runs"):
        Pack.named(suite, "cartpole-balance", "a", name)
