"""A Slurm job that is about to run out of time puts itself back in the queue.

That uses none of the workflow's retries, so a training can span any number of jobs.
"""

import logging
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from gengap.training.directory import RunDirectory

MARGIN_SECONDS = 20

log = logging.getLogger(__name__)


def requeue_before_time_limit(folders: Sequence[RunDirectory]) -> float:
    """Arrange it for the Slurm job of this process, and return the seconds until then."""
    job = os.environ.get("SLURM_JOB_ID")
    end = job and _slurm("squeue", "--noheader", "--format=%e", f"--jobs={job}")
    if not job or not end or not end.isdigit():
        return float("inf")
    seconds = max(int(end) - time.time() - MARGIN_SECONDS, 1)

    def saved() -> set[Path]:
        checkpoints = {path for folder in folders for path in folder.checkpoints.glob("step-*")}
        return checkpoints | {folder.policy for folder in folders if folder.policy.exists()}

    before = saved()

    def requeue() -> None:
        # A job that saved nothing would come back for ever; a retry may get further.
        if saved() - before:
            log.info("The time limit is near; job %s goes back in the queue.", job)
            _slurm("scontrol", "requeue", job)  # Slurm answers with SIGTERM

    timer = threading.Timer(seconds, requeue)
    timer.daemon = True
    timer.start()
    return seconds


def _slurm(*command: str) -> str | None:
    """What the command prints, with times as seconds since 1970."""
    environment = os.environ | {"SLURM_TIME_FORMAT": "%s"}
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        log.warning("%s did not run: %s", command[0], error)
        return None
    if done.returncode:
        log.warning("%s refused: %s", command[0], done.stderr.strip())
        return None
    return done.stdout.strip()
