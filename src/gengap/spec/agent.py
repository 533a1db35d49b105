"""An agent: something to train, a policy from elsewhere, or a family's own controller."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, model_serializer, model_validator

from gengap.errors import GengapError, unknown
from gengap.spec import rllib_settings
from gengap.spec.algorithms import ALGORITHMS, Hyperparameters, OffPolicy
from gengap.spec.fields import (
    AnyCase,
    Arguments,
    Bounds,
    Count,
    Interval,
    Number,
    OneOrMore,
    Options,
    Positive,
    Section,
)
from gengap.spec.remedies import MAX_SOURCES, Adaptive, Observe, Snapshots, StartFrom
from gengap.spec.style import Look

_BUILT_IN = ("algorithm", "engine", "hyperparameters", "rllib")
"""The keys of a learner that has no `trainer`."""
_OWN = ("trainer", "options")
_CHECKPOINT_SECONDS = 300
_OF_NETWORKS = ["hidden", "actor_hidden", "activation", "network", "twin_q", "bins"]
_OF_NETWORKS += ["normalize_observations", "expansion", "scale_rewards"]
"""The hyperparameters that decide what a learner's weights mean."""
NO_REPLAY = "state `replay: false` under start_from"
_OF_REPLAY = ("gamma", "n_step")
"""The hyperparameters that are worked into the rewards of a replay."""

_None = Annotated[Literal["none"], AnyCase]
"""The word `none`, which a study states. A key that is left out is Python's `None` instead."""


class Learner(Section):
    """The settings that decide what a training learns. Changing any of them retrains."""

    algorithm: str
    engine: Annotated[Literal["rllib", "native", "own"], AnyCase] = "rllib"
    steps: Annotated[Count, Field(le=10**10)]
    """How many agent steps it trains for."""
    hyperparameters: SerializeAsAny[Hyperparameters]
    rllib: dict[str, Any] = {}
    """RLlib's own settings. They may also stand among the hyperparameters."""
    trainer: str | None = None
    """The user's function, as `module:name`, which takes the place of an algorithm."""
    options: Options = {}
    """The trainer's keyword arguments."""

    @model_validator(mode="wrap")
    @classmethod
    def _read_hyperparameters(cls, data: Any, handler: Any) -> Any:
        """Which hyperparameters exist depends on the algorithm and the engine."""
        if not isinstance(data, dict):
            return handler(data)
        if data.get("trainer") is not None:
            _check_trainer(data)
            return handler(data | {"algorithm": "", "engine": "own", "hyperparameters": {}})
        if data.get("options"):
            raise GengapError("options go with a trainer; an algorithm takes hyperparameters")
        if "algorithm" not in data:
            return handler(data | {"hyperparameters": {}})
        algorithm = str(data["algorithm"]).strip().lower()
        if algorithm not in ALGORITHMS:
            raise unknown("algorithm", data["algorithm"], ALGORITHMS)
        common, own = data.get("hyperparameters") or {}, data.get("rllib") or {}
        if not isinstance(common, dict) or not isinstance(own, dict):
            raise GengapError("hyperparameters must be names with values, as in {gamma: 0.99}")
        row = ALGORITHMS[algorithm]
        data = {"engine": row.default_engine} | data
        engine = str(data["engine"]).strip().lower()
        if engine not in ("rllib", "native"):
            raise unknown("engine", data["engine"], ("rllib", "native"))
        if engine not in row.trainers:
            raise GengapError(f"{algorithm} needs engine: {' or '.join(row.trainers)}")
        if engine == "rllib":
            common, own = rllib_settings.split(algorithm, common | own)
        elif own:
            raise GengapError("RLlib's own settings need engine: rllib")
        hyperparameters = row.hyperparameters.model_validate(common)
        return handler(
            data | {"algorithm": algorithm, "hyperparameters": hyperparameters, "rllib": own}
        )

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, handler: Any) -> dict[str, Any]:
        unused = _BUILT_IN if self.trainer else _OWN
        return {key: value for key, value in handler(self).items() if key not in unused}

    def policy_file(self, snapshot: int | None = None) -> str:
        """The name of its last policy in a run's folder, or of the one kept at an earlier step."""
        stem = "policy" if snapshot is None else f"snapshot-{snapshot}"
        return f"{stem}.json" if self.trainer else f"{stem}.onnx"


