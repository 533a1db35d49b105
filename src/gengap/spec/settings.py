"""The `analysis:` key. Changing it trains and evaluates nothing."""

import math
from collections.abc import Collection, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gengap.errors import GengapError, unknown
from gengap.spec.family import Family
from gengap.spec.fields import (
    AnyCase,
    Count,
    Fraction,
    NonNegative,
    Number,
    OneOrMore,
    Section,
    Seed,
)
from gengap.spec.measure import RETURN, Measure

Text = Annotated[str, Field(coerce_numbers_to_str=True)]
Share = Annotated[Number, Field(gt=0, le=1)]


class Screening(Section):
    """Thresholds as shares of a task's range of returns."""

    near_zero: Fraction = 0.01
    """A policy whose nominal return is no higher has no ratio."""
    learned: Fraction = 0.1
    """An agent whose mean nominal return is lower did not learn the task."""
    spread: Fraction = 0.2
    """An agent whose nominal return has a higher standard deviation over seeds is unstable."""


class Normalization(Section):
    """How a mean return becomes a score. With neither key, scores are raw."""

    baseline: Text | None = None
    """Divide by this agent's mean return on the same instance."""
    range: tuple[Number, Number] | None = None
    """Map [low, high] onto [0, 1]."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.baseline is not None and self.range is not None:
            raise GengapError("normalize by a baseline or by a range, not both")
        if self.range is not None and self.range[0] >= self.range[1]:
            raise GengapError("range must be [low, high], with low below high")
        return self


class Bootstrap(Section):
    samples: Annotated[Count, Field(ge=100, le=100_000)] = 2000
    seed: Seed = 0


class Requirement(Section):
    """A statement such as "keeps 95% of its performance from scale 0.5 to 1.5"."""

    name: Text | None = None
    """The name defaults to the statement, spelled out."""
    tasks: Annotated[tuple[Text, ...], OneOrMore] = ()
    agents: Annotated[tuple[Text, ...], OneOrMore] = ()
    """Without `tasks` or `agents`, the requirement applies to all of them."""
    of: Text | None = None
    """The recorded value that is bounded, or `return`. Default: the score."""
    min_mean: Number | None = None
    """The lowest acceptable mean on an instance."""
    min_ratio: NonNegative | None = None
    min_decibel: Annotated[Number, Field(gt=-30)] | None = None
    min_nominal: Number | None = None
    """The lowest acceptable nominal return."""
    max_mean: Number | None = None
    """The `max_` bounds are for where lower is better."""
    max_ratio: NonNegative | None = None
    max_decibel: Annotated[Number, Field(ge=-30)] | None = None
    max_nominal: Number | None = None
    range: dict[str, tuple[Number, Number]] = {}
    """By parameter, [low, high]: the bound must hold on every instance inside."""
    mass: Share | None = None
    """The bound must hold on this much of the family's probability. With neither: everywhere."""

    def bounds(self) -> dict[str, float]:
        """The stated `min_` and `max_` keys."""
        return {
            key: value for key, value in self if key[:4] in ("min_", "max_") and value is not None
        }

    @property
    def label(self) -> str:
        signs = {"min": ">=", "max": "<="}
        parts = [f"{key[4:]} {signs[key[:3]]} {value:g}" for key, value in self.bounds().items()]
        parts += [f"{name} {low:g} to {high:g}" for name, (low, high) in self.range.items()]
        parts += [f"mass {self.mass:g}"] if self.mass else []
        return self.name or f"{self.of}: " * bool(self.of) + ", ".join(parts)

    @property
    def ratio(self) -> float | None:
        """The bound on the ratio, whether it is stated as one or in decibels."""
        bounds = {key[4:]: bound for key, bound in self.bounds().items()}
        return bounds.get("ratio", 10 ** (bounds["decibel"] / 10) if "decibel" in bounds else None)

    def applies_to(self, task: str, agent: str | None = None) -> bool:
        on_task = not self.tasks or task in self.tasks
        return on_task and (agent is None or not self.agents or agent in self.agents)

    def check(self, task: str, family: Family) -> None:
        """Refuse a statement that has no meaning on `task`."""
        for name in self.range:
            if name not in family.axes:
                raise GengapError(
                    f"requirement {self.label!r} on {task}: "
                    f"{unknown('parameter', name, family.axes)}"
                )
            if family.axes[name].categorical:
                raise GengapError(f"requirement {self.label!r} on {task}: {name} is not a number")
        right, better = ("max_", "lower") if family.lower_is_better else ("min_", "higher")
        for key in self.bounds():
            if not key.startswith(right):
                raise GengapError(
                    f"requirement {self.label!r}: {better} is better on {task}, so {key} would "
                    f"reward doing worse; use {right}{key[4:]}, or name other tasks"
                )

    @model_validator(mode="after")
    def _states_something(self) -> Self:
        bounds = self.bounds()
        if not bounds:
            raise GengapError("a requirement needs a bound, such as min_ratio: 0.95")
        if (self.range or self.mass) and all(key.endswith("nominal") for key in bounds):
            raise GengapError(
                "range and mass say where a mean, ratio or decibel bound holds: state one"
            )
        for name, (low, high) in self.range.items():
            if low > high:
                raise GengapError(f"the range of {name} must be [low, high]")
        return self


