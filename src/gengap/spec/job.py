"""One training and one evaluation, in plain values: all that decides their results."""

from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from gengap.spec.agent import Learner, PolicySource
from gengap.spec.algorithms import OffPolicy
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


class Start(Section):
    """The finished training that another begins with. It is empty until that has been trained."""

    learner: str = ""
    replay: str = ""
    """These are digests of what is taken over."""
    transitions: int = 0
    """How many the replay has."""
    steps: int = 0
    """All the steps behind the learner."""
    folder: str = ""
    """Where its files are, which decides nothing."""


class Training(Job):
    start: Start | None = None
    draws: dict[str, Draw] = {}
    avoided: tuple[dict[str, Level], ...] = ()
    """Test instances. A draw that gives one of them is made again."""
    adaptive: Curriculum | None = None
    learner: Learner
    snapshots: tuple[int, ...] = ()
    """The steps before the last at which the policy is kept too. They decide nothing."""
    keep_replay: bool = False
    """This decides nothing either."""

    def deciding(self) -> dict[str, Any]:
        settings = super().deciding()
        settings.get("start", {}).pop("folder", None)
        return {k: x for k, x in settings.items() if k not in ("snapshots", "keep_replay")}

    @property
    def first_episode(self) -> int:
        """A training that goes on numbers its episodes from here, and so repeats no earlier one."""
        return self.start.steps if self.start else 0

    def replay_capacity(self, slots: int = 0) -> int:
        """`slots` is how many episodes run side by side: the last step may overshoot by that."""
        settings, carried = (
            self.learner.hyperparameters,
            self.start.transitions if self.start else 0,
        )
        assert isinstance(settings, OffPolicy)
        return min(settings.buffer_size, carried + self.learner.steps + slots)

    @property
    def policy_files(self) -> tuple[str, ...]:
        """The last policy, and then the snapshots."""
        return tuple(map(self.learner.policy_file, (None, *self.snapshots)))

    def trainer_keywords(self, start_from: Path = Path()) -> dict[str, Any]:
        """`start_from` is the folder with the parent's files."""
        given = {"snapshots": self.snapshots, "start_from": self.start and start_from}
        return self.learner.options | {name: value for name, value in given.items() if value}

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
    for_choice: bool = False
    """Whether these episodes serve a choice. They then have other starts than any scored one."""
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
