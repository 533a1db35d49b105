"""A family with every instance spelled out."""

import math
import re
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from gengap.errors import GengapError
from gengap.spec.agent import Agent, TrainedAgent
from gengap.spec.axis import Axis
from gengap.spec.fields import Section
from gengap.spec.job import Draw, Start, Training
from gengap.spec.picks import Picks
from gengap.spec.remedies import Context, Curriculum, Observe, PolicyInput
from gengap.spec.simulators import Effort
from gengap.spec.split import TEST, VALIDATION
from gengap.spec.world import WorldSpec

MAX_INSTANCES = 100_000
SCALE = ["lower_is_better", "lowest_return", "highest_return"]
"""What a family says of its returns. An episode table has a column for each."""

Instance = Any
"""An instance's label: its number from 1 in a study, and a number or text in a score table."""
Point = dict[str, Any]
"""A value for each parameter: a number, true or false, or text."""


def _numbered(by_instance: dict[Any, Any]) -> dict[Any, Any]:
    """JSON turns keys into text. A family's labels are either all whole numbers or all text."""
    if all(re.fullmatch(r"0|-?[1-9]\d*", str(label)) for label in by_instance):
        return {int(label): value for label, value in by_instance.items()}
    return by_instance


def _word(value: Any) -> str:
    return str(value) if isinstance(value, bool | str) else f"{value:.4g}"


