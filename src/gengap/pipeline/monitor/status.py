"""Where a study's runs stand, read from their folders and logs."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.runs import StoredStudy
from gengap.spec.run import Run
from gengap.store.records import MISSING
from gengap.training.progress import Progress

STATES = ("done", "to evaluate", "under way", "interrupted", "failed", "diverged", "waiting")
FINISHED = ("done", "diverged")
MAX_LISTED = 30
"""The most runs that are named under one heading."""

_LOG_TAIL_BYTES = 20_000
# This matches gengap's own message, or the line that follows the indented frames of a traceback.
_ERROR = re.compile(
    r'^(Error: .*)|^  File ".*\n(?: .*\n)*(?!KeyboardInterrupt)(\S.*)', re.MULTILINE
)


class Standing(NamedTuple):
    state: str
    detail: str = ""
    warnings: Sequence[str] = ()
    progress: Progress | None = None

    @property
    def trained(self) -> float:
        """The share of its training that is done."""
        if self.progress:
            return self.progress.steps / self.progress.total
        return float(self.state in (*FINISHED, "to evaluate"))


def report(design: Design) -> str:
    """Counts per task and agent, then the runs of which there is more to say."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    details: dict[str, list[str]] = {heading: [] for heading in (*STATES, "warnings")}
    stored = StoredStudy(design)
    for run in design.runs:
        state, detail, warnings, _ = standing(stored, run)
        counts[run.task, run.agent][state] += 1
        details[state] += [f"{run.path}: {detail}"] if detail else []
        details["warnings"] += [f"{run.path}: {warning}" for warning in warnings]
    total = sum(counts.values(), Counter[str]())
    lines = [f"{design.study.name}: {total['done']} of {total.total()} runs done", ""]
    lines += _table(counts)
    for heading, entries in details.items():
        if entries:
            lines += ["", f"{heading.capitalize()}:", *(f"  {e}" for e in entries[:MAX_LISTED])]
        if len(entries) > MAX_LISTED:
            lines.append(f"  and {len(entries) - MAX_LISTED} more")
    return "\n".join(lines)


def standing(stored: StoredStudy, run: Run, since: float = 0) -> Standing:
    """Results that are not current count for nothing, nor do errors from before `since`."""
    if not (policy := stored[run].policy):
        return _evaluation(stored, run, since)
    if not (problem := stored.why_lacking("train", run)):
        facts = policy.finished.read_facts()
        if facts["status"] == "diverged":
            return Standing("diverged", f"{facts['cause']} at step {facts['steps']:,}")
        return _evaluation(stored, run, since)._replace(warnings=facts["warnings"])
    progress = Progress.read(policy.work.progress)
    if policy.is_under_way():
        return Standing("under way", str(progress or "starting"), progress=progress)
    if error := last_error(stored.design.layout.log("train", run), since):
        return Standing("failed", error)
    if progress:
        where = f"at {progress.steps:,} of {progress.total:,} steps"
        return Standing("interrupted", where, progress=progress)
    return Standing("waiting", "" if problem == MISSING else problem)


def _evaluation(stored: StoredStudy, run: Run, since: float) -> Standing:
    if not (problem := stored.why_lacking("evaluate", run)):
        return _search(stored, run, since)
    log, jobs = stored.design.layout.log("evaluate", run), stored.design.study.evaluation.jobs
    parts = [log.with_suffix(f".{part}-of-{jobs}.log") for part in range(1, jobs + 1)]
    errors = (last_error(each, since) for each in (parts if jobs > 1 else [log]))
    if error := next(filter(None, errors), None):
        return Standing("failed", error)
    return Standing("to evaluate", "" if problem == MISSING else problem)


def _search(stored: StoredStudy, run: Run, since: float) -> Standing:
    if not (problem := stored.why_lacking("explore", run)):
        return Standing("done")
    if error := last_error(stored.design.layout.log("explore", run), since):
        return Standing("failed", error)
    return Standing("to evaluate", f"its search: {problem}")


def last_error(log: Path, since: float = 0) -> str | None:
    try:
        if log.stat().st_mtime < since:
            return None
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _LOG_TAIL_BYTES))
            text = file.read().decode(errors="replace")
    except FileNotFoundError:
        return None
    errors = [own or raised for own, raised in _ERROR.findall(text)]
    return f"{errors[-1]:.200} (see {log})" if errors else None


def _table(counts: dict[tuple[str, str], Counter[str]]) -> list[str]:
    rows: list[tuple[str, ...]] = [("task", "agent", *STATES)]
    rows += [(*names, *(str(count[state]) for state in STATES)) for names, count in counts.items()]
    return aligned(rows, names=2)


def aligned(rows: Sequence[Sequence[str]], names: int) -> list[str]:
    """The rows as lines. The first `names` columns are aligned left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ("<" * names).ljust(len(widths), ">")
    return [
        "  ".join(f"{cell:{side}{n}}" for cell, side, n in zip(row, sides, widths, strict=True))
        for row in rows
    ]
