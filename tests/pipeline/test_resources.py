import pytest

from gengap.pipeline.plan import resources
from gengap.spec.agent import Learner
from gengap.spec.simulators import Effort
from gengap.spec.world import WorldSpec

CARTPOLE = WorldSpec(kind="dm_control", name="cartpole-swingup").effort
HUMANOID = WorldSpec(kind="dm_control", name="humanoid-run").effort


def needs(world=CARTPOLE, attempt=1, **changes):
    learner = Learner(**{"algorithm": "sac", "engine": "native", "steps": 500_000} | changes)
    return resources.training([(world, 1)], learner, attempt)


@pytest.mark.parametrize(
    "more", [{"engine": "rllib"}, {"steps": 5_000_000}, {"world": HUMANOID}, {"attempt": 2}]
)
def test_more_work_gets_more_memory_and_time(more):
    assert needs(**more).mem_mb > needs().mem_mb
    assert needs(**more).runtime > needs().runtime


@pytest.mark.parametrize("more", [{"updates_per_step": 1}, {"hidden": [512, 512]}])
def test_heavier_updates_get_more_time(more):
    assert needs(hyperparameters=more).runtime > needs().runtime


def test_memory_stops_growing_when_the_buffer_is_full():
    assert needs(steps=10**6).mem_mb == needs(steps=10**8).mem_mb


def test_evaluation_and_analysis_follow_the_episodes_and_the_attempt():
    for job in (lambda *a: resources.evaluation(CARTPOLE, *a), resources.analysis):
        small, large, retried = job(600, 1), job(2_500_000, 1), job(600, 2)
        assert small.mem_mb < min(large.mem_mb, retried.mem_mb)
        assert small.runtime < min(large.runtime, retried.runtime)


def on_a_gpu(runs, threads, **hyperparameters):
    learner = Learner(
        algorithm="sac", engine="native", steps=10**6, hyperparameters=hyperparameters
    )
    return resources.training(runs, learner, threads=threads).card_seconds


@pytest.mark.parametrize(("width", "batch", "rate"), [(64, 256, 1396), (1024, 1024, 539)])
def test_the_estimate_for_a_gpu_follows_the_updates_a_second_of_an_h200(width, batch, rate):
    learner = {"hidden": [width] * 2, "batch_size": batch, "updates_per_step": 1, "compile": False}
    seconds = on_a_gpu([(Effort(1e-5, 3, action_size=1), 1)], 1, **learner)
    assert 10**6 / seconds == pytest.approx(rate, rel=0.1)


def test_a_gpu_waits_for_the_physics_and_never_takes_longer_than_the_jobs_cores():
    physics = 5 * 10**6 * HUMANOID.step_seconds
    assert physics / 16 < on_a_gpu([(HUMANOID, 5)], 16) < physics / 8
    learner = Learner(algorithm="sac", engine="native", steps=10**6)
    needs = resources.training([(Effort(1e-5, 3), 1)], learner)
    assert needs.card_seconds == needs.seconds
