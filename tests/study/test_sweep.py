"""`sweep`."""

import pytest

from gengap.errors import GengapError
from gengap.study.loading import parse_study

SAC = {"algorithm": "sac", "steps": 1000}


def study(agent, **rest):
    return parse_study({"name": "s", "tasks": "walker-walk", "agents": {"ours": agent}} | rest)


def test_each_combination_is_an_agent_with_those_hyperparameters():
    sweep = {"lr": ["1e-3", 0.0003], "hidden": [[64, 64], [8]]}
    agents = study(SAC | {"hyperparameters": {"tau": 0.5}, "sweep": sweep}).agents
    assert list(agents) == [
        "ours-hidden-64x64-lr-0.001",
        "ours-hidden-8-lr-0.001",
        "ours-hidden-64x64-lr-0.0003",
        "ours-hidden-8-lr-0.0003",
    ]
    settings = agents["ours-hidden-8-lr-0.0003"].hyperparameters
    assert (settings.hidden, settings.learning_rate, settings.tau) == ((8,), 3e-4, 0.5)


def test_adding_reordering_or_respelling_values_leaves_the_other_agents_as_they_were():
    before = study(SAC | {"sweep": {"tau": ["1e-2"], "batch_size": ["1e2"]}, "label": "A"}).agents
    after = study(SAC | {"sweep": {"batch_size": [32, 100], "tau": [0.5, 0.01]}}).agents
    ((name, agent),) = before.items()
    assert after[name].learner() == agent.learner()


def test_any_value_gives_a_distinct_folder_name():
    values = ["a/b", "a b", "a_b", "../x", "x" * 99, "x" * 98, {"k": 1}, None, True, -1, ["a", "b"]]
    agents = study({"policy": "mine:act", "sweep": {"mode": values}}).agents
    assert [agent.options["mode"] for agent in agents.values()] == values


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Ours ({lr}, {tau:.0%})", "Ours (0.001, 50%)"),
        ("Ours {lr:.0e}", "Ours 1e-03 (tau 0.5)"),
        (None, "ours (lr 0.001, tau 0.5)"),
    ],
)
def test_labels_show_every_swept_value(label, expected):
    (agent,) = study(SAC | {"sweep": {"lr": "1e-3", "tau": 0.5}, "label": label}).agents.values()
    assert agent.label == expected


def test_a_swept_value_replaces_a_stated_one():
    (agent,) = study(SAC | {"rllib": {"tau": 0.1}, "sweep": {"tau": [0.5]}}).agents.values()
    assert agent.hyperparameters.tau == 0.5


def test_a_requirement_on_a_sweep_holds_for_all_its_agents_and_a_baseline_must_be_one():
    swept = SAC | {"sweep": {"tau": [0.1, 0.2]}}
    analysis = study(swept, analysis={"requirements": {"agents": "ours", "min_ratio": 1}}).analysis
    assert analysis.requirements[0].agents == ("ours-tau-0.1", "ours-tau-0.2")
    with pytest.raises(GengapError, match=r"is a sweep.*'ours-tau-0.1'"):
        study(swept, analysis={"normalize": {"baseline": "ours"}})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sweep": {key: list(range(100)) for key in "abcdefgh"}}, "limit is 100,000"),
        ({"sweep": {key: list(range(40)) for key in "ab"}}, "limit is 1,000"),
        ({"sweep": {"tau": ["1e-1", 0.1]}}, "two agents would be named 'ours-tau-0.1'"),
        ({"sweep": {"tau": []}}, "has no values"),
        ({"sweep": [0.1]}, "expected names with lists"),
        ({"sweep": {"tua": [0.1]}}, "did you mean 'tau'"),
        ({"sweep": {"tau": [0.1]}, "label": "{tua}"}, "did you mean 'tau'"),
    ],
)
def test_wrong_use_is_refused(keys, message):
    with pytest.raises(GengapError, match=message):
        study(SAC | keys)


@pytest.mark.parametrize(
    ("agent", "rest", "message"),
    [
        ({"select": True}, {"seeds": [0, 1]}, "nothing to choose from"),
        ({"select": "best", "snapshots": [10]}, {}, "expected true or false"),
        ({"select": True, "sweep": {"tau": [0.1, 0.2]}}, {}, "needs two seeds"),
        (
            {"select": True, "snapshots": [10]},
            {"seeds": [0, 1], "explore": {"min_ratio": 0.9}},
            "play only the last policy",
        ),
    ],
)
def test_a_selection_that_cannot_be_made_is_refused(agent, rest, message):
    with pytest.raises(GengapError, match=message):
        study(SAC | agent, **rest)


def test_two_agents_with_one_label_are_refused_in_plain_words():
    with pytest.raises(GengapError, match=r"^the study: agents 'a' and 'b' would both be shown"):
        study(SAC, agents=dict.fromkeys("ab", SAC | {"label": "Ours"}))
