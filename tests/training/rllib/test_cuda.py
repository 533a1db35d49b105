import io
import json

import pytest
import torch
from rllib_toys import finish, training, weights

import gengap
from gengap.simulators.build import build_world
from gengap.simulators.rollout import play
from gengap.training.engine import Machine
from gengap.training.rllib import build_trainer
from gengap.training.run import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
PRIORITIZED = {"replay_buffer_config": {"type": "PrioritizedEpisodeReplayBuffer"}}
every_case = pytest.mark.parametrize(
    ("toy", "algorithm", "steps", "more"),
    [
        ("Follow", "ppo", 5000, {"kl_coeff": 0.01}),
        ("Choose", "ppo", 3000, {}),
        ("Follow", "sac", 1200, {}),
        ("Follow", "ddpg", 1500, PRIORITIZED | {"exploration_config": {"ou_base_scale": 0.5}}),
        ("Follow", "td3", 1200, {}),
        ("Choose", "dqn", 1200, {}),
    ],
)


@every_case
def test_a_whole_run_learns_on_the_gpu(toy, algorithm, steps, more, tmp_path):
    job = training(toy, algorithm, steps, arguments={"offset": 50}, **more)
    policy = gengap.load_policy(train(job, tmp_path, checkpoint_seconds=0.5))
    assert json.loads((tmp_path / "run.json").read_text())["device"] == "cuda"
    world = build_world(job.world)
    assert play(world, world.simulator(20), policy, {}, range(20)).score.mean() > 16


@every_case
@pytest.mark.parametrize("devices", [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_resumes_on_any_device(toy, algorithm, steps, more, devices):
    job = training(toy, algorithm, steps, **more)
    first, second = (build_trainer(job, Machine(device)) for device in devices)
    finish(first, 400)
    torch.save(first.state(), file := io.BytesIO())
    file.seek(0)
    second.restore(torch.load(file, weights_only=True))
    assert weights(second).device.type == devices[1]
    assert torch.equal(weights(second).cpu(), weights(first).cpu())
    finish(second, first.steps + 1)
    assert not torch.equal(weights(second).cpu(), weights(first).cpu())