class Family(Section):
    world: WorldSpec = WorldSpec(kind="scores", name="")
    points: Annotated[dict[Instance, Point], AfterValidator(_numbered)]
    weights: Annotated[dict[Instance, float], AfterValidator(_numbered)]
    """The weights sum to 1."""
    nominal: Instance = None
    """The nominal instance, which only a score table can lack."""
    validation: tuple[Instance, ...] = ()
    """With a split, the instances that training and choices may see. The others are the test."""
    axes: dict[str, Axis] = {}
    """Each parameter's axis, in the order of the definition."""
    lower_is_better: bool = False
    lowest_return: float | None = None
    highest_return: float | None = None
    floor: float | None = None
    """The better nominal return of zero and of random actions, where it was measured."""
    plan: Picks | None = None
    """Set where a budget runs only some instances. An agent that lacks scores is then estimated."""
    warnings: tuple[str, ...] = ()
    """What pre-flight found doubtful, but no reason to refuse."""
    reported: tuple[str, ...] = ()
    """The numbers that pre-flight saw in the environment's `info`, which a study can record."""
    filmable: bool = False
    """Whether its simulator draws pictures."""
    sizes: tuple[int, int] | None = None
    """How many numbers an observation and an action have, which jobs are sized by."""

    @model_validator(mode="before")
    @classmethod
    def _infer_axes(cls, data: Any) -> Any:
        """A score table states no axes, so they follow from its instances."""
        if not isinstance(data, dict) or "axes" in data:
            return data
        points, axes = data["points"].values(), {}
        for name in next(iter(points)):
            values = list(dict.fromkeys(point[name] for point in points))
            ordered = values if isinstance(values[0], str) else sorted(values)
            axes[name] = Axis(values=tuple(ordered))
        return data | {"axes": axes}

    @property
    def planned(self) -> tuple[Instance, ...]:
        """The instances that a budget picks; empty without a budget."""
        return tuple(self.plan.instances) if self.plan else ()

    @property
    def effort(self) -> Effort:
        """The table's rate for its simulator, with the sizes that pre-flight found."""
        if not self.sizes:
            return self.world.effort
        return self.world.effort._replace(observation_size=self.sizes[0], action_size=self.sizes[1])

    @property
    def sign(self) -> int:
        """Turns a score into a merit, of which more is always better."""
        return -1 if self.lower_is_better else 1

    @property
    def measure(self) -> str:
        """What readers call an episode's score."""
        return "cost" if self.lower_is_better else "return"

    def columns(self) -> dict[str, list[Any]]:
        """The table of instances: `instance`, the parameters and `weight`. Numbers are floats."""
        parameters = {}
        for name, axis in self.axes.items():
            values = [point[name] for point in self.points.values()]
            parameters[name] = values if axis.categorical else list(map(float, values))
        weights = [self.weights[instance] for instance in self.points]
        return {"instance": list(self.points), **parameters, "weight": weights}

    def sides(self) -> dict[Instance, str]:
        """Each instance's side of the split. It is empty without a split."""
        seen = set(self.validation)
        return {label: VALIDATION if label in seen else TEST for label in self.points if seen}

    def part(self, side: str) -> Self:
        """One side of the split as a family of its own, or the whole family if it has no split.

        Ratios need the nominal instance, so it stays on the other side too, with weight 0. There
        it is not among a budget's picks, or its score would stand in for that side's instances.
        """
        if not (sides := self.sides()):
            return self
        weights = {
            label: self.weights[label] * (own == side)
            for label, own in sides.items()
            if own == side or label == self.nominal
        }
        if not (total := math.fsum(weights.values())):
            raise GengapError(f"the split leaves no {side} instance with a weight above 0")
        picks = [label for label in self.planned if sides[label] == side]
        count = list(sides.values()).count(side)
        if self.plan and self.plan.method != "auto":
            raise GengapError(f"with a split, a budget needs method auto, not {self.plan.method}")
        if self.plan and not any(weights[label] for label in picks):
            raise GengapError(f"the budget runs no {side} instance: raise it")
        return self.model_copy(
            update={
                "points": {label: self.points[label] for label in weights},
                "weights": {label: weight / total for label, weight in weights.items()},
                "validation": (),
                "plan": Picks.given(picks) if 0 < len(picks) < count else None,
            }
        )

    def open_to_choice(self, instances: Iterable[Instance]) -> list[Instance]:
        """Those of the instances that a choice may see: all, unless there is a split."""
        seen = set(self.validation)
        return [label for label in instances if label in seen or not seen]

    def span(self, parameter: str) -> tuple[float, float]:
        values = [point[parameter] for point in self.points.values()]
        return min(values), max(values)

    def varying(self) -> list[str]:
        points = self.points.values()
        first = next(iter(points))
        return [name for name in self.axes if any(point[name] != first[name] for point in points)]

    def describe(self, instance: Instance) -> str:
        """Name an instance by the values of the parameters that vary, or else by its label."""
        point = self.points[instance]
        words = [f"{name} {_word(point[name])}" for name in self.varying()]
        return ", ".join(words) or f"instance {instance}"

    def world_for(self, agent: Agent) -> WorldSpec:
        """A trained agent's actions are clipped to their bounds, in training and in play."""
        robot, trained = self.world.robot, isinstance(agent, TrainedAgent)
        unclipped = self.world.habits.unclipped and not trained
        return self.world.with_habits(unclipped=unclipped).model_copy(
            update={
                "robot": robot.for_training() if robot and trained else robot,
                "arguments": self.world.arguments | agent.arguments,
                "action_repeat": agent.action_repeat or self.world.action_repeat,
            }
        )

    def training(self, agent: TrainedAgent, seed: int, instance: int | None = None) -> Training:
        """`instance` is the one to train on, under `train_on: each`."""
        return Training(
            world=self.world_for(agent).model_copy(
                update={"observe": self._policy_input(agent.observe)}
            ),
            draws=self.draws(agent, instance),
            avoided=self._avoided(agent),
            adaptive=self._curriculum(agent) if agent.train_on == "adaptive" else None,
            learner=agent.learner(),
            start=Start() if agent.start_from else None,
            # The policy of step 0 is the parent's, if there is one.
            snapshots=tuple(step for step in agent.earlier_steps if step or not agent.start_from),
            keep_replay=agent.keep_replay,
            seed=seed,
        )

    def _avoided(self, agent: TrainedAgent) -> tuple[Point, ...]:
        """The test instances that randomised training would meet, as it does with listed values."""
        if not (agent.randomized and self.validation):
            return ()
        draws = self.draws(agent)
        met = [
            self.points[label]
            for label, side in self.sides().items()
            if side == TEST and all(x.gives(self.points[label][name]) for name, x in draws.items())
        ]
        if met and agent.train_on == "adaptive":
            raise GengapError(
                "train_on: adaptive would widen onto test instances, since the parameters take "
                "whole numbers: use train_on: random, which leaves them out"
            )
        if met and len(met) == math.prod(draw.count for draw in draws.values()):
            raise GengapError("ranges holds only test instances, which no training may see")
        return tuple(sorted(met, key=lambda point: sorted(point.items())))

    def _policy_input(self, observe: Observe) -> PolicyInput | None:
        told = [Context.of(name, self.axes[name]) for name in observe.context if name in self.axes]
        wanted = PolicyInput(history=observe.history, context=tuple(told))
        return None if wanted == PolicyInput() else wanted

    def _curriculum(self, agent: TrainedAgent) -> Curriculum:
        nominal, start = self.points[self.nominal], {}
        for name, draw in self.draws(agent).items():
            if len(draw.choices) == 1:
                continue
            if self.axes[name].categorical:
                raise GengapError(
                    f"train_on: adaptive cannot widen {name}, whose values have no order: "
                    "state `ranges` for the parameters to widen"
                )
            start[name] = min(max(nominal[name], draw.ends[0]), draw.ends[1])
        if not start:
            raise GengapError("train_on: adaptive needs a parameter with a range to widen")
        by_gain = agent.start_from and agent.adaptive.threshold is None
        if by_gain and self.floor is None:
            raise GengapError("with start_from, this family needs a stated adaptive.threshold")
        return Curriculum(
            **agent.adaptive.model_dump(exclude_defaults=True),
            start=start,
            lower_is_better=self.lower_is_better,
            untrained=self.floor if by_gain else None,
        )

    def training_ranges(self, agent: TrainedAgent) -> dict[str, tuple[Any, Any]]:
        """The ranges that `random` draws from, and that `adaptive` can widen to.

        If the agent states ranges, the other parameters stay nominal. Otherwise a categorical
        parameter has no range, and takes all its values.
        """
        if agent.ranges:
            nominal = self.points[self.nominal]
            return {name: agent.ranges.get(name, (x, x)) for name, x in nominal.items()}
        return {name: self._reach(name) for name, axis in self.axes.items() if not axis.categorical}

    def _reach(self, name: str) -> tuple[float, float]:
        """The span of the instances, but not out to a nominal value beyond what was stated."""
        (low, high), (lowest, highest) = self.span(name), self.axes[name].bounds
        return min(max(low, lowest), highest), max(min(high, highest), lowest)

    def draws(self, agent: TrainedAgent, instance: int | None = None) -> dict[str, Draw]:
        """How the agent's training episodes get their parameter values."""
        if agent.randomized:
            ranges = self.training_ranges(agent)
            return {
                name: self.draw(name, *ranges[name])
                if name in ranges
                else Draw(choices=axis.values)
                for name, axis in self.axes.items()
            }
        point = self.points[self.nominal if instance is None else instance]
        return {name: Draw(choices=(value,)) for name, value in point.items()}

    def draw(self, name: str, low: Any, high: Any) -> Draw:
        if (axis := self.axes[name]).categorical:
            if low != high or type(low) not in (bool, str):
                raise GengapError(f"{name} has no range: its values are {list(axis.values)}")
            return Draw(choices=(low,))
        if axis.whole and (low % 1 or high % 1):
            raise GengapError(f"{name} takes whole numbers, so its range cannot be [{low}, {high}]")
        if axis.log and low < high:
            if low <= 0:
                raise GengapError(f"{name} has `log`, so its range cannot start at {low}")
            return Draw(uniform=(low, high), log=True, whole=axis.whole)
        if not axis.whole:
            return Draw(uniform=(low, high)) if low < high else Draw(choices=(low,))
        return Draw(choices=tuple(range(int(low), int(high) + 1)))
