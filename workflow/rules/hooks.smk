# What the head does before the first job, and a submitted job as it ends.

import atexit

from gengap.pipeline.status import follow


def is_wanted_anew(job):
    """Whether the user forced the job or deleted its policy. Snakemake also forces the jobs
    that a dead head left incomplete, and those may have finished since."""
    if not workflow.dag.forcerules.isdisjoint({job.rule}) or not Path(job.output.policy).exists():
        return True
    forced = workflow.dag.reason(job).forced
    return forced and not workflow.async_run(workflow.persistence.incomplete(job))


onstart:
    # A job whose run has been finished by another puts that run's spare results back.
    folders = {}
    for job in workflow.dag.needrun_jobs():
        if job.rule.name == "train":
            folder = RunDirectory(Path(job.output.policy).parent)
            folders[run_of(job.wildcards).path] = folder
            if folder.spare.exists() and is_wanted_anew(job):
                folder.drop_spare()
    if workflow.local_exec:
        follow(folders, logger.info, seconds=15)
    # With a rate limit, each finished job leaves a timer that replans all waiting jobs every second,
    # until the head fills a core. Snakemake's default of 100 jobs a second is never reached here.
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def leave_incomplete():
    """Only a live head records the settings behind an output, and without that record no change
    of settings would ever redo it. So a job's outputs stay incomplete until a head has seen them.
    """
    for job in workflow.dag.jobs if workflow.dag else ():
        workflow.persistence.started(job)


if workflow.remote_exec:
    atexit.register(leave_incomplete)
