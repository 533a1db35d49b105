"""A toy that, inside a Slurm job, trains slowly until the test lets it go, and keeps a tally."""

import os
import time
from pathlib import Path

from toys import Follow

STEP_SECONDS = 0.1


class Crawl(Follow):
    def __init__(self, gain=1.0, name=None):
        super().__init__(gain)
        self.name = name if "SLURM_JOB_ID" in os.environ else None

    def step(self, action):
        if self.name:
            with Path(f"{self.name}.tally").open("a") as tally:
                tally.write(f"{os.environ['SLURM_JOB_ID']} {os.getpid()}\n")
            if not Path(f"{self.name}.go").exists():
                time.sleep(STEP_SECONDS)
        return super().step(action)
