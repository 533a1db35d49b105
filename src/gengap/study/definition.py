"""A family as the study file defines it."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from gengap.errors import GengapError
from gengap.spec import builtin
from gengap.spec.family import MAX_INSTANCES
from gengap.spec.fields import (
    AnyCase,
    Arguments,
    Count,
    Number,
    OneOrMore,
    Section,
    Seed,
    Text,
)
from gengap.spec.record import OUR_COLUMNS
from gengap.spec.robot import RobotSettings
from gengap.spec.simulators import SIMULATORS
from gengap.spec.split import SPLIT
from gengap.spec.world import WorldSpec
from gengap.study.parameter import Parameter
from gengap.study.split import Split

GRID_POINTS = 5
"""How many grid values a range gets if it states no `points`."""
_BARE_RANGES, _SOBOL_POINTS = 3, 128
_TAKEN = f"{OUR_COLUMNS} score"


class Instances(Section):
    """The whole grid, unless another design or a file is named."""

    sample: Annotated[Count, Field(le=MAX_INSTANCES)] | None = None
    sobol: Annotated[Count, Field(le=MAX_INSTANCES)] | None = None
    seed: Seed = 0
    one_at_a_time: bool = False
    csv: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: Text | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.sample, self.sobol, self.one_at_a_time, self.csv))) > 1:
            raise GengapError("give only one of sample, sobol, one_at_a_time and csv")
        if self.seed and not (self.sample or self.sobol):
            raise GengapError("seed goes with sample or sobol")
        if (self.decimal or self.sheet) and not self.csv:
            raise GengapError("decimal and sheet go with csv")
        return self


_keys: dict[str, Any] = dict.fromkeys(SIMULATORS, (str | None, None))
_SimulatorKeys: Any = create_model("_SimulatorKeys", __base__=Section, **_keys)


class FamilyDefinition(_SimulatorKeys):
    """A family has one of the keys of `SIMULATORS`, whose value names the task."""

    robot: RobotSettings | None = None
    arguments: Arguments = {}
    action_repeat: Count | None = None
    shares_state: bool = False
    """Copies of the environment share state within a process. Pre-flight mostly finds that out."""
    parameters: dict[str, Parameter] = {}
    instances: Instances = Instances()
    weights: Annotated[Literal["uniform", "normal", "column"] | None, AnyCase] = None
    """Default: the file's `weight` column if it has one, and otherwise uniform."""
    split: Split | None = None
    """Draw the validation instances. A table of instances may have a `split` column instead."""
    lowest_return: Number | None = None
    highest_return: Number | None = None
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

    @model_validator(mode="before")
    @classmethod
    def _default_design(cls, data: Any) -> Any:
        """Bare ranges, as a search needs them, get a small grid or else a Sobol design."""
        parameters = data.get("parameters") if isinstance(data, dict) else None
        if not isinstance(parameters, dict) or "instances" in data:
            return data
        stated = [each for each in parameters.values() if isinstance(each, dict)]
        bare = sum("range" in each and not each.get("points") for each in stated)
        return data | {"instances": {"sobol": _SOBOL_POINTS}} if bare > _BARE_RANGES else data

    @field_validator("instances", mode="before")
    @classmethod
    def _read_design(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if (word := re.sub("[ -]", "_", value.lower())) not in ("grid", "one_at_a_time"):
            raise GengapError(
                "expected grid, one_at_a_time, {sample: N}, {sobol: N} or {csv: FILE}, "
                f"not {value!r}"
            )
        return {"one_at_a_time": word == "one_at_a_time"}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in SIMULATORS) != 1:
            raise GengapError(f"name the simulator with exactly one of: {', '.join(SIMULATORS)}")
        bounds = self.lowest_return, self.highest_return
        if bounds[0] is not None and bounds[1] is not None and bounds[0] >= bounds[1]:
            raise GengapError("lowest_return must lie below highest_return")
        if not self.parameters:
            raise GengapError("a family needs parameters")
        if self.weights == "column" and not self.instances.csv:
            raise GengapError("weights: column needs instances: {csv: FILE}")
        if self.split and SPLIT in self.parameters:
            raise GengapError("a split needs the column `split`: rename the parameter of that name")
        self._check_parameters()
        if self.instances == Instances():
            check_size([len(p.values) or p.points or GRID_POINTS for p in self.parameters.values()])
        return self

    def _check_parameters(self) -> None:
        owners: dict[str, str] = {}
        for name, parameter in self.parameters.items():
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in _TAKEN.split():
                raise GengapError(
                    f"parameter {name!r} becomes a column: use lower-case letters, digits and _, "
                    f"and none of: {_TAKEN}"
                )
            if not self.robot and any(each.robot for each in (parameter, *parameter.also)):
                raise GengapError(
                    f"parameter {name!r}: `robot` parameters need a family with the key `robot`"
                )
            if parameter.std and self.weights != "normal":
                raise GengapError(f"parameter {name!r}: std goes with weights: normal")
            # In a MuJoCo model, a factor under `also` multiplies what another parameter has set.
            links = [link for link in parameter.also if not (link.mujoco and link.relative)]
            for target in (parameter.target(name), *links):
                if (key := target.model_dump_json(exclude={"relative", "slope"})) in owners:
                    raise GengapError(f"parameters {owners[key]!r} and {name!r} set the same thing")
                owners[key] = name

    def world(self) -> WorldSpec:
        kind = next(kind for kind in SIMULATORS if getattr(self, kind) is not None)
        return WorldSpec.model_validate(
            {
                "kind": kind,
                "name": self.robot.model if self.robot else getattr(self, kind),
                "robot": self.robot,
                "targets": {name: each.target(name) for name, each in self.parameters.items()},
                "also": {name: each.also for name, each in self.parameters.items() if each.also},
                "arguments": self.arguments,
                "action_repeat": self.action_repeat,
                "shares_state": self.shares_state,
            }
        )


def to_search(family: Any) -> Any:
    """A stated family that is only searched needs no grid, which may be too large to spell out."""
    if not isinstance(family, dict) or "instances" in family:
        return family
    return family | {"instances": "one_at_a_time"}


def check_size(sides: list[int]) -> None:
    if (size := math.prod(sides)) > MAX_INSTANCES:
        raise GengapError(
            f"the grid has {size:,} instances ({' x '.join(map(str, sides))}), and the limit is "
            f"{MAX_INSTANCES:,}: use fewer values, or instances: {{sample: N}}"
        )
