import re
from pathlib import Path

import pytest
import yaml
from pydantic import BaseModel

from gengap import bundle
from gengap.errors import GengapError
from gengap.spec import builtin
from gengap.spec.agent import ControllerAgent, OutsideAgent, TrainedAgent
from gengap.study import Study, load_study
from gengap.study.definition import FamilyDefinition, Instances, Parameter
from gengap.study.schema import Budget, EvaluationSettings

CLEAN = """\
name: demo
tasks: [walker-walk]
seeds: [3]
agents:
  sac: {algorithm: sac, engine: native, steps: 500000, hyperparameters: {learning_rate: 0.0003}}
"""
PENDULUM = "families: {p: {gymnasium: Pendulum-v1, parameters: %s}}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "study.yaml").write_bytes(text.encode(encoding))
        return load_study(tmp_path / "study.yaml")

    return load


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("500000", "5e5"),
        ("500000", "500_000"),
        ("500000", "5.0e+5"),
        ("0.0003", "3e-4"),
        ("algorithm: sac", "algorithm: SAC"),
        ("native", "Native"),
        ("[walker-walk]", "Walker-Walk"),
        ("walker-walk", "walker_walk"),
        ("[3]", "3"),
        ("\n", "\r\n"),
        ("name", "\ufeffname"),
        ("seeds", "evaluation:\nseeds"),
    ],
)
def test_usual_spellings_give_the_same_study(load, old, new):
    assert load(CLEAN.replace(old, new)) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "unknown key 'seed'; did you mean 'seeds'"),
        ("walker-walk", "walker-wlak", "unknown task 'walker-wlak'; did you mean 'walker-walk'"),
        ("algorithm: sac", "algorithm: sak", "unknown algorithm 'sak'; did you mean 'sac'"),
        ("algorithm: sac, ", "", "agents.sac.algorithm: this key is required"),
        ("learning_rate", "learnin_rate", "did you mean 'learning_rate'"),
        ("0.0003", "-1", "learning_rate: Input should be greater than 0, not -1"),
        ("0.0003", "fast", "expected a number, not 'fast'"),
        ("0.0003", ".nan", "finite"),
        ("500000", "1.5", "agents.sac.steps"),
        ("500000", "yes", "expected a number, not True"),
        ("native", "jax", "agents.sac: unknown engine 'jax'"),
        ("[3]", "[3, 3]", "seeds: 3 is listed twice"),
        ("[3]", "[-1]", "seeds.0"),
        ("[walker-walk]", "[walker-walk, Walker-Walk]", "listed twice"),
        ("[walker-walk]", "[]", "tasks"),
        ("demo", "../up", "'../up' becomes a folder name"),
        ("  sac:", "  a b; ls:", "'a b; ls' becomes a folder name"),
        ("agents:", "agents:\n  sac: {}", "the key 'sac' is given twice"),
        ("seeds:", "\tseeds:", "line 3"),
        ("steps", "ranges: {scale: [1, 2]}, steps", "ranges goes with train_on: random"),
        ("steps", "train_on: random, ranges: {scal: [1, 2]}, steps", "did you mean 'scale'"),
        ("steps", "tasks: walker-run, steps", "'walker-run' is not among `tasks`"),
        ("seeds", "evaluation: {transfer: true}\nseeds", "needs an agent with train_on: each"),
        ("seeds", PENDULUM % "{return: {values: 1}}" + "seeds", "'return' becomes a column"),
        ("seeds", PENDULUM % "{g: {}, h: {argument: g}}" + "seeds", "set the same thing"),
        ("seeds", PENDULUM % "{g: {values: 1, std: 2}}" + "seeds", "std goes with weights: normal"),
    ],
)
def test_a_mistake_is_named(load, old, new, message):
    with pytest.raises(GengapError, match=re.escape(message)):
        load(CLEAN.replace(old, new))


def test_a_grid_past_the_limit_is_refused_before_it_is_built(load):
    sides = {name: {"range": [1, 2], "points": 10_000} for name in "abcd"}
    with pytest.raises(GengapError, match=r"10,000,000,000,000,000 instances .* limit is 100,000"):
        load(CLEAN + PENDULUM % yaml.dump(sides, default_flow_style=True))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_in_another_encoding_is_refused(load, encoding):
    with pytest.raises(GengapError, match="save it as UTF-8"):
        load(CLEAN.replace("demo", "démo"), encoding)


@pytest.mark.parametrize("path", bundle.studies().values(), ids=bundle.studies())
def test_a_ready_made_study_survives_being_written_out(path):
    study = load_study(path)
    assert Study.model_validate_json(study.model_dump_json()) == study


def test_the_built_in_tasks_are_those_of_dm_control():
    from dm_control import suite

    assert set(builtin.BENCHMARK) == {"-".join(task) for task in suite.BENCHMARKING}
    others = {"-".join(task) for task in suite.ALL_TASKS if task[0] in builtin.DOMAINS}
    assert set(builtin.TASKS) == others


SECTIONS: list[type[BaseModel]] = [
    *(Study, EvaluationSettings, Budget, FamilyDefinition, Parameter, Instances),
    *(TrainedAgent, OutsideAgent, ControllerAgent),
]


@pytest.mark.parametrize("section", SECTIONS)
def test_every_key_is_documented(section):
    manual = Path(bundle.ROOT, "config", "README.md").read_text()
    keys = [key.replace("member_of", "select") for key in section.model_fields]
    assert [key for key in keys if not re.search(f"[`.]{key}`", manual)] == []
