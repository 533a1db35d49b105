"""What figures, LaTeX and the page are given: finished tables, and the words to show them in."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.catalog import Tables
from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.conditions import ALL_TASKS
from gengap.analysis.tables.marginals import INSTANCE
from gengap.report import palette
from gengap.report.words import number
from gengap.spec import builtin
from gengap.spec.axis import Axis
from gengap.spec.family import Family
from gengap.spec.style import Look, Naming, Style


class View:
    """A whole study, or with `of` one of its tasks."""

    def __init__(
        self, analysis: Analysis, style: Style | None = None, task: str = ALL_TASKS
    ) -> None:
        self.scope, self.settings, self.tables = analysis.scope, analysis.settings, Tables(analysis)
        self.analysis = analysis
        self.style, self.task = style or Style(), task
        known = self.scope.train_on
        self.agents = [
            agent for agent in dict.fromkeys([*self.style.agents, *known]) if agent in known
        ]
        self.palette = palette.assign(self.agents, self.style.palette)
        self._views: dict[str, View] = {task: self}
        self._rows: dict[str, pd.DataFrame] = {}

    def of(self, task: str) -> "View":
        if task not in self._views:
            self._views[task] = View(self.analysis, self.style, task)
        return self._views[task]

    @property
    def is_task(self) -> bool:
        return self.task in self.scope.families

    @property
    def tasks(self) -> list["View"]:
        return [self.of(task) for task in self.scope.families]

    def views_in(self, table: str) -> list["View"]:
        """The tasks that a table has rows for. Those that pool all tasks come first."""
        present = set(self.tables[table]["task"].unique())
        names = dict.fromkeys([ALL_TASKS, *self.scope.families])
        return [self.of(task) for task in names if task in present]

    def rows(self, table: str) -> pd.DataFrame:
        """This task's rows of a table that applies, agent by agent in the study's order."""
        if table not in self._rows:
            rows = self.tables[table]
            own = np.flatnonzero(rows["task"] == self.task)
            if "agent" in rows:
                places = pd.Index(self.agents).get_indexer(rows["agent"].array[own])
                # One that the study does not know has the place -1, and comes last.
                own = own[np.argsort(places % (len(self.agents) + 1), kind="stable")]
            self._rows[table] = rows.take(own)
        return self._rows[table]

    # Agents

    def agent(self, name: str) -> str:
        label = self.style.agents.get(name, Look()).label or name
        marked = name in self.scope.oracles and "oracle" not in label.lower()
        return label + " (oracle)" * marked

    def look(self, agent: str) -> dict[str, Any]:
        """An agent's `color` and `marker`."""
        stated = self.style.agents.get(agent, Look()).color
        return palette.look(self.palette[agent]) | ({"color": stated} if stated else {})

    def trained_range(self, agent: str, parameter: str) -> tuple[float, float] | None:
        """Under randomised training, the ends of what the agent met."""
        ends = self.scope.ranges.get(agent, {}).get(self.task, {}).get(parameter)
        return None if self.axis(parameter).categorical else ends

    # Parameters and instances

    @property
    def family(self) -> Family:
        """The task's family. Pooled tasks share a range and a direction, so the first serves."""
        families = self.scope.families
        return families.get(self.task) or next(iter(families.values()))

    @cached_property
    def parameters(self) -> list[str]:
        """The parameters that vary."""
        return self.family.varying()

    def axis(self, parameter: str) -> Axis:
        return self._axes.get(parameter) or Axis(label=parameter)

    def quantity(self, parameter: str) -> str:
        """A parameter as an axis names it: `hip motor gear (N·m)`."""
        axis = self.axis(parameter)
        return f"{axis.label} ({axis.shown_unit})" if axis.shown_unit else str(axis.label)

    def setting(self, parameter: str, *values: Any) -> str:
        """One value or a stretch: `hip motor gear 70 to 200 N·m`."""
        axis = self.axis(parameter)
        return f"{axis.label} {axis.text(*dict.fromkeys(values))}"

    def nominal(self, parameter: str) -> Any:
        """A parameter's nominal value, or None."""
        if (nominal := self.family.nominal) is None:
            return None
        return str(nominal) if parameter == INSTANCE else self.family.points[nominal][parameter]

    def positions(self, parameter: str, values: Iterable[Any]) -> np.ndarray:
        """Where values lie on `Plot.parameter_axis`: numbers as such, categories at 0, 1, ..."""
        axis = self.axis(parameter)
        if not axis.categorical:
            return np.array(list(values), float)
        places = {str(value): place for place, value in enumerate(axis.values)}
        return np.array([places.get(str(value), np.nan) for value in values], float)

    def instance(self, label: Any) -> str:
        """Name an instance by the values of its parameters, or else by its label."""
        given = self.analysis.given.scope.families.get(self.task, self.family)
        point = given.points.get(label)  # With a split, a source is not among those reported.
        if point is None or not self.parameters:
            return f"instance {label}"
        return ", ".join(self.setting(name, point[name]) for name in self.parameters)

    @cached_property
    def _axes(self) -> dict[str, Axis]:
        axes, stated = {}, self.style.parameters.get(self.task, {})
        for name, axis in self.family.axes.items():
            naming = stated.get(name, Naming())
            if (task := self._scaled_task(name)) and not axis.categorical:
                fields = {"label", "unit", "relative", "stock"}
                axis = axis.model_copy(update=builtin.scale_axis(task).model_dump(include=fields))
            changes: dict[str, Any] = {
                "label": naming.label or axis.label or name.replace("_", " ")
            }
            if naming.unit and naming.unit != axis.unit:  # The stock value had the old unit.
                changes |= {"unit": naming.unit, "stock": None}
            axes[name] = axis.model_copy(update=changes)
        if not self.parameters and self.is_task:
            listed = [*self.rows("by_parameter")["value"], *self.family.points]
            axes[INSTANCE] = Axis(values=tuple(dict.fromkeys(map(str, listed))), label="instance")
        return axes

    def _scaled_task(self, parameter: str) -> str | None:
        """The built-in task whose `scale` this is. A score table has only names to go by."""
        world = self.family.world
        if world.kind == "scores":
            task, argument = self.task, parameter
        else:
            task, argument = world.name, getattr(world.targets.get(parameter), "argument", "")
        return task if argument == "scale" and task in builtin.TASKS else None

    # Returns and scores

    @property
    def measure(self) -> str:
        """What an episode is judged by."""
        if self.settings.score:
            return self.settings.score.value.replace("_", " ")
        return self.family.measure

    @property
    def score(self) -> str:
        """The measure after the study's normalisation."""
        normalize = self.settings.normalize
        if normalize.baseline is not None:
            return f"{self.measure} relative to {self.agent(normalize.baseline)}"
        return self.measure if normalize.range is None else f"normalised {self.measure}"

    def directed(self, label: str) -> str:
        """An axis label that says which way is good, where that is down."""
        return label + " (lower is better)" * self.family.lower_is_better

    @property
    def possible_returns(self) -> tuple[float, float]:
        low, high = self.family.lowest_return, self.family.highest_return
        return (-math.inf if low is None else low, math.inf if high is None else high)

    @property
    def possible_scores(self) -> tuple[float, float]:
        return self.possible_returns if self.score == self.measure else (-math.inf, math.inf)

    def size(self, column: str) -> float:
        """How large this task's `return` or `score` tends to be: the yardstick for rounding."""
        return self._sizes[column]

    def returned(self, value: float, digits: int = 3) -> str:
        """A return, or a difference of two, without rounding noise."""
        return number(value, digits, self.size("return"))

    def scored(self, value: float, digits: int = 3) -> str:
        return number(value, digits, self.size("score"))

    def interval(self, value: float, low: float, high: float, digits: int = 3) -> str:
        """A score, followed by its interval if it has one."""
        ends = [self.scored(end, digits) for end in (low, high)]
        shown = high > low and ends[0] != ends[1]
        return self.scored(
            value, digits
        ) + f" ({self.interval_name} {ends[0]} to {ends[1]})" * bool(shown)

    @cached_property
    def interval_name(self) -> str:
        """An interval of scores is at 95% only if both ends of their range are known."""
        field = self.analysis.by_task.get(self.task, self.analysis.field)
        return (
            "95% interval" if np.isfinite([runs.possible for runs in field]).all() else "interval"
        )

    @cached_property
    def _sizes(self) -> dict[str, float]:
        rows = self.rows("instances") if self.is_task else self.tables["instances"]
        sizes = {name: rows[name].astype(float).abs() for name in ("return", "score")}
        # Not the largest: one exploded cost would round every other to 0.
        return {name: float(np.nan_to_num(x[x > 0].quantile(0.75))) for name, x in sizes.items()}
