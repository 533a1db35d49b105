"""A family as the study file defines it."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from gengap.errors import GengapError
from gengap.model import builtin
from gengap.model.fields import (
    AnyCase,
    Arguments,
    Count,
    Distinct,
    Interval,
    Number,
    OneOrMore,
    Positive,
    Section,
    Seed,
    Text,
    Value,
)
from gengap.model.world import Target, WorldSpec

MAX_INSTANCES = 100_000
_KINDS = ("dm_control", "gymnasium", "python", "traffic")
_TAKEN = (
    "task agent seed instance episode episode_seed return score weight nominal fault trained_on"
)


class Parameter(Target):
    values: Annotated[tuple[Value, ...], OneOrMore, Distinct] = ()
    range: Interval | None = None
    points: Annotated[Count, Field(ge=2, le=MAX_INSTANCES)] | None = None
    """On a grid: how many evenly spaced values `range` stands for."""
    nominal: Value | None = None
    """Default: the simulator's stock value."""
    std: Positive | None = None
    """With normal weights. Default: a quarter of the span of the values."""
    whole: bool = False
    """Samples and random training take whole numbers only."""
    log: bool = False
    """Grids, samples and random training treat equal ratios as equal steps."""
    verify: bool = True
    """Refuse the parameter if random play shows no effect of it."""
    label: Text | None = None
    unit: Text | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.values and self.range:
            raise GengapError("give values or range, not both")
        if self.points and not self.range:
            raise GengapError("points goes with range")
        if self.log and min(self.range or self.values or [1]) <= 0:
            raise GengapError("log needs values above 0")
        return self

    def target(self, name: str) -> Target:
        stated = self.model_dump(include=set(Target.model_fields))
        if not (self.mujoco or self.attribute or self.argument or self.disturbance):
            stated["argument"] = name
        return Target(**stated)


class Instances(Section):
    """The whole grid, unless a sample or a file is named."""

    sample: Annotated[Count, Field(le=MAX_INSTANCES)] | None = None
    seed: Seed = 0
    csv: str | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.sample and self.csv:
            raise GengapError("give sample or csv, not both")
        if self.seed and not self.sample:
            raise GengapError("seed goes with sample")
        return self


class FamilyDefinition(Section):
    dm_control: str | None = None
    gymnasium: str | None = None
    python: str | None = None
    traffic: str | None = None
    arguments: Arguments = {}
    action_repeat: Count | None = None
    parameters: dict[str, Parameter] = {}
    instances: Instances = Instances()
    weights: Annotated[Literal["uniform", "normal", "column"] | None, AnyCase] = None
    """Default: the file's `weight` column if it has one, and otherwise uniform."""
    lowest_return: Number | None = None
    lower_is_better: bool | None = None
    depends_on: Annotated[tuple[str, ...], OneOrMore] = ()
    """Globs of files that the simulator reads where gengap cannot see it."""

    @model_validator(mode="before")
    @classmethod
    def _default_to_the_built_in_scale(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not data.get("dm_control"):
            return data
        try:
            data = data | {"dm_control": builtin.task_name(str(data["dm_control"]))}
        except GengapError:
            if "parameters" not in data:  # with them, it may be any other task of the suite
                raise
        normal = str(data.get("weights")).strip().lower() == "normal"
        scale = {"values": builtin.SCALES, "nominal": 1.0, "std": 0.2 if normal else None}
        return {"parameters": {"scale": scale}} | data

    @field_validator("instances", mode="before")
    @classmethod
    def _read_grid(cls, value: Any) -> Any:
        if isinstance(value, str) and value.lower() != "grid":
            raise GengapError(f"expected grid, {{sample: N}} or {{csv: FILE}}, not {value!r}")
        return {} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise GengapError(f"name the simulator with exactly one of: {', '.join(_KINDS)}")
        if not self.parameters:
            raise GengapError("a family needs parameters")
        if self.weights == "column" and not self.instances.csv:
            raise GengapError("weights: column needs instances: {csv: FILE}")
        self._check_parameters()
        if not (self.instances.sample or self.instances.csv):
            check_size([len(p.values) or p.points or 1 for p in self.parameters.values()])
        return self

    def _check_parameters(self) -> None:
        owners: dict[str, str] = {}
        for name, parameter in self.parameters.items():
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in _TAKEN.split():
                raise GengapError(
                    f"parameter {name!r} becomes a column: use lower-case letters, digits and _, "
                    f"and none of: {_TAKEN}"
                )
            if parameter.std and self.weights != "normal":
                raise GengapError(f"parameter {name!r}: std goes with weights: normal")
            target = parameter.target(name).model_dump_json(exclude={"relative"})
            if owners.setdefault(target, name) != name:
                raise GengapError(f"parameters {owners[target]!r} and {name!r} set the same thing")

    def world(self) -> WorldSpec:
        kind = next(kind for kind in _KINDS if getattr(self, kind) is not None)
        name = getattr(self, kind)
        return WorldSpec.model_validate(
            {
                "kind": kind,
                "name": name,
                "targets": {name: each.target(name) for name, each in self.parameters.items()},
                "arguments": self.arguments,
                "action_repeat": self.action_repeat,
            }
        )


def check_size(sides: list[int]) -> None:
    if (size := math.prod(sides)) > MAX_INSTANCES:
        raise GengapError(
            f"the grid has {size:,} instances ({' x '.join(map(str, sides))}), and the limit is "
            f"{MAX_INSTANCES:,}: use fewer values, or instances: {{sample: N}}"
        )
