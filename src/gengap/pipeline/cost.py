"""What is left of a study, by the estimates from which its jobs are sized."""

from gengap.model.run import Run
from gengap.pipeline.packing import Packer, Stage

STAGES: tuple[Stage, ...] = ("train", "evaluate")

Work = dict[tuple[Stage, Run], float]
"""Each run's share of its job's expected CPU seconds."""


def work_of(packer: Packer) -> Work:
    """Of the runs that have been given a job."""
    work: Work = {}
    for stage in STAGES:
        for pack in packer.packs(stage, packer.assigned(stage)):
            share = packer.needs(stage, pack.runs).seconds / len(pack.runs)
            work |= {(stage, run): share for run in pack.runs}
    return work
