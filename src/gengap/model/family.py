"""A family with every instance spelled out."""

from typing import Any

from pydantic import model_validator

from gengap.errors import GengapError
from gengap.model.agent import Agent, TrainedAgent
from gengap.model.axis import Axis
from gengap.model.fields import Section
from gengap.model.job import Draw
from gengap.model.world import WorldSpec


class Family(Section):
    world: WorldSpec
    points: dict[int, dict[str, int | float]]
    """By instance."""
    weights: dict[int, float]
    """By instance. They sum to 1."""
    nominal: int
    axes: dict[str, Axis] = {}
    """By parameter, in the order of the definition."""
    lower_is_better: bool = False
    lowest_return: float | None = None
    highest_return: float | None = None
    planned: tuple[int, ...] = ()
    """The instances that a budget picks; empty without a budget."""
    plan: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _infer_axes(cls, data: Any) -> Any:
        """An older `scope.json` has only the instances, and a list of the whole parameters."""
        if not isinstance(data, dict) or "axes" in data:
            return data
        points, whole = data["points"].values(), data.get("whole", ())
        axes = {
            name: Axis(values=tuple(sorted({point[name] for point in points})), whole=name in whole)
            for name in next(iter(points))
        }
        return {key: value for key, value in data.items() if key != "whole"} | {"axes": axes}

    def span(self, parameter: str) -> tuple[float, float]:
        values = [point[parameter] for point in self.points.values()]
        return min(values), max(values)

    def varying(self) -> list[str]:
        return [name for name in self.points[self.nominal] if len(set(self.span(name))) > 1]

    def world_for(self, agent: Agent) -> WorldSpec:
        return self.world.model_copy(
            update={
                "arguments": self.world.arguments | agent.arguments,
                "action_repeat": agent.action_repeat or self.world.action_repeat,
            }
        )

    def training_ranges(self, agent: TrainedAgent) -> dict[str, tuple[float, float]]:
        """Under `train_on: random`. Where ranges are stated, the other parameters stay nominal."""
        return {
            name: agent.ranges.get(name, (value, value)) if agent.ranges else self.span(name)
            for name, value in self.points[self.nominal].items()
        }

    def draws(self, agent: TrainedAgent, instance: int | None = None) -> dict[str, Draw]:
        """How the agent's training episodes get their parameter values."""
        if agent.train_on == "random":
            ranges = self.training_ranges(agent)
            return {name: self._draw(name, *bounds) for name, bounds in ranges.items()}
        point = self.points[self.nominal if instance is None else instance]
        return {name: Draw(choices=(value,)) for name, value in point.items()}

    def _draw(self, name: str, low: float, high: float) -> Draw:
        if not self.axes[name].whole:
            return Draw(uniform=(low, high)) if low < high else Draw(choices=(low,))
        if low % 1 or high % 1:
            raise GengapError(f"{name} takes whole numbers, so its range cannot be [{low}, {high}]")
        return Draw(choices=tuple(range(int(low), int(high) + 1)))
