"""The one place that reaches into Snakemake.

Each use runs on the real one in `tests/workflow/`, or for the Slurm plugin in `tests/slurm/`.
"""

import io
import math
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import redirect_stderr, suppress
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

from snakemake import cli
from snakemake.exceptions import WorkflowError
from snakemake.resources import Resource
from snakemake_executor_plugin_slurm import Executor as SlurmExecutor

from gengap.errors import GengapError
from gengap.pipeline.queue import COMPLETED, GONE, Queue, is_full


def run_snakemake(arguments: Sequence[str]) -> int:
    """As `snakemake ARGUMENTS` would, in this process. Returns its exit status."""
    sys.argv = ["snakemake", *arguments]  # which the default profile reads
    try:
        cli.main()
    except SystemExit as ending:
        return ending.code if isinstance(ending.code, int) else 1
    return 0


class Failure(NamedTuple):
    """A job that has used up its attempts."""

    rule: str
    wildcards: dict[str, str]
    logs: list[Path]
    cause: str
    """As far as the head knows it."""


class Head:
    """The Snakemake process that reads the workflow. A cluster's job has one too."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    @classmethod
    def imagined(cls, profile: str | None = None, cores: int | None = None) -> Self:
        """With the settings that these options would give it, and no workflow to run."""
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
        dag = SimpleNamespace(forcerules=[], forcefiles=set())
        how = {"non_local_exec": submits, "dryrun": False}
        return cls(SimpleNamespace(resource_settings=settings, dag=dag, **how))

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

    @property
    def is_dry(self) -> bool:
        return self._workflow.dryrun

    @property
    def has_executed(self) -> bool:
        """Whether it came as far as running what was due, which may have been nothing."""
        return self._workflow.scheduler is not None and not self.is_dry

    def was_asked_for(self, file: Path) -> bool:
        """As a target, or as something that a target needs."""
        return any(str(file) in job.output for job in self._workflow.dag.jobs)

    def failures(self) -> list[Failure]:
        scheduler = self._workflow.scheduler
        causes = getattr(scheduler._executor, "causes", {})
        return [
            Failure(
                job.name,
                {} if job.is_group() else dict(job.wildcards_dict),
                [Path(log) for log in job.log],
                causes.get(job, "its process ended without an error message"),
            )
            for job in sorted(scheduler.failed, key=lambda job: str(job.jobid))
        ]

    def locks_within(self, folders: Iterable[Path]) -> list[Path]:
        """The lock files of any head that name a file in one of these folders."""
        prefixes, found = tuple(f"{folder}/" for folder in folders), []
        for lock in Path(".snakemake", "locks").glob("*.lock"):
            with suppress(FileNotFoundError):
                if any(line.startswith(prefixes) for line in lock.read_text().splitlines()):
                    found.append(lock)
        return found

    def steady_slurm(self, say: Callable[[str], None]) -> None:
        """Done to the live executor, so that every profile with `executor: slurm` gains by it."""
        if type(executor := self._workflow.scheduler._executor) is SlurmExecutor:
            SteadySlurm.adopt(executor, say)


class SteadySlurm(SlurmExecutor):
    """The plugin's executor, except that it waits for room in the queue, gives up on a job that
    will not come back, and leaves no job behind when it is stopped."""

    causes: dict[Any, str]
    _say: Callable[[str], None]
    _queue: Queue
    _stopping: threading.Event
    _refused: set[Any]
    _outputs_before: dict[Any, list[int | None]]

    @classmethod
    def adopt(cls, executor: Any, say: Callable[[str], None]) -> None:
        executor.causes, executor._refused, executor._outputs_before = {}, set(), {}
        executor._say, executor._stopping = say, threading.Event()
        executor._queue = Queue(executor.run_uuid, executor._submitted_job_clusters, say)
        executor.__class__ = cls

    def run_job(self, job: Any) -> None:
        """In one of the two threads that submit, so the other jobs wait behind a refused one."""
        self._outputs_before[job] = _versions(job.output)
        while not self._stopping.is_set():
            super().run_job(job)
            if job not in self._refused:
                return
            self._refused.remove(job)
            self._say("Slurm takes no more jobs for now; the others wait for room.")
            self._stopping.wait(self._interval)

    def _report_job_error_threadsafe(self, job_info: Any, msg: str) -> None:
        """The plugin calls this when sbatch fails."""
        refusal = " ".join(msg.partition("sbatch call:")[0].split())
        if is_full(refusal):
            self._refused.add(job_info.job)
        else:
            self.causes[job_info.job] = refusal
            super()._report_job_error_threadsafe(job_info, msg)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """Reports those that have ended, and yields the others."""
        ended = self._queue.ended(x.external_jobid for x in active_jobs) if active_jobs else {}
        for each in active_jobs:
            state, log = ended.get(each.external_jobid), each.aux["slurm_logfile"]
            if state is None:
                yield each
            elif state == COMPLETED or (state == GONE and self._has_written(each.job)):
                self.report_job_success(each)
                if not self.workflow.executor_settings.keep_successful_logs:
                    with suppress(OSError):
                        log.unlink()
            else:
                self.causes[each.job] = f"Slurm's job {each.external_jobid} ended as {state}"
                self.report_job_error(each, msg=f"{self.causes[each.job]}. ", aux_logs=[str(log)])

    async def sleep(self) -> None:
        self._stopping.wait(self._interval)  # its event loop has nothing else to do

    def cancel(self) -> None:
        """By name, since the plugin's list of jobs is empty during each look at the queue."""
        self._stopping.set()
        self._job_submission_executor.shutdown(cancel_futures=True)
        self._queue.cancel()
        self.shutdown()

    def shutdown(self) -> None:
        if not self.workflow.remote_execution_settings.immediate_submit:
            self.wait = False
            self._stopping.set()
        super().shutdown()

    @property
    def _interval(self) -> float:
        return self.workflow.remote_execution_settings.seconds_between_status_checks

    def _has_written(self, job: Any) -> bool:
        pairs = zip(_versions(job.output), self._outputs_before[job], strict=True)
        return all(now not in (None, before) for now, before in pairs)


def _versions(files: Iterable[str]) -> list[int | None]:
    return [path.stat().st_mtime_ns if path.exists() else None for path in map(Path, files)]
