import math

import pytest

from gengap.errors import GengapError
from gengap.model.agent import TrainedAgent
from gengap.study.definition import FamilyDefinition
from gengap.study.instances import spell_out


def family(parameters, **rest):
    definition = FamilyDefinition(gymnasium="Any-v0", parameters=parameters, **rest)
    return spell_out(definition, stock_value=lambda name: 2.0)


def from_file(tmp_path, text, parameters, **rest):
    (tmp_path / "instances.csv").write_text(text)
    return family(parameters, instances={"csv": str(tmp_path / "instances.csv")}, **rest)


def test_a_built_in_family_has_twenty_scales_and_the_tenth_is_nominal():
    built = spell_out(FamilyDefinition(dm_control="walker-walk"), stock_value=None)
    assert built.points == {i: {"scale": round(i / 10, 1)} for i in range(1, 21)}
    assert (built.nominal, set(built.weights.values())) == (10, {0.05})


def test_a_grid_varies_its_last_parameter_fastest():
    built = family({"a": {"values": [1, 2]}, "b": {"range": [1.8, 2.2], "points": 3}})
    assert [tuple(point.values()) for point in built.points.values()] == [
        *((1, 1.8), (1, 2.0), (1, 2.2)),
        *((2, 1.8), (2, 2.0), (2, 2.2)),
    ]
    assert built.nominal == 5


def test_a_nominal_point_off_the_grid_joins_without_weight():
    built = family({"a": {"values": [1, 3]}})
    assert (built.points[built.nominal], built.weights) == ({"a": 2.0}, {1: 0.5, 2: 0.5, 3: 0})


def test_normal_weights_follow_the_density_around_nominal():
    built = family({"a": {"values": [1, 2, 4], "std": 1}}, weights="normal")
    density = [math.exp(-0.5), 1, math.exp(-2)]
    assert list(built.weights.values()) == pytest.approx([x / sum(density) for x in density])


def test_a_sample_follows_its_seed_and_grows_without_changing():
    def sample(size, seed):
        parameters = {"a": {"range": [1, 3]}, "b": {"range": [0, 2], "whole": True}}
        points = family(parameters, instances={"sample": size, "seed": seed}).points
        return list(points.values())[:size]

    assert sample(50, 1)[:20] == sample(20, 1) != sample(20, 2)
    assert all(1 <= point["a"] <= 3 for point in sample(50, 1))
    assert {point["b"] for point in sample(50, 1)} == {0, 1, 2}


def test_repeated_draws_are_one_instance_of_more_weight():
    built = family({"a": {"values": [1, 2]}}, instances={"sample": 5})
    assert len(built.points) == 2
    assert sorted(built.weights.values()) in ([0.2, 0.8], [0.4, 0.6])


def test_a_file_is_crossed_with_the_parameters_that_it_lacks(tmp_path):
    parameters = {"a": {"values": [7, 8]}, "b": {"values": [2, 5]}}
    built = from_file(tmp_path, "\ufeffA ; Weight\r\n2;3\r\n0,5;1\r\n", parameters)
    assert [tuple(point.values()) for point in built.points.values()] == [
        *((2, 2), (2, 5), (0.5, 2), (0.5, 5))
    ]
    assert list(built.weights.values()) == [3 / 8, 3 / 8, 1 / 8, 1 / 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,wieght\n1,1\n", "did you mean 'weight'"),
        ("a,weight\n1,-1\n2,3\n", "negative weight"),
        ("a,weight\n1,0\n", "every instance has weight 0"),
        ("a,weight\n1,1\n1,2\n", "twice"),
        ("a,weight\n1,1\nheavy,1\n", "heavy"),
        ("a,weight\n1,1\n2,\n", "line 3"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, text, message):
    with pytest.raises(GengapError, match=message):
        from_file(tmp_path, text, {"a": {}})


def test_each_protocol_draws_what_it_says():
    built = family({"a": {"values": [1, 2, 4]}, "b": {"values": [0, 2], "whole": True}})

    def draws(instance=None, **agent):
        found = built.draws(TrainedAgent(algorithm="ppo", steps=1, **agent), instance)
        return [draw.uniform or set(draw.choices) for draw in found.values()]

    assert draws() == [{2}, {2}]
    assert draws(5, train_on="each") == [{4}, {0}]
    assert draws(train_on="random") == [(1, 4), {0, 1, 2}]
    assert draws(train_on="random", ranges={"a": [1.5, 3]}) == [(1.5, 3), {2}]
