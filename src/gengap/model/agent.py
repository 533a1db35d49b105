"""An agent: something to train, a policy from elsewhere, or a family's own controller."""

from typing import Annotated, Any, Literal

from pydantic import Field, SerializeAsAny, model_validator

from gengap.errors import GengapError, unknown
from gengap.model import rllib_settings
from gengap.model.algorithms import ALGORITHMS, Hyperparameters
from gengap.model.fields import AnyCase, Arguments, Count, Interval, OneOrMore, Positive, Section
from gengap.model.style import Look


class Learner(Section):
    """The settings that decide what a training learns. Changing any of them retrains."""

    algorithm: str
    engine: Annotated[Literal["rllib", "native"], AnyCase] = "rllib"
    steps: Annotated[Count, Field(le=10**10)]
    """Agent steps."""
    hyperparameters: SerializeAsAny[Hyperparameters]
    rllib: dict[str, Any] = {}
    """RLlib's own settings. They may also stand among the hyperparameters."""

    @model_validator(mode="wrap")
    @classmethod
    def _read_hyperparameters(cls, data: Any, handler: Any) -> Any:
        """Which hyperparameters exist depends on the algorithm and the engine."""
        if not isinstance(data, dict):
            return handler(data)
        if "algorithm" not in data:
            return handler(data | {"hyperparameters": {}})
        algorithm = str(data["algorithm"]).strip().lower()
        if algorithm not in ALGORITHMS:
            raise unknown("algorithm", data["algorithm"], ALGORITHMS)
        common, own = data.get("hyperparameters") or {}, data.get("rllib") or {}
        if not isinstance(common, dict) or not isinstance(own, dict):
            raise GengapError("hyperparameters must be names with values, as in {gamma: 0.99}")
        engine, row = str(data.get("engine", "rllib")).strip().lower(), ALGORITHMS[algorithm]
        if engine in ("rllib", "native") and engine not in row.trainers:
            raise GengapError(f"{algorithm} needs engine: {' or '.join(row.trainers)}")
        if engine == "rllib":
            common, own = rllib_settings.split(algorithm, common | own)
        elif own:
            raise GengapError("RLlib's own settings need engine: rllib")
        hyperparameters = row.hyperparameters.model_validate(common)
        return handler(
            data | {"algorithm": algorithm, "hyperparameters": hyperparameters, "rllib": own}
        )


class PolicySource(Section):
    """Where an evaluation's policy comes from: a file or import path, or the world's controller."""

    policy: str | None = None
    normalization: str | None = None
    controller: str | None = None


class Agent(Look):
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


class TrainedAgent(Learner, Agent):
    train_on: Annotated[Literal["nominal", "each", "random"], AnyCase] = "nominal"
    ranges: dict[str, Interval] = {}
    """With `train_on: random`: [low, high] of the parameters to draw. Default: the family's."""
    checkpoint_seconds: Positive = 300
    gpu: bool = True
    """Train on a GPU where the job can have one."""
    threads: Count = 1

    def learner(self) -> Learner:
        return Learner.model_construct(**{key: getattr(self, key) for key in Learner.model_fields})


class OutsideAgent(Agent):
    policy: str
    """An ONNX file, a Stable-Baselines3 zip, an RLlib checkpoint or `module:name`."""
    normalization: str | None = None
    """The `VecNormalize` file of a Stable-Baselines3 policy, or `none`."""

    def source(self, task: str, seed: int) -> PolicySource:
        def fill(path: str) -> str:
            return path.replace("{task}", task).replace("{seed}", str(seed))

        return PolicySource(
            policy=fill(self.policy), normalization=self.normalization and fill(self.normalization)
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
    if isinstance(data, dict) and "policy" in data:
        return OutsideAgent.model_validate(data)
    if isinstance(data, dict) and "controller" in data:
        return ControllerAgent.model_validate(data)
    return TrainedAgent.model_validate(data)
