"""Slurm's own commands."""

import logging
import os
import subprocess

log = logging.getLogger(__name__)


def ask(*command: str) -> str | None:
    """What the command prints, with times as seconds since 1970. None if it fails."""
    # A user's own defaults for squeue could hide jobs.
    environment = {key: x for key, x in os.environ.items() if not key.startswith("SQUEUE_")}
    environment["SLURM_TIME_FORMAT"] = "%s"
    try:
        done = subprocess.run(
            command,
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
            start_new_session=True,  # out of reach of Ctrl-C
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        log.warning("%s did not run: %s", command[0], error)
        return None
    if done.returncode:
        log.warning("%s refused: %s", command[0], done.stderr.strip())
        return None
    return done.stdout.strip()
