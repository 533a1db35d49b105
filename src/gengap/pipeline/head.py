"""What gengap reads of Snakemake's state: its settings, and how its jobs ended. It changes none.

Each use runs on the real Snakemake in `tests/workflow/`.
"""

import io
import math
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

from snakemake import cli
from snakemake.exceptions import WorkflowError, print_exception
from snakemake.resources import Resource

from gengap.errors import GengapError

_LISTINGS = ("dryrun", "dag", "rulegraph", "summary", "report", "lint", "list_rules", "unlock")


def run_snakemake(arguments: Sequence[str]) -> int:
    """Do in this process what `snakemake ARGUMENTS` does, and return its exit status."""
    sys.argv = ["snakemake", *arguments]  # The default profile reads it.
    try:
        parser, given = cli.parse_args(arguments)
        # Under a rate limit, each finished job leaves a timer that replans all waiting jobs, until
        # the head fills a core. The command line has no way to ask for none.
        if not any(each.startswith("--max-jobs-per") for each in arguments):
            given.max_jobs_per_timespan = None
        return int(not cli.args_to_api(given, parser))
    except SystemExit as ending:
        return ending.code if isinstance(ending.code, int) else 1
    except Exception as error:
        print_exception(error)
        return 1


def only_looks() -> bool:
    """Whether this process was started for a dry run or a listing."""
    given = cli.parse_args(sys.argv[1:])[1]
    return any(getattr(given, name) for name in _LISTINGS)


class Failure(NamedTuple):
    """A job that has used up its attempts."""

    rule: str
    wildcards: dict[str, str]
    logs: list[Path]
    jobid: int | str


class Head:
    """The Snakemake process that reads the workflow. A cluster's job has one too."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._rename = workflow.modifier.modify_rulename
        self.is_module = workflow.modifier.parent_modifier is not None
        """Whether another workflow uses gengap's through `module`."""
        if self.is_module and workflow.modifier.path_modifier.prefix:
            raise GengapError("as a module, gengap takes no prefix: the study's name is its folder")

    @classmethod
    def imagined(cls, profile: str | None = None, cores: int | None = None) -> Self:
        """A head for estimates. It has the settings that these options give, and no workflow."""
        options = ["--workflow-profile", "none", *(["--profile", profile] if profile else [])]
        try:
            with redirect_stderr(io.StringIO()) as complaint:
                _, given = cli.parse_args(options)
        except SystemExit:
            cause = " ".join((complaint.getvalue().strip().splitlines() or [""])[-1].split())
            raise GengapError(f"Snakemake cannot use the profile {profile}. {cause}") from None
        submits = given.executor not in (None, "local")
        settings = SimpleNamespace(
            cores=cores or given.cores or (None if submits else given.jobs),
            nodes=given.jobs,
            resources=given.resources or {},
            overwrite_resources=given.set_resources or {},
            default_resources=given.default_resources,
        )
        workflow = SimpleNamespace(
            resource_settings=settings,
            dag_settings=None,
            non_local_exec=submits,
            dryrun=False,
            is_main_process=False,
            modifier=SimpleNamespace(modify_rulename=str, parent_modifier=None),
        )
        return cls(workflow)

    @property
    def decides(self) -> bool:
        """Whether this process plans the jobs. The Snakemake within a cluster's job does not."""
        return self._workflow.is_main_process

    def study_files(self, default: Path) -> list[str]:
        """The files of `--configfile`. A module has none: its `config:` is the whole study."""
        if self.is_module:
            return []
        return list(map(str, self._workflow.overwrite_configfiles or [default]))

    @property
    def parents_config_files(self) -> list[str]:
        files = [*self._workflow.configfiles, *(self._workflow.overwrite_configfiles or ())]
        return sorted({os.path.relpath(file) for file in files}) if self.is_module else []

    @property
    def submits(self) -> bool:
        """Whether jobs go to a scheduler, or would if this were not a dry run."""
        # In a dry run, all that is left of a remote executor is that it asked for threads.
        workflow = self._workflow
        return workflow.non_local_exec or (self.is_dry and workflow.execution_settings.use_threads)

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
                with suppress(WorkflowError):  # An expression has no one value for all jobs.
                    limits.append(int(text) if text.isdigit() else Resource(name, text).value)
        return min(limit for limit in limits if not isinstance(limit, str))

    def has_target(self, rule: str) -> bool:
        """Whether the user has named one of gengap's rules as a target."""
        settings = self._workflow.dag_settings
        return bool(settings) and self._rename(rule) in settings.targets

    def forces(self, rule: str) -> bool:
        """Whether the user has forced one of gengap's rules, which a module may have renamed."""
        if not (settings := self._workflow.dag_settings):
            return False
        return settings.forceall or self._rename(rule) in self._forced

    @property
    def forced_files(self) -> list[str]:
        return [os.path.relpath(name) for name in self._forced if "/" in name]

    @cached_property
    def _forced(self) -> set[str]:
        if not (settings := self._workflow.dag_settings):
            return set()
        return set(
            map(str, [*settings.forcerun, *(settings.targets if settings.forcetargets else ())])
        )

    @property
    def latency_wait(self) -> float:
        settings = self._workflow.execution_settings
        return settings.latency_wait if settings else 0

    @property
    def executes(self) -> bool:
        """Whether Snakemake is about to run jobs. It knows that only once it builds the DAG."""
        workflow = self._workflow
        return (
            self.decides
            and bool(workflow.execution_settings)
            and not (self.is_dry or workflow.touch)
        )

    @property
    def is_dry(self) -> bool:
        return self._workflow.dryrun

    @property
    def has_executed(self) -> bool:
        """Whether Snakemake came as far as running the due jobs, even if there were none."""
        return self._workflow.scheduler is not None and not self.is_dry

    def was_asked_for(self, file: Path) -> bool:
        """Whether the file is a target, or something that a target needs."""
        return any(str(file) in job.output for job in self._workflow.dag.jobs)

    def failures(self) -> list[Failure]:
        scheduler = self._workflow.scheduler
        return [
            Failure(
                job.name,
                {} if job.is_group() else dict(job.wildcards_dict),
                [Path(log) for log in job.log],
                job.jobid,
            )
            for job in sorted(scheduler.failed, key=lambda job: str(job.jobid))
        ]

    def locks_within(self, folder: Path) -> list[Path]:
        """The lock files of any head that name a file in this folder."""
        found = []
        for lock in Path(".snakemake", "locks").glob("*.lock"):
            with suppress(FileNotFoundError):
                if any(line.startswith(f"{folder}/") for line in lock.read_text().splitlines()):
                    found.append(lock)
        return found
