"""The parts of gengap that were mended, so that the results which they got wrong are made again.

A result's identity includes the number of each revision that concerns it. After a mend, add a row
or raise a number, and say so in the changelog. Keep `concerns` as narrow as the fault was, because
every run that it names is trained or played again.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from gengap.spec.job import Evaluation, Job, Training

Stage = Literal["train", "evaluate", "explore"]


class Revision(NamedTuple):
    number: int
    stages: tuple[Stage, ...]
    concerns: Callable[[Any], bool] = lambda job: True
    """Whether the mend concerns a job: a `Training`, or for the other stages an `Evaluation`."""


PLAY: tuple[Stage, ...] = ("evaluate", "explore")
ALL: tuple[Stage, ...] = ("train", *PLAY)


def _judges_by_unwrapped_return(job: Training | Evaluation) -> bool:
    """A training learns from the wrapped rewards. Only an adaptive one also acts on returns."""
    scored = isinstance(job, Evaluation) or job.adaptive is not None
    return scored and job.world.habits.revised.unwrapped_return


def _plays_revised_parameter(job: Training | Evaluation) -> bool:
    """Whether the job takes a parameter that now acts otherwise off its stock value."""
    stock = job.world.habits.revised.parameters
    if isinstance(job, Training):
        return any(draw.choices != (stock[x],) for x, draw in job.draws.items() if x in stock)
    return any(point[name] != stock[name] for point in job.instances.values() for name in stock)


REVISIONS: dict[str, Revision] = {
    # Engines and simulators.
    "own generators": Revision(1, ALL, lambda job: job.world.habits.own_generators),
    "unlimited actions": Revision(1, ALL, lambda job: job.world.habits.revised.unlimited_actions),
    "unclipped actions": Revision(
        1, PLAY, lambda job: job.agent in job.world.habits.revised.overshooting
    ),
    "unwrapped return": Revision(1, ALL, _judges_by_unwrapped_return),
    "played parameters": Revision(1, ("train", "evaluate"), _plays_revised_parameter),
    "searched parameters": Revision(
        1, ("explore",), lambda job: bool(job.world.habits.revised.parameters)
    ),
    "simba's defaults": Revision(2, ("train",), lambda job: job.learner.algorithm == "simba"),
    # Policies.
    "episodes apart": Revision(1, PLAY, lambda job: job.agent in job.world.habits.revised.mixing),
    # Searches.
    "confirmed search": Revision(1, ("explore",)),
}


def revisions_of(stage: Stage, job: Job) -> dict[str, int]:
    return {
        name: revision.number
        for name, revision in REVISIONS.items()
        if stage in revision.stages and revision.concerns(job)
    }
