"""A small PyTorch engine for many tiny networks, whose whole update runs as one compiled step."""

from gengap.model.job import Training
from gengap.training.engine import Machine, Trainer
from gengap.training.native.base import NativeTrainer, one_thread
from gengap.training.native.ddpg import DDPG
from gengap.training.native.dqn import DQN
from gengap.training.native.ppo import PPO
from gengap.training.native.sac import SAC
from gengap.training.networks import seeded

_TRAINERS: dict[str, type[NativeTrainer]] = {
    "ppo": PPO,
    "sac": SAC,
    "ddpg": DDPG,
    "td3": DDPG,
    "dqn": DQN,
}


def build_trainer(training: Training, machine: Machine) -> Trainer:
    with one_thread(), seeded(training.seed):
        return _TRAINERS[training.learner.algorithm](training, machine.device)
