"""Users' names never collide with gengap's: a table holds the same numbers under any of them."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import gengap
from gengap.errors import GengapError
from gengap.ingest.scores.options import ROLES
from gengap.spec.family import SCALE
from gengap.study import load_study

LABELS = ["best", "metric", "nan", "note", "task"]
COLUMNS = {"task": "t_", "agent": "a_", "seed": "s_", "instance": "i_", "score": "y_"}


def tables(parameters, labels):
    """Each parameter has an instance of its own. Tasks and agents are named by `labels`."""
    keys = product(labels[:2], labels, range(2), range(len(parameters) + 1))
    table = pd.DataFrame(keys, columns=list(COLUMNS.values())[:4])
    table["y_"] = np.random.default_rng(0).uniform(500, 900, len(table))
    values = {name: 1.0 + table["i_"].eq(n + 1) for n, name in enumerate(parameters)}
    found = gengap.analyze(
        pd.concat([table, pd.DataFrame(values)], axis=1),
        column=COLUMNS,
        parameter=parameters,
        nominal=0,
        require={"min_ratio": 0.8},
    ).tables
    # The approximations are slow, and the bootstrap's draws follow from the names.
    left_out = ("approximation", "iqm", "improvement")
    return {name: found[name] for name in found if not name.startswith(left_out)}


def assert_same_numbers(found, expected):
    for name, table in expected.items():
        assert found[name].columns.is_unique
        ours, theirs = (x.select_dtypes(["number", "bool"]) for x in (found[name], table))
        np.testing.assert_array_equal(ours.astype(float), theirs.astype(float), name)


def test_parameters_may_have_the_name_of_any_column():
    ours = tables(["p_"], ["a"])["instances"].columns.drop("p_")
    names = sorted({*ours, *ROLES, *SCALE, "level", "mass", "share", "step", "value"})
    plain = [f"p{number}_" for number in range(len(names))]
    assert_same_numbers(tables(names, ["a"]), tables(plain, ["a"]))


def test_agents_and_tasks_may_have_the_name_of_a_label():
    plain = [f"name {number}" for number in range(len(LABELS))]
    assert_same_numbers(tables(["p_", "q_"], LABELS), tables(["p_", "q_"], plain))


@pytest.mark.parametrize("name", ["chosen_for", "range_end", "taken_at", "lowest_return"])
@pytest.mark.parametrize("recorded", [False, True])
def test_a_study_refuses_the_names_that_its_episodes_need(name, recorded, tmp_path):
    parameters = {"x" if recorded else name: {"attribute": "length", "values": [0.5, 1]}}
    study = {
        "name": "s",
        "tasks": ["t"],
        "families": {"t": {"gymnasium": "CartPole-v1", "parameters": parameters}},
        "agents": {"a": {"policy": "random"}},
        "evaluation": {"record": {name if recorded else "energy": "last"}},
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    with pytest.raises(GengapError, match=f"'{name}' (becomes|is already) a column"):
        load_study(tmp_path / "study.yaml")
