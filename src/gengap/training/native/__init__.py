"""A small PyTorch engine for many tiny networks, whose whole update runs as one compiled step."""

from pkgutil import resolve_name

from gengap.model.algorithms import ALGORITHMS
from gengap.model.job import Training
from gengap.training.engine import Machine, Trainer
from gengap.training.native.base import one_thread
from gengap.training.networks import seeded


def build_trainer(training: Training, machine: Machine) -> Trainer:
    kind = resolve_name(ALGORITHMS[training.learner.algorithm].trainer_path("native"))
    with one_thread(), seeded(training.seed):
        return kind(training, machine.device)
