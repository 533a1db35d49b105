"""Remedies for a generalization gap: seeing more than the present, growing ranges, adapting."""

import math
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from gengap.errors import GengapError
from gengap.spec.axis import Axis
from gengap.spec.fields import Count, Distinct, Level, Name, Natural, Number, OneOrMore, Section

MAX_HISTORY = 100
MAX_SNAPSHOTS = 100
MAX_SOURCES = 50
_MIN_RATIO = 0.8

Snapshots = Annotated[
    tuple[Natural, ...],
    Field(max_length=MAX_SNAPSHOTS),
    OneOrMore,
    Distinct,
    AfterValidator(lambda steps: tuple(sorted(steps))),
]


class Observe(Section):
    """The `observe:` key of an agent."""

    history: Annotated[Count, Field(le=MAX_HISTORY)] = 1
    """How many of the latest observations it sees, with the actions between them."""
    context: Annotated[tuple[str, ...], OneOrMore, Distinct] = ()
    """The parameters whose true values it is told, which makes it an oracle."""


class Context(Section):
    """How an oracle is told one parameter."""

    parameter: str
    range: tuple[float, float] = (0, 0)
    log: bool = False
    categories: tuple[Level, ...] = ()

    @classmethod
    def of(cls, parameter: str, axis: Axis) -> Self:
        if axis.categorical:
            return cls(parameter=parameter, categories=axis.values)
        return cls(parameter=parameter, range=axis.bounds, log=axis.log)

    def encode(self, value: Level) -> list[float]:
        """From -1 to 1 over the range, and beyond outside it. Categories are one-hot."""
        if self.categories:
            return [float(value == category) for category in self.categories]
        at, low, high = map(math.log if self.log else float, (float(value), *self.range))
        return [2 * (at - low) / (high - low) - 1 if low < high else 0.0]


class PolicyInput(Section):
    """`Observe` on one family: all that it takes to build a policy's input."""

    history: int = 1
    context: tuple[Context, ...] = ()


class Adaptive(Section):
    """The `adaptive:` key of an agent: when and how far `train_on: adaptive` moves a bound."""

    threshold: Number | None = None
    """The agent copes at a bound if its mean score there is as good as this."""
    min_ratio: Annotated[Number, Field(gt=0, le=1)] = _MIN_RATIO
    """Without a threshold, it copes if it keeps this share of training's gain at the start."""
    episodes: Annotated[Count, Field(le=10_000)] = 5
    """How many episodes are played at a bound for one decision."""
    stages: Annotated[Count, Field(le=1000)] = 10
    """How many moves take a bound from nominal to the end of the range."""

    @model_validator(mode="after")
    def _one_standard(self) -> Self:
        if self.threshold is not None and self.min_ratio != _MIN_RATIO:
            raise GengapError("give threshold or min_ratio, not both")
        return self


class Curriculum(Adaptive):
    """`Adaptive` on one family. The training's draws are the widest that it can reach."""

    start: dict[str, int | float]
    """By parameter that widens: the value of its range that is nearest to nominal."""
    lower_is_better: bool = False
    untrained: float | None = None
    """The score from which a gain counts, for a training that does not begin untrained."""


class StartFrom(Section):
    """The `start_from:` key of an agent. The agent that it names is called its parent."""

    agent: Name
    task: Name | None = None
    """Default: the same task, or else the only one that the parent runs on."""
    replay: bool = True
    """Whether to take over the parent's replay too, if the parent has `keep_replay`."""

    @model_validator(mode="before")
    @classmethod
    def _read_name(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"agent": data}
