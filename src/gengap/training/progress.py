"""How far a training is: for `gengap status`, for TensorBoard, and as a bar or as log lines."""

import json
import logging
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from gengap.bars import Bar
from gengap.files import write_json
from gengap.training.board import Board
from gengap.training.curve import Curve
from gengap.training.stored import StoredTraining

FORMAT = 2
FILE_SECONDS = 5
LOG_SECONDS = 30


@dataclass(frozen=True)
class Progress:
    steps: int
    total: int
    seconds_left: float | None = None
    score: float | None = None
    format: int = FORMAT

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def __str__(self) -> str:
        parts = [f"{self.steps:,} of {self.total:,} steps"]
        if self.score is not None:
            parts.append(f"return {self.score:.4g}")
        if self.seconds_left is not None:
            parts.append(f"{duration(self.seconds_left)} left")
        return ", ".join(parts)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Reporter:
    def __init__(
        self, run: StoredTraining, start: Progress, curve: Curve, log: logging.LoggerAdapter
    ) -> None:
        self._path, self._start, self._curve, self._log = run.work.progress, start, curve, log
        self._board = Board(run.board, curve)
        self._written = self._logged = time.monotonic()
        self._marks: list[tuple[float, int]] = []
        """Times and the steps done by then, about `FILE_SECONDS` apart."""
        self._bar = Bar("training", start.total, "steps", start.steps)
        self._note = ""
        self._write(start)

    def update(self, steps: int, *, last: bool = False) -> None:
        now, total = time.monotonic(), self._start.total
        steps = min(steps, total)
        self._bar.update(steps, self._note)
        if self._marks and now - self._written < FILE_SECONDS and not last:
            return
        # The estimate uses the later half of this job, and never its first stretch, which has the
        # warm-up and the compiling.
        self._marks.append((now, steps))
        then, before = self._marks[(len(self._marks) - 1) // 2]
        measured = len(self._marks) > 2 and steps > before
        left = (total - steps) * (now - then) / (steps - before) if measured else None
        score = self._curve.latest()
        progress = Progress(steps, total, left, score)
        self._write(progress)
        self._board.show(steps)
        self._written = now
        self._note = "" if score is None else f"return {score:.4g}"
        if not self._bar.is_drawn and now - self._logged >= LOG_SECONDS:
            self._log.info("%s", progress)
            self._logged = now

    def finish(self) -> None:
        """Show the rest of the curve, which grows no more."""
        self._board.show(self._start.total)

    def close(self) -> None:
        self._bar.close()

    def _write(self, progress: Progress) -> None:
        with suppress(OSError):  # A full disk must not end the training.
            write_json(self._path, asdict(progress))