class AnalysisSettings(Section):
    score: Measure | None = None
    """A recorded value that takes the return's place in every table."""
    faults: Annotated[Literal["worst", "drop"], AnyCase] = "worst"
    """An episode with a fault counts at the worst return, or its whole run is left out."""
    pool_nominal: bool = False
    """Compare each policy with the mean nominal return of the agent's seeds, not with its own."""
    screening: Screening = Screening()
    normalize: Normalization = Normalization()
    cvar: Share = 0.1
    """CVaR is the mean score over this much probability at the bad end of the family."""
    target_return: Number | dict[Text, Number] | None = None
    """The training return to which each run's steps are counted: one for all tasks, or by task."""
    bootstrap: Bootstrap = Bootstrap()
    requirements: Annotated[tuple[Requirement, ...], OneOrMore] = ()

    def target_on(self, task: str) -> float:
        """NaN where none is stated."""
        stated = self.target_return
        target = stated.get(task) if isinstance(stated, dict) else stated
        return math.nan if target is None else target

    def measure_of(self, requirement: Requirement) -> Measure | None:
        """What a requirement bounds; None is the return. Its bounds say which way is better."""
        if requirement.of == RETURN:
            return None
        if requirement.of is None or (self.score and self.score.value == requirement.of):
            return self.score
        upper = any(key.startswith("max_") for key in requirement.bounds())
        return Measure(value=requirement.of, lower_is_better=upper)

    def measures(self) -> list[Measure]:
        """All the recorded values that are used."""
        return list(filter(None, [*map(self.measure_of, self.requirements), self.score]))

    def check(
        self,
        families: Mapping[str, Family],
        agents: Collection[str],
        recorded: Collection[str] = (),
    ) -> None:
        """Refuse names that do not exist, and requirements that have no meaning on a task."""
        for name in {measure.value for measure in self.measures()} - set(recorded):
            raise GengapError(
                f"{unknown('recorded value', name, recorded)} (a study records the keys of "
                "evaluation.record)"
            )
        if (baseline := self.normalize.baseline) is not None and baseline not in agents:
            raise unknown("baseline agent", baseline, agents)
        for task in self.target_return if isinstance(self.target_return, dict) else ():
            if task not in families:
                raise unknown("task in target_return:", task, families)
        for requirement in self.requirements:
            for kind, names, valid in (
                ("task", requirement.tasks, families),
                ("agent", requirement.agents, agents),
            ):
                for name in names:
                    if name not in valid:
                        raise GengapError(
                            f"requirement {requirement.label!r}: {unknown(kind, name, valid)}"
                        )
            measure = self.measure_of(requirement)
            for task in filter(requirement.applies_to, families):
                requirement.check(task, measure.on(families[task]) if measure else families[task])
