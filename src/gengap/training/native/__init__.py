"""A small PyTorch engine for many tiny networks, which trains the runs of a job together."""

from gengap.spec.job import Training
from gengap.training.engine import Machine
from gengap.training.native.base import NativeTrainer
from gengap.training.native.population import Population

__all__ = ["Population", "build_trainer"]


def build_trainer(training: Training, machine: Machine) -> NativeTrainer:
    """A population of one."""
    return Population([training], machine, study_runs=1).add(training)
