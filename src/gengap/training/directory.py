"""The files of one training, in whichever folder they lie. Light imports only."""

import json
import shutil
from pathlib import Path
from typing import Any

CHECKPOINTS = f"*step-{'[0-9]' * 11}.ckpt"
"""This pattern matches whole checkpoints and half-written ones."""


class RunDirectory:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.curve = self.path / "curve.csv"
        self.facts = self.path / "run.json"
        self.learner = self.path / "learner.pt"
        self.replay = self.path / "replay.pt"
        self.parent = self.path / "start-files"
        """A trainer's own copy of the files that it starts from."""
        self.checkpoints = self.path / "checkpoints"
        self.trainer = self.path / "trainer-files"
        self.events = self.path / ".events"
        self.progress = self.path / ".progress.json"

    def read_facts(self) -> dict[str, Any]:
        """The content of `run.json`, or nothing."""
        try:
            return json.loads(self.facts.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def clear_work(self) -> None:
        """Remove what only an unfinished training needs."""
        self.progress.unlink(missing_ok=True)
        shutil.rmtree(self.checkpoints, ignore_errors=True)
