"""The one place that reaches into Snakemake. `tests/workflow/` runs each use on the real one."""

import math
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.resources import Resource


class Head:
    """The Snakemake process that reads the workflow. A cluster's job has one too."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    @property
    def decides(self) -> bool:
        """False in a cluster's job, whose inputs the head has already seen to."""
        return self._workflow.is_main_process

    @property
    def study_files(self) -> list[str]:
        return list(self._workflow.overwrite_configfiles or [])

    @property
    def submits(self) -> bool:
        """Whether jobs go to a scheduler, or would if this were not a dry run."""
        return self._workflow.non_local_exec

    def side_by_side(self, threads: int) -> int:
        """How many jobs with so many threads may run at a time."""
        settings = self._workflow.resource_settings
        if self.submits:
            return settings.nodes or 1
        return max(1, (settings.cores or len(os.sched_getaffinity(0))) // threads)

    def site_setting(self, name: str) -> str:
        """A line under `default-resources` in the profile, as text; empty on a local run."""
        settings = self._workflow.resource_settings.default_resources or {}
        return str(settings[name].raw).strip("'\"") if name in settings else ""

    def stated_limit(self, rule: str, *names: str) -> float:
        """The least of a resource that `--set-resources` and `--resources` allow one job."""
        settings, limits = self._workflow.resource_settings, [math.inf]
        for stated in (settings.overwrite_resources.get(rule, {}), settings.resources):
            for name in (name for name in names if name in stated):
                text = str(stated[name].raw).strip("'\"")
                with suppress(WorkflowError):  # an expression, whose value differs from job to job
                    limits.append(int(text) if text.isdigit() else Resource(name, text).value)
        return min(limit for limit in limits if not isinstance(limit, str))

    @cached_property
    def forced(self) -> set[str]:
        """The names of the rules and the paths of the files that the user has forced."""
        dag = self._workflow.dag
        return {rule.name for rule in dag.forcerules} | set(map(str, dag.forcefiles))

    def force(self, files: Iterable[str]) -> None:
        """Have the jobs of these files run, whatever their time stamps say."""
        self.forced  # noqa: B018 (read the user's before adding ours)
        self._workflow.dag.forcefiles.update(files)

    def lift_rate_limit(self) -> None:
        """With a rate limit, each finished job leaves a timer that replans all waiting jobs every
        second, until the head fills a core. The default of 100 jobs a second is never reached."""
        limiter = self._workflow.scheduler.job_rate_limiter
        if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
            self._workflow.scheduler.job_rate_limiter = None
