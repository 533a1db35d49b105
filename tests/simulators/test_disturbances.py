import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.mujoco import MujocoEnv

import gengap
from gengap.errors import GengapError
from gengap.simulators.build import build_family
from gengap.simulators.disturbances.world import DISTURBANCES
from gengap.simulators.probe.effects import check_effect
from gengap.study.definition import FamilyDefinition

PUCK = """<mujoco><option gravity="0 0 0" timestep="0.01"/><worldbody><body name="puck">
<joint type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/>
<geom size="0.1" mass="2"/></body></worldbody>
<actuator><motor joint="y" ctrlrange="-1 1"/></actuator></mujoco>"""


class Echo(gym.Env):
    """Shows the time, ten times the time, and the two numbers of the last action."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (4,))
    action_space = gym.spaces.Box(-5, 5, (2,))

    def reset(self, *, seed=None, options=None):
        self.time = 1
        return np.float32([1, 10, 0, 0]), {}

    def step(self, action):
        self.time += 1
        return np.float32([self.time, 10 * self.time, *action]), 0.0, False, self.time > 3001, {}


class Puck(MujocoEnv):
    """Two kilograms adrift, in steps of 0.05 s. Shows its velocity."""

    def __init__(self, path, wind=0.0):
        super().__init__(path, 5, gym.spaces.Box(-np.inf, np.inf, (2,)))
        self.wind = wind

    def reset_model(self):
        self.data.xfrc_applied[1, 0] = self.wind
        return self.data.qvel.copy()

    def step(self, action):
        self.do_simulation(action, self.frame_skip)
        return self.data.qvel.copy(), 0.0, False, self.data.time > 1, {}


ECHO = {"python": f"{__name__}:Echo"}


@pytest.fixture
def puck(tmp_path):
    (tmp_path / "puck.xml").write_text(PUCK)
    return {"python": f"{__name__}:Puck", "arguments": {"path": str(tmp_path / "puck.xml")}}


def make(world, disturbance, level, **keys):
    parameter = {"disturbance": disturbance, "values": level, "verify": False} | keys
    return gengap.make(world | {"parameters": {"x": parameter}}, x=level)


def seen(env, actions, seed=0):
    first = env.reset(seed=seed)[0]
    return np.array([first, *(env.step(np.float32(action))[0] for action in actions)])


@pytest.mark.parametrize(
    ("disturbance", "level", "components", "expected"),
    [
        ("sensor_bias", -3, [], [[-2, 7, -3, -3], [-1, 17, -2, -1], [0, 27, 0, 1]]),
        ("sensor_bias", 0.5, [1], [[1, 10.5, 0, 0], [2, 20.5, 1, 2], [3, 30.5, 3, 4]]),
        ("observation_delay", 1, [], [[1, 10, 0, 0], [1, 10, 0, 0], [2, 20, 1, 2]]),
        ("observation_delay", 1, [0], [[1, 10, 0, 0], [1, 20, 1, 2], [2, 30, 3, 4]]),
        ("dropped_sensors", 1, [1, 2], [[1, 0, 0, 0], [2, 0, 0, 2], [3, 0, 0, 4]]),
        ("stuck_sensors", 1, [1], [[1, 10, 0, 0], [2, 10, 1, 2], [3, 10, 3, 4]]),
        ("action_delay", 1, [1], [[1, 10, 0, 0], [2, 20, 1, 0], [3, 30, 3, 2]]),
        ("motor_gain_error", 0.5, [], [[1, 10, 0, 0], [2, 20, 1.5, 3], [3, 30, 4.5, 5]]),
        ("motor_gain_error", -1, [0], [[1, 10, 0, 0], [2, 20, 0, 2], [3, 30, 0, 4]]),
    ],
)
def test_hand_worked_trajectories(disturbance, level, components, expected):
    env = make(ECHO, disturbance, level, components=components)
    for _ in range(2):  # nothing is carried into the next episode
        np.testing.assert_array_equal(seen(env, [[1, 2], [3, 4]]), expected)


def test_noise_is_the_seeds_own_stream_whatever_else_is_disturbed():
    levels = {"observation_noise": 0.5, "action_noise": 0.1, "action_delay": 1}
    parameters = {name: {"disturbance": name, "values": x} for name, x in levels.items()}
    env = gengap.make(ECHO | {"parameters": parameters}, **levels)
    sensor, motor = np.random.default_rng(7).spawn(2)
    true = [[1, 10, 0, 0], [2, 20, *motor.normal([0, 0], 0.5)], [3, 30, *motor.normal([1, 2], 0.5)]]
    expected = np.float32(true) + np.float32(0.5) * sensor.standard_normal((3, 4), np.float32)
    np.testing.assert_array_equal(seen(env, [[1, 2], [3, 4]], seed=7), expected)


@pytest.mark.parametrize(("disturbance", "column"), [("observation_noise", 1), ("action_noise", 3)])
def test_noise_can_be_limited_to_components(disturbance, column):
    noisy = seen(make(ECHO, disturbance, 0.1, components=1), [[0, 0]])
    assert np.flatnonzero(noisy[1] != [2, 20, 0, 0]).tolist() == [column]


@pytest.mark.parametrize("disturbance", ["dropped_sensors", "stuck_sensors"])
def test_outages_come_at_their_chance_and_last_their_steps(disturbance):
    clock = seen(make(ECHO, disturbance, 0.1, steps=3), [[0, 0]] * 3000)[:, 0]
    out = clock != np.arange(1, 3002)
    # A working sensor lasts 9 steps on average, and is then out for 3.
    assert out.mean() == pytest.approx(3 / 12, abs=0.03)
    outages = np.diff(np.flatnonzero(~out)) - 1
    assert not (outages % 3).any()
    shown = 0 if disturbance == "dropped_sensors" else np.roll(clock, 1)[out]
    assert (clock[out] == shown).all()


def test_a_push_gives_its_impulse_from_its_time_in_its_direction(puck):
    env = make(puck, "push", 10, elements="puck", direction=[3, -4, 0], time=0.075, duration=0.1)
    speeds = np.array([0, 0, 0.025, 0.075, 0.1, 0.1]) * 10 / 2  # seconds pushed x force / mass
    for _ in range(2):
        np.testing.assert_allclose(seen(env, [[0]] * 5), np.outer(speeds, [0.6, -0.8]), atol=1e-7)


def test_pushes_add_to_each_other_and_to_the_environments_own_force(puck):
    push = {"disturbance": "push", "elements": "puck", "values": 4}
    parameters = {"a": push | {"duration": 0.1}, "b": push | {"time": 0.05, "duration": 0.1}}
    puck["arguments"]["wind"] = 2.0
    env = gengap.make(puck | {"parameters": parameters}, a=4, b=8)
    forces = np.diff(seen(env, [[0]] * 5)[:, 0]) * 2 / 0.05
    np.testing.assert_allclose(forces, [6, 14, 10, 2, 2], rtol=1e-5)


def test_a_random_direction_is_horizontal_and_follows_the_seed(puck):
    env = make(puck, "push", 10, elements="puck", direction="random")
    first, again, other = (seen(env, [[0]] * 6, seed)[-1] for seed in (0, 0, 1))
    assert np.linalg.norm([first, other], axis=1) == pytest.approx([1, 1])
    assert (first == again).all() and not np.allclose(first, other)


@pytest.mark.parametrize("task", ["balance", "two_poles"])  # batched, and one environment a slot
def test_a_push_on_dm_control_equals_the_force_set_by_hand(task):
    world = {"dm_control": f"cartpole-{task}", "action_repeat": 1}
    env = make(world, "push", 30, elements="cart", time=0.02, duration=0.03)
    from dm_control import suite  # once gengap has told it that there is no GL

    stock = suite.load("cartpole", task, {"random": 0})
    stock.reset()
    for step, observation in enumerate(seen(env, [[0.5]] * 8)[1:]):
        stock.physics.named.data.xfrc_applied["cart", 0] = 30 * (2 <= step < 5)
        expected = np.concatenate(list(stock.step([0.5]).observation.values()))
        np.testing.assert_allclose(observation, expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_at_zero_it_is_the_plain_environment(disturbance):
    keys = {"elements": "torso"} if disturbance == "push" else {}
    env = make({"gymnasium": "Hopper-v5"}, disturbance, 0, **keys)
    actions = np.random.default_rng(0).uniform(-1, 1, (8, 3))
    plain = seen(gym.make("Hopper-v5"), actions)
    np.testing.assert_array_equal(seen(env, actions), np.float32(plain))


@pytest.mark.parametrize(
    ("world", "action", "idle"),
    [
        ({"dm_control": "cartpole-balance"}, [0.5], [0]),
        ({"gymnasium": "Pendulum-v1"}, [0.5], [0]),  # stepped as arrays
        ({"traffic": "intersection", "arguments": {"episode_seconds": 60}}, 2, 0),
    ],
)
def test_every_simulator_is_disturbed_alike(world, action, idle):
    if "traffic" in world:
        import intersections  # noqa: F401 (skips without SUMO)

    def played(disturbance, level, actions=(action,) * 3):
        with make(world, disturbance, level) as env:
            return seen(env, actions)

    plain = played("sensor_bias", 0)
    np.testing.assert_array_equal(played("sensor_bias", 2), plain + np.float32(2))
    np.testing.assert_array_equal(played("observation_delay", 1), plain[[0, 0, 1, 2]])
    np.testing.assert_array_equal(played("stuck_sensors", 1), plain[[0, 0, 0, 0]])
    np.testing.assert_array_equal(played("dropped_sensors", 1), 0 * plain)
    late = played("sensor_bias", 0, (idle, action, action))
    np.testing.assert_array_equal(played("action_delay", 1), late)


@pytest.mark.parametrize(
    ("world", "disturbance", "level", "keys", "message"),
    [
        ("CartPole-v1", "push", 1, {"elements": "cart"}, "CartPole-v1 has none"),
        ("CartPole-v1", "motor_gain_error", 1, {}, "discrete actions have no gain"),
        ("CartPole-v1", "action_noise", 1, {"components": 0}, "has no components"),
        ("Hopper-v5", "push", 1, {}, "name the body to push in `elements`: torso, thigh"),
        ("Hopper-v5", "push", 1, {"elements": "torsos"}, "did you mean 'torso'"),
        ("Hopper-v5", "push", 1, {"elements": "torso", "direction": [0, 0, 0]}, "no direction"),
        ("Pendulum-v1", "motor_gain", 1, {}, "did you mean 'motor_gain_error'"),
        ("Pendulum-v1", "sensor_bias", 1, {"components": 3}, "components 0 to 2, and no 3"),
        ("Pendulum-v1", "sensor_bias", 1, {"duration": 3}, "takes components, but no duration"),
        ("Pendulum-v1", "dropped_sensors", 2, {}, "numbers from 0 to 1"),
        ("Pendulum-v1", "observation_delay", 0.5, {}, "whole numbers"),
    ],
)
def test_what_means_nothing_is_refused(world, disturbance, level, keys, message):
    with pytest.raises(GengapError, match=message):
        make({"gymnasium": world}, disturbance, level, **keys)


def test_a_push_may_come_after_random_play_has_fallen_but_not_after_the_time_limit(puck):
    def check(world, body):
        late = {"disturbance": "push", "elements": body, "time": 5, "values": [0, 10]}
        built = build_family(FamilyDefinition(**world, parameters={"x": late}))
        return check_effect(*built, "x")

    assert check({"gymnasium": "InvertedPendulum-v5"}, "pole") == []
    with pytest.raises(GengapError, match="begins after 5 s, and an episode ends after 1 s"):
        check(puck, "puck")
