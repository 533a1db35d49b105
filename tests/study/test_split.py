"""`split`: which instances are for validation, and that no training sees the others."""

import numpy as np
import pytest

from gengap.errors import GengapError
from gengap.pipeline.plan.design import Design
from gengap.spec.agent import TrainedAgent
from gengap.study.definition import FamilyDefinition
from gengap.study.instances import spell_out
from gengap.study.loading import parse_study
from gengap.training.draws import draws_of

PPO = {"algorithm": "ppo", "engine": "native", "steps": 100}


def keys(parameters, share=0.3, seed=0, **rest):
    split = {"split": {"validation": share, "seed": seed}} if share else {}
    return {"python": "toys:Follow", "parameters": parameters} | split | rest


def family(*arguments, **rest):
    return spell_out(FamilyDefinition(**keys(*arguments, **rest)), lambda name: 1.0)


def sides(built):
    return {tuple(built.points[i].values()): side for i, side in built.sides().items()}


def test_adding_values_anywhere_in_a_grid_moves_no_instance():
    small = family({"mass": {"range": [1, 3], "points": 5}, "gain": {"values": [1.0, 2.0, 3.0]}})
    large = family({"mass": {"range": [0, 4], "points": 17}, "gain": {"values": [7.0, 3, 2, 1]}})
    assert set(sides(small).values()) == {"validation", "test"}
    assert sides(small).items() < sides(large).items()


@pytest.mark.parametrize("design", ["sample", "sobol"])
def test_a_larger_sample_moves_no_instance_and_keeps_the_share(design):
    small, large = (family({"mass": {"range": [2, 9]}}, instances={design: n}) for n in (20, 100))
    assert sides(small).items() < sides(large).items()
    drawn = [len(each.validation) - 1 for each in (small, large)]  # Nominal joins them.
    assert drawn == pytest.approx([6, 30], abs=1)


def test_the_seed_decides_and_both_sides_reach_every_part_of_a_grid():
    grid = {"mass": {"range": [0.5, 5], "points": 10}, "length": {"range": [0.1, 1], "points": 10}}
    splits = [family(grid, seed=seed) for seed in range(10)]
    assert len({each.validation for each in splits}) == 10
    assert family(grid, seed=3).validation == splits[3].validation
    for each in splits:
        seen = np.isin(list(each.points), each.validation).reshape(2, 5, 2, 5)
        assert each.nominal in each.validation
        assert seen.mean() == pytest.approx(0.3, abs=0.08)
        assert seen.mean(axis=(1, 3)) == pytest.approx(0.3, abs=0.2)


def listed(tmp_path, rows, share=None):
    (file := tmp_path / "listed.csv").write_text("mass,Split\n" + rows)
    parameters = {"mass": {}, "gain": {"values": [1.0, 2.0]}}
    return family(parameters, share, instances={"csv": str(file)})


def test_a_table_states_its_split_for_every_instance_that_a_row_gives(tmp_path):
    assert sides(listed(tmp_path, "2, Test\n3,VAL\n")) == {
        (2, 1): "test",
        (2, 2): "test",
        (3, 1): "validation",
        (3, 2): "validation",
        (1, 1): "validation",
    }


@pytest.mark.parametrize(
    ("rows", "share", "message"),
    [
        ("2,test\n3,train\n", None, "line 3: 'split' is 'train'; write validation or test"),
        ("2,test\n3,\n", None, "line 3: 'split' is empty"),
        ("2,test\n3,validation\n", 0.3, "has a column `split`"),
    ],
)
def test_a_doubtful_split_is_refused(tmp_path, rows, share, message):
    with pytest.raises(GengapError, match=message):
        listed(tmp_path, rows, share)


def test_random_training_on_listed_values_never_meets_a_test_instance():
    roads = {"road": {"values": [*"abcde"], "nominal": "a"}, "lag": {"values": [1, 2, 3]}}
    roads["lag"]["whole"] = True
    built = family(roads, 0.5)
    draws = draws_of(built.training(TrainedAgent(**PPO, train_on="random"), 0).canonical())
    met = {(point["road"], point["lag"]) for point in map(draws.point, range(300))}
    assert met == {point for point, side in sides(built).items() if side == "validation"}


def test_a_split_retrains_no_agent_that_could_not_meet_a_test_instance():
    masses = {"mass": {"range": [1, 3], "points": 9}}
    for train_on in ("nominal", "random"):
        agent = TrainedAgent(**PPO, train_on=train_on)
        plain, split = (family(masses, share).training(agent, 0) for share in (None, 0.3))
        assert plain.fingerprint == split.fingerprint


@pytest.mark.parametrize(
    ("agent", "values", "message"),
    [
        ({"train_on": "each"}, range(1, 9), "each would train on the test instances"),
        ({"train_on": "adaptive"}, range(1, 9), "would widen onto test instances"),
        ({}, [1], "leaves no test instance"),
    ],
)
def test_a_study_that_would_spoil_its_test_is_refused(agent, values, message):
    stated = keys({"lag": {"values": list(values), "whole": True}})
    agents = {"ours": PPO | agent}
    study = parse_study({"name": "s", "tasks": "t", "families": {"t": stated}, "agents": agents})
    with pytest.raises(GengapError, match=message):
        design = Design(study, {"t": spell_out(study.definition("t"), lambda name: 1)})
        design.training(design.runs[0])
