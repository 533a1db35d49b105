"""One training and one evaluation, in plain values: all that decides their results."""

from typing import Any, Self

from pydantic import Field, model_validator

from gengap.model.agent import Learner, PolicySource
from gengap.model.fields import Count, Section, Seed, fingerprint
from gengap.model.remedies import Curriculum
from gengap.model.world import WorldSpec
from gengap.plugins import content_digest


class Draw(Section):
    """How one parameter is drawn for each training episode."""

    choices: tuple[int | float, ...] = ()
    """One of these, with equal chances. A single choice holds the parameter fixed."""
    uniform: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.choices) == bool(self.uniform):
            raise ValueError("a draw has either choices or a uniform range")
        return self

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest value, of a parameter that is a number."""
        values = sorted(self.uniform or self.choices)
        return values[0], values[-1]


def _code_of_training(fields: dict[str, Any]) -> str | None:
    network = getattr(fields["learner"].hyperparameters, "network", None)
    return content_digest(fields["world"].import_path, network)


class Training(Section):
    world: WorldSpec
    draws: dict[str, Draw] = {}
    adaptive: Curriculum | None = None
    learner: Learner
    seed: Seed
    code: str | None = Field(default_factory=_code_of_training)
    """A digest of the user's simulator and network."""

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.plain())


class Evaluation(Section):
    task: str
    agent: str
    seed: Seed
    world: WorldSpec
    instances: dict[int, dict[str, int | float]]
    episodes: Count
    sampled: bool = False
    source: PolicySource = PolicySource()
    origin: str | None = None
    """The fingerprint of the policy's training, or else a digest of the user's files."""

    def part(self, number: int, of: int) -> Self:
        """The same evaluation on every `of`-th instance; `number` counts from 1."""
        instances = dict(sorted(self.instances.items())[number - 1 :: of])
        return self.model_copy(update={"instances": instances})

    def only(self, instance: int | None) -> Self:
        """The same evaluation on one instance, or on all if none is named."""
        instances = self.instances if instance is None else {instance: self.instances[instance]}
        return self.model_copy(update={"instances": instances})
