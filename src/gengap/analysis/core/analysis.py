"""Evidence made ready for the tables' functions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from gengap.analysis.core.arrays import FamilyArrays
from gengap.analysis.core.choice import choices, with_choices
from gengap.analysis.core.collect import collect
from gengap.analysis.core.conditions import ALL_TASKS, pooled
from gengap.analysis.core.measured import measured
from gengap.analysis.stats.threads import one_thread
from gengap.errors import GengapError
from gengap.spec.evidence import Evidence
from gengap.spec.measure import Measure
from gengap.spec.settings import AnalysisSettings, Normalization

T = TypeVar("T")


class Analysis:
    """What every table's function is given."""

    def __init__(self, evidence: Evidence, settings: AnalysisSettings) -> None:
        self.given, scope = evidence, evidence.scope.reported()
        """The evidence as it came, with the validation instances and every member of a sweep."""
        settings.check(scope.families, scope.train_on, scope.recorded)
        if ALL_TASKS in scope.families and len(scope.families) > 1:
            raise GengapError(f"the name {ALL_TASKS!r} is kept for rows that pool the tasks")
        self.choices = choices(evidence, settings)
        evidence = replace(with_choices(evidence, self.choices), scope=scope)
        if any(family.validation for family in self.given.scope.families.values()):
            evidence = evidence.within_families()
        self.returns = evidence
        """What is reported. In `evidence`, a recorded score has taken the return's place."""
        self.evidence = evidence = measured(evidence, settings.score)
        self.scope, self.settings = evidence.scope, settings
        self.agents = sorted(self.scope.train_on)
        self.families = {task: FamilyArrays.of(each) for task, each in self.scope.families.items()}
        self.by_task = collect(evidence, self.families, self.agents, settings)
        """By task, the `Runs` of each agent that takes part in it."""
        self.field = [runs for field in self.by_task.values() for runs in field]
        """The `Runs` of every task and agent."""
        self.pooled = pooled(self.scope, settings)
        self._computed: dict[Callable[[Analysis], Any], Any] = {}

    def measuring(self, measure: Measure | None) -> "Analysis":
        """The same episodes by another value, or by their return, and not normalised."""
        changes = {"score": measure, "normalize": Normalization(), "requirements": ()}
        return Analysis(self.returns, self.settings.model_copy(update=changes))

    def once(self, function: Callable[["Analysis"], T]) -> T:
        """`function(self)`, which is computed on the first call and kept."""
        if function not in self._computed:
            with one_thread():
                self._computed[function] = function(self)
        return self._computed[function]
