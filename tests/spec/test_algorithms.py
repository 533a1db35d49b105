import pytest
from gymnasium.spaces import Discrete

from gengap.pipeline.plan import resources
from gengap.simulators.probe import check_algorithm
from gengap.spec.agent import Learner
from gengap.spec.algorithms import ALGORITHMS, DQN, PPO, SAC, Algorithm
from gengap.spec.world import WorldSpec


@pytest.mark.parametrize(
    ("algorithm", "stated", "message"),
    [
        ("ppo", {"batch_size": 512, "rollout_steps": 256}, "cannot exceed rollout_steps"),
        ("sac", {"batch_size": 512, "buffer_size": 256}, "cannot exceed buffer_size"),
        ("sac", {"hidden": [64, 10**6]}, "less than or equal to 8192"),
        ("td3", {"policy_delay": 1000}, "less than or equal to 16"),
        ("simba", {"hidden": [256, 128]}, "must be equal, as in .256, 256."),
        ("simba", {"actor_hidden": [64, 32]}, "actor_hidden has a width for each residual block"),
        ("simba", {"scale_rewards": False}, "they need scale_rewards: also state `bins: null`"),
    ],
)
def test_refuses_what_cannot_train(algorithm, stated, message):
    with pytest.raises(ValueError, match=message):
        ALGORITHMS[algorithm].hyperparameters(**stated)


def test_schedules():
    dqn = DQN(final_epsilon=0.2, exploration_fraction=0.5)
    assert [dqn.epsilon_at(each) for each in (0, 0.25, 0.5, 1)] == pytest.approx([1, 0.6, 0.2, 0.2])
    assert DQN(final_epsilon=0.2, exploration_fraction=0).epsilon_at(0) == 0.2
    assert PPO(learning_rate=4, anneal_learning_rate=True).learning_rate_at(0.75) == 1
    assert PPO(learning_rate=4, anneal_learning_rate=False).learning_rate_at(0.75) == 4


def test_updates_begin_when_learning_starts():
    sac = SAC(learning_starts=1000, updates_per_step=0.25)
    assert [sac.updates_in(steps) for steps in (0, 1003, 1004, 2000)] == [0, 0, 1, 250]


def test_one_row_adds_an_algorithm_to_one_engine(monkeypatch):
    row = Algorithm(SAC, actions={"discrete"}, network_passes=1, trainers={"native": "sac:SAC"})
    monkeypatch.setitem(ALGORITHMS, "new", row)
    learner = Learner(algorithm="New", engine="native", steps=10**6)
    assert learner.hyperparameters == SAC()
    world, sac = (
        WorldSpec(kind="python", name="x:y"),
        learner.model_copy(update={"algorithm": "sac"}),
    )
    assert (
        resources.training([(world.effort, 1)], learner).runtime
        < resources.training([(world.effort, 1)], sac).runtime
    )
    with pytest.raises(ValueError, match="new needs engine: native"):
        Learner(algorithm="new", engine="rllib", steps=1)
    with pytest.raises(ValueError, match="choose from: ppo, dqn, new"):
        check_algorithm("sac", Discrete(2))