def _check_trainer(data: dict[str, Any]) -> None:
    if stray := [key for key in _BUILT_IN if key in data]:
        raise GengapError(f"a trainer takes its settings as `options`, and has no `{stray[0]}`")
    if not re.fullmatch(r"[\w.]+:[\w.]+", name := str(data["trainer"])):
        raise GengapError(f"trainer must be module:function, as in mine:train, not {name!r}")
    if name.startswith("__main__:"):
        raise GengapError("a trainer runs in a process of its own, so it must be in a module")
    for key in ("snapshots", "start_from"):
        if isinstance(options := data.get("options"), dict) and key in options:
            raise GengapError(f"{key} is a key of the agent, and not one of its options")


class PolicySource(Section):
    """Where an evaluation's policy comes from: a file or import path, or the world's controller."""

    policy: str | None = None
    normalization: str | None = None
    observation_order: Literal["shimmy"] | None = None
    action_range: Bounds | None = None
    options: Options = {}
    controller: str | None = None

    def __hash__(self) -> int:
        return hash(self.json_text())


class Sweep(Look):
    """The agent of the study file that an agent is one setting of."""

    name: str
    select: bool = False
    """Whether the report has this one agent in the place of its settings and their snapshots."""


class Agent(Look):
    member_of: Sweep | None = None
    """This is filled in from the keys `sweep` and `select`."""
    tasks: Annotated[tuple[str, ...], OneOrMore] = ()
    """The study's tasks that this agent runs on. Default: all."""
    budget: bool = True
    """Keep to the study's budget. False runs this agent on whole families."""
    action_repeat: Count | None = None
    """Control steps per action, where this agent's differs from the family's."""
    arguments: Arguments = {}
    """Constructor arguments of the environment for this agent alone, such as its reward."""
    depends_on: Annotated[tuple[str, ...], OneOrMore] = ()
    """Files or globs that decide this agent's results, and that gengap cannot see being read."""
    runs_per_job: Count | None = None
    """How many of its runs share a job, if that differs from the study's setting."""

    @property
    def oracle(self) -> bool:
        """Whether it is told the true value of a parameter."""
        return False


class TrainedAgent(Learner, Agent):
    train_on: Annotated[Literal["nominal", "each", "random", "adaptive", "sources"], AnyCase] = (
        "nominal"
    )
    sources: Annotated[Count, Field(le=MAX_SOURCES)] | None = None
    """How many instances get a policy under `train_on: sources`."""
    choose_by: Annotated[Literal["spread", "gain"], AnyCase] = "spread"
    """Whether the next source covers the family best, or promises the largest gain in its score."""
    start_from: StartFrom | None = None
    keep_replay: bool = False
    """Keep each run's replay with its learner, for the agents that start from this one."""
    ranges: dict[str, Interval] = {}
    """[low, high] of the parameters to draw, or the most they widen to. Default: the family's."""
    adaptive: Adaptive = Adaptive()
    observe: Observe = Observe()
    snapshots: Snapshots = ()
    """The steps at which the policy is also kept and evaluated."""
    checkpoint_seconds: Positive = _CHECKPOINT_SECONDS
    gpu: bool = True
    """Train on a GPU where the job can have one."""
    threads: Count = 1
    expected_return: Number | _None | None = None
    """What a trainer's policy should earn. It replaces the learning curve in the home check."""

    @model_validator(mode="after")
    def _fits_protocol(self) -> Self:
        if self.ranges and not self.randomized:
            raise GengapError("ranges goes with train_on: random or adaptive")
        if self.adaptive != Adaptive() and self.train_on != "adaptive":
            raise GengapError("adaptive goes with train_on: adaptive")
        if (self.train_on == "sources") != bool(self.sources):
            raise GengapError("train_on: sources goes with their number, as in sources: 5")
        if self.choose_by != "spread" and not self.sources:
            raise GengapError("choose_by goes with train_on: sources")
        if self.sources and self.snapshots:
            raise GengapError(
                "train_on: sources takes no snapshots: it is scored after each source"
            )
        if self.keep_replay and not isinstance(self.hyperparameters, OffPolicy):
            raise GengapError(
                f"keep_replay: {self.trainer or self.algorithm} has no replay to keep"
            )
        if (last := max(self.snapshots, default=0)) > self.steps:
            raise GengapError(f"snapshots: {last:,} lies beyond the last step, {self.steps:,}")
        if self.trainer and self.checkpoint_seconds != _CHECKPOINT_SECONDS:
            raise GengapError("checkpoint_seconds has no effect: a trainer writes its own")
        if self.expected_return is not None and not self.trainer:
            raise GengapError("expected_return goes with a policy or a trainer")
        return self

    @property
    def earlier_steps(self) -> tuple[int, ...]:
        """The steps before the last at which it is scored. An adaptation is measured from 0."""
        selected = self.member_of and self.member_of.select
        zero_shot = {0} if self.start_from and not (self.sources or selected) else set()
        return tuple(sorted({*self.snapshots, *zero_shot} - {self.steps}))

    def takes_replay(self, parent: "TrainedAgent") -> bool:
        wanted = self.start_from and self.start_from.replay and not self.trainer
        return bool(wanted and parent.keep_replay)

    def check_parent(self, parent: "TrainedAgent") -> None:
        """Refuse to start from an agent whose learner does not fit this one."""
        if parent.train_on in ("each", "sources"):
            raise GengapError(
                f"it has train_on: {parent.train_on}, and so several policies for each seed"
            )
        if self.trainer:
            return
        if parent.trainer:
            raise GengapError("only a trainer can read the files that its trainer left")
        own, other = (
            {"algorithm": x.algorithm, "engine": x.engine, **dict(x.hyperparameters)}
            | {"twin_q": x.rllib.get("twin_q", getattr(x.hyperparameters, "twin_q", True))}
            for x in (self, parent)
        )
        replay = _OF_REPLAY if self.takes_replay(parent) else ()
        for key in ("algorithm", "engine", *_OF_NETWORKS, *replay):
            if own.get(key) != other.get(key):
                what, remedy = (
                    ("replay", NO_REPLAY) if key in replay else ("learner", "leave it out")
                )
                raise GengapError(
                    f"its {what} has {key} {other.get(key)}, and not {own.get(key)}: {remedy}"
                )

    @property
    def randomized(self) -> bool:
        """Whether its training episodes are on instances that are drawn from ranges."""
        return self.train_on in ("random", "adaptive")

    @property
    def oracle(self) -> bool:
        return bool(self.observe.context)

    def check_parameters(self, by_task: Mapping[str, Collection[str]], place: str = "") -> None:
        """Each name must be a parameter of one of its tasks, and each task must have one."""
        valid = {parameter for parameters in by_task.values() for parameter in parameters}
        for key, names in (
            ("ranges", {*self.ranges}),
            ("observe.context", {*self.observe.context}),
        ):
            if stray := names - valid:
                raise unknown(f"parameter in {place}{key}:", min(stray), valid)
            for task, parameters in by_task.items():
                if names and names.isdisjoint(parameters):
                    raise GengapError(f"{place}{key} names no parameter of {task}")

    def learner(self) -> Learner:
        return Learner.model_construct(**{key: getattr(self, key) for key in Learner.model_fields})


