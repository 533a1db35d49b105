"""Every table of a `Results`, each computed when it is first asked for."""

from functools import cached_property

import pandas as pd

from gengap.analysis import bootstrap, budgets, family, instances, metrics, overall, screening
from gengap.analysis.overall import Standing
from gengap.analysis.requirements import requirements_table
from gengap.analysis.results import Results
from gengap.analysis.runs import agent_names, collect
from gengap.model.settings import AnalysisSettings


class Analysis:
    """`analysis.overall` is what goes into `tables/overall.csv`, and so on."""

    def __init__(self, results: Results, settings: AnalysisSettings) -> None:
        self.results, self.settings = results, settings
        self.agents = agent_names(results)
        settings.check(
            results.tasks,
            self.agents,
            {
                name: list(task.instances.drop(columns="weight"))
                for name, task in results.tasks.items()
            },
            [name for name, task in results.tasks.items() if task.lower_is_better],
        )
        self.by_task = collect(results, settings.normalize)
        self._tasks = list(self.by_task.values())
        self._field = [runs for field in self._tasks for runs in field]

    @cached_property
    def pooled(self) -> bool:
        """Whether there are several tasks, whose scores can be averaged."""
        tasks, normalize = self.results.tasks.values(), self.settings.normalize
        if len(tasks) < 2 or len({task.lower_is_better for task in tasks}) > 1:
            return False
        if normalize.baseline is not None:
            return True
        first, *others = {(task.lowest_return, task.highest_return) for task in tasks}
        return not others and (None not in first or normalize.range is not None)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return screening.runs_table(self._field, self.settings)

    @cached_property
    def screening(self) -> pd.DataFrame:
        return screening.screening_table(self._field, self.settings)

    @cached_property
    def instances(self) -> pd.DataFrame:
        return instances.instances_table(self._field, self.settings)

    @cached_property
    def regimes(self) -> pd.DataFrame:
        return instances.regimes_table(self._tasks)

    @cached_property
    def transfer(self) -> pd.DataFrame:
        return instances.transfer_table(self.results.transfer, self._field)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return metrics.metrics_table(self._field, self.settings)

    @cached_property
    def metrics_wide(self) -> pd.DataFrame:
        return metrics.wide_table(self.metrics)

    @cached_property
    def overall(self) -> pd.DataFrame:
        return overall.overall_table(self._standings, self.comparisons)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return overall.comparisons_table(self._standings)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return family.ranks_table(self._tasks, self.pooled, self.settings.bootstrap)

    @cached_property
    def risk(self) -> pd.DataFrame:
        return family.risk_table(self._field, self.settings.cvar)

    @cached_property
    def profile(self) -> pd.DataFrame:
        return family.profile_table(self._field)

    @cached_property
    def threshold_profile(self) -> pd.DataFrame:
        return family.threshold_table(self._field)

    @cached_property
    def iqm(self) -> pd.DataFrame:
        return bootstrap.iqm_table(self._tasks, self.pooled, self.settings.bootstrap)

    @cached_property
    def improvement(self) -> pd.DataFrame:
        return bootstrap.improvement_table(self._tasks, self.pooled, self.settings.bootstrap)

    @cached_property
    def plan(self) -> pd.DataFrame:
        return budgets.plan_table(self.results.tasks)

    @cached_property
    def approximation(self) -> pd.DataFrame:
        return budgets.approximation_table(self._field)

    @cached_property
    def requirements(self) -> pd.DataFrame:
        return requirements_table(self._field, self.settings)

    @cached_property
    def _standings(self) -> list[list[Standing]]:
        return [[overall.standing(runs) for runs in field] for field in self._tasks]
