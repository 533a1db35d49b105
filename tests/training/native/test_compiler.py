import subprocess
import sys
from pathlib import Path

import native_toys
import pytest
import torch
from native_toys import assert_learned_alike, through_disk, trained, training, weights

from gengap.training.engine import Machine
from gengap.training.native import Population, build_trainer

COMPILED = [
    ("Follow", "sac", {}),
    ("Follow", "td3", {"hidden": (20,), "activation": "tanh"}),
    ("Follow", "ppo", {"hidden": (70,), "entropy_weight": 0.01}),
    ("Choose", "ppo", {"hidden": (32,), "entropy_weight": 0.01}),
    ("Choose", "dqn", {"network": "native_toys:SharedScorer"}),
    ("Follow", "simba", {}),
    ("Follow", "simba", {"bins": 51, "twin_q": True, "expansion": 4}),
    ("Follow", "simba", {"bins": None, "twin_q": True}),
]


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Empty when the tests start, and shared between them."""
    folder = tmp_path_factory.getbasetemp() / "compiled"
    monkeypatch.setenv("GENGAP_CACHE", str(folder))
    return folder


@pytest.mark.parametrize(("toy", "algorithm", "stated"), COMPILED)
def test_compiled_and_uncompiled_updates_agree(toy, algorithm, stated):
    trainer = trained(training(toy, algorithm, 360, compile=True, **stated))
    assert trainer.notes()["compiled"], trainer.notes()
    assert_learned_alike(trainer, training(toy, algorithm, 360, **stated))


def test_an_update_cannot_read_a_counter_that_compiling_would_freeze(monkeypatch):
    monkeypatch.setattr("gengap.training.native.dqn.DQN.update", lambda self, *_: self.steps)
    with pytest.raises(AttributeError, match="steps"):
        trained(training("Choose", "dqn", 360, compile=False))


def test_a_compiled_run_resumes_exactly():
    run = training("Follow", "sac", 3000, compile=True)
    first, second = build_trainer(run, Machine()), build_trainer(run, Machine())
    first.advance(), first.advance()
    second.restore(through_disk(first.state()))
    native_toys.finish(second)
    assert second.notes()["from_cache"]
    assert torch.equal(weights(second), weights(trained(run)))


def test_another_job_finds_the_library_and_needs_no_compiler(monkeypatch):
    trained(training("Follow", "sac", 210, compile=True))
    monkeypatch.setenv("CXX", "absent++")
    monkeypatch.setenv("PYTHONPATH", str(Path(native_toys.__file__).parent), prepend=":")
    job = """
import sys
from native_toys import trained, training
run = training("Follow", "sac", 300, seed=5, compile=True, learning_rate=1e-4, gamma=0.9)
print(trained(run).notes()["from_cache"], "torch._dynamo" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", job], capture_output=True, text=True)
    assert result.stdout.split() == ["True", "False"], result.stderr


def test_one_library_serves_other_constants(monkeypatch):
    trained(training("Follow", "sac", 210, compile=True))
    monkeypatch.setenv("CXX", "absent++")
    constants = {"tau": 0.5, "target_entropy": 0.25, "initial_temperature": 2}
    trainer = trained(training("Follow", "sac", 360, compile=True, **constants))
    assert trainer.notes()["from_cache"]
    assert_learned_alike(trainer, training("Follow", "sac", 360, **constants))


@pytest.mark.parametrize("changed", [{"activation": "tanh"}, {"batch_size": 32}])
def test_other_mathematics_is_not_taken_from_the_cache(changed, monkeypatch):
    trained(training("Follow", "sac", 210, compile=True))
    monkeypatch.setenv("CXX", "absent++")
    assert not trained(training("Follow", "sac", 210, compile=True, **changed)).notes()["compiled"]


def test_another_kind_of_cpu_does_not_take_the_library(monkeypatch):
    trained(training("Follow", "sac", 210, compile=True))
    monkeypatch.setenv("CXX", "absent++")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"architecture": "other"})
    assert not trained(training("Follow", "sac", 210, compile=True)).notes()["compiled"]


def test_without_a_compiler_it_says_so_and_trains_alike(monkeypatch, caplog):
    monkeypatch.setenv("CXX", "absent++")
    trainer = trained(training("Follow", "ddpg", 400, compile=True))
    assert "no C++ compiler" in trainer.notes()["uncompiled_because"]
    assert [record.levelname for record in caplog.records if "C++" in record.message] == ["WARNING"]
    assert torch.equal(weights(trainer), weights(trained(training("Follow", "ddpg", 400))))


def test_a_failed_compile_says_why(monkeypatch, caplog):
    monkeypatch.setenv("CXX", "g++ --no-such-option")
    trainer = trained(training("Follow", "ddpg", 210, compile=True))
    assert "no-such-option" in trainer.notes()["uncompiled_because"].partition("status")[2]
    assert trainer.notes()["uncompiled_because"] in caplog.text


@pytest.mark.parametrize(("study_runs", "reason"), [(1, "not repay"), (64, "no C++ compiler")])
def test_the_whole_study_decides_whether_to_compile(study_runs, reason, monkeypatch):
    monkeypatch.setenv("CXX", "absent++")
    run = training("Choose", "ppo", 1000, hidden=8)
    trainer = Population([run], Machine(), study_runs).add(run)
    trainer.advance()
    assert reason in trainer.notes()["uncompiled_because"]


def test_a_run_stays_uncompiled_though_its_study_has_grown():
    run = training("Follow", "sac", 1000)
    first, second = (Population([run], Machine(), runs).add(run) for runs in (1, 1000))
    first.advance()
    second.restore(through_disk(first.state()))
    native_toys.finish(second)
    assert "not repay" in second.notes()["uncompiled_because"]