def for_run(path: str, task: str, seed: int) -> str:
    return path.replace("{task}", task).replace("{seed}", str(seed))


class OutsideAgent(Agent):
    policy: str
    """A file or folder in one of the formats of `policies/outside.py`, or `module:name`."""
    normalization: str | None = None
    """The `VecNormalize` file of a Stable-Baselines3 policy, or `none`."""
    observation_order: Annotated[Literal["dm_control", "shimmy"] | None, AnyCase] = None
    """The parts of a dm_control observation come in its own order, or sorted as by Shimmy."""
    action_range: Bounds | _None | None = None
    """The bounds within which it acts. They are mapped onto the task's, unless this is `none`."""
    expected_return: Number | _None | None = None
    """What it earned where it was trained. `none` ignores what its file recorded."""
    options: Options = {}
    """The keyword arguments of a `module:name` class, or of each call of such a function."""

    def source(self, task: str, seed: int) -> PolicySource:
        return PolicySource(
            policy=for_run(self.policy, task, seed),
            normalization=self.normalization and for_run(self.normalization, task, seed),
            observation_order="shimmy" if self.observation_order == "shimmy" else None,
            action_range=None if self.action_range == "none" else self.action_range,
            options=self.options,
        )


class ControllerAgent(Agent):
    controller: str
    """One of the fixed controllers that the family brings."""

    def source(self, task: str, seed: int) -> PolicySource:
        return PolicySource(controller=self.controller)


AnyAgent = TrainedAgent | OutsideAgent | ControllerAgent


def read_agent(data: Any) -> AnyAgent:
    """The kind of agent follows from its keys."""
    if isinstance(data, AnyAgent):
        return data
    if isinstance(data, dict) and "policy" in data and "trainer" in data:
        raise GengapError("give trainer or policy, not both: a trainer returns its policy's path")
    if isinstance(data, dict) and "policy" in data:
        return OutsideAgent.model_validate(data)
    if isinstance(data, dict) and "controller" in data:
        return ControllerAgent.model_validate(data)
    return TrainedAgent.model_validate(data)
