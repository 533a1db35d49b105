"""One training and one evaluation, in plain values: all that decides their results."""

from typing import Any, Self

from pydantic import model_validator

from gengap.spec.agent import Learner, PolicySource
from gengap.spec.fields import Count, Level, Section, Seed, fingerprint
from gengap.spec.record import Reductions
from gengap.spec.remedies import Curriculum
from gengap.spec.world import WorldSpec


class Draw(Section):
    """How one parameter is drawn for each training episode."""

    choices: tuple[Level, ...] = ()
    """One of these, with equal chances. A single choice holds the parameter fixed."""
    uniform: tuple[float, float] | None = None
    log: bool = False
    """Whether the `uniform` draw is uniform in the logarithm."""
    whole: bool = False
    """Whether a `log` draw is rounded down."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.choices) == bool(self.uniform):
            raise ValueError("a draw has either choices or a uniform range")
        return self

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest value, of a parameter that is a number."""
        values: list[Any] = sorted(self.uniform or self.choices)
        return values[0], values[-1]

    @property
    def count(self) -> int:
        """How many values it gives, unless it gives fractions."""
        return len(self.choices) or int(self.ends[1] - self.ends[0]) + 1

    def gives(self, value: Any) -> bool:
        """Whether exactly this value has a chance."""
        return value in self.choices or (self.whole and self.ends[0] <= value <= self.ends[1])


class Job(Section):
    world: WorldSpec
    seed: Seed
    depends_on: tuple[str, ...] = ()
    """The content of the files that these globs match decides the result. The globs do not."""

    def canonical(self) -> Self:
        """The job with its keys sorted, so that their order in a study file decides no result."""
        return self.model_validate_json(self.json_text())

    def deciding(self) -> dict[str, Any]:
        """The settings by which the result is known."""
        settings = self.stated()
        settings.pop("depends_on", None)
        settings["world"].pop("habits", None)
        settings["world"]["action_repeat"] = self.world.repeat
        return settings


def _as_floats(values: Any) -> Any:
    """A parameter's 2 and 2.0 are one value."""
    if isinstance(values, dict):
        return {key: _as_floats(value) for key, value in values.items()}
    if isinstance(values, list):
        return list(map(_as_floats, values))
    return float(values) if type(values) is int else values


class Training(Job):
    draws: dict[str, Draw] = {}
    avoided: tuple[dict[str, Level], ...] = ()
    """Test instances. A draw that gives one of them is made again."""
    adaptive: Curriculum | None = None
    learner: Learner
    snapshots: tuple[int, ...] = ()
    """The steps before the last at which the policy is kept too. They decide nothing."""

    def deciding(self) -> dict[str, Any]:
        return {key: value for key, value in super().deciding().items() if key != "snapshots"}

    @property
    def policy_files(self) -> tuple[str, ...]:
        """The last policy, and then the snapshots."""
        return tuple(map(self.learner.policy_file, (None, *self.snapshots)))

    def trainer_keywords(self) -> dict[str, Any]:
        return self.learner.options | ({"snapshots": self.snapshots} if self.snapshots else {})

    @property
    def fingerprint(self) -> str:
        settings = self.deciding()
        return fingerprint(settings | {"draws": _as_floats(settings.get("draws", {}))})


_EXTENT = ("task", "agent", "instances")


class Evaluation(Job):
    task: str
    agent: str
    instances: dict[int, dict[str, Level]]
    episodes: Count
    sampled: bool = False
    record: Reductions = {}
    source: PolicySource = PolicySource()

    @property
    def fingerprint(self) -> str:
        """A digest of what decides an episode on given parameter values."""
        settings = self.model_copy(update={"instances": {}}).deciding()
        return fingerprint({k: x for k, x in settings.items() if k not in _EXTENT})

    def extent(self) -> list[Any]:
        """Which instances are played, and under which names."""
        return [self.task, self.agent, _as_floats(self.instances)]

    def part(self, number: int, of: int) -> Self:
        """The same evaluation on every `of`-th instance; `number` counts from 1."""
        instances = dict(sorted(self.instances.items())[number - 1 :: of])
        return self.model_copy(update={"instances": instances})

    def only(self, instance: int | None) -> Self:
        """The same evaluation on one instance, or on all if none is named."""
        instances = self.instances if instance is None else {instance: self.instances[instance]}
        return self.model_copy(update={"instances": instances})
