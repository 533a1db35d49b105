"""The live view of a study: redrawn in place on a terminal, and elsewhere a line now and then."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from statistics import fmean
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from gengap.pipeline.monitor.overview import Monitor, Overview
from gengap.pipeline.monitor.status import FINISHED
from gengap.training.progress import duration

LINE_SECONDS = 15, 600
"""The first pause between two lines, which grows by half each time, and the longest."""
BUSY_SHARE = 0.03
"""The share of one core that the view may spend on reading a large study's files."""
_RETURNS_IN_A_LINE = 3


class LiveView:
    def __init__(self, file: TextIO, *, live: bool = True) -> None:
        self._console = Console(file=file, markup=False, highlight=False, emoji=False)
        self._live = live and file.isatty() and not self._console.is_dumb_terminal
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def show(
        self, monitor: Monitor, until: Callable[[Overview], bool] = lambda overview: False
    ) -> None:
        """Show the study's progress until `close` is called, or `until` holds for an overview."""
        pause, line_due, said = float(LINE_SECONDS[0]), time.monotonic(), ""
        with ExitStack() as stack:
            live = Live(
                console=self._console,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            if self._live:
                stack.enter_context(live)
            while True:
                closing, began = self._closing.is_set(), time.thread_time()
                overview = monitor.look()
                last = closing or until(overview)
                if self._live:
                    live.update(picture(overview, self._console.height - 5, last), refresh=True)
                elif (last or time.monotonic() >= line_due) and said != _line(overview, last):
                    self.say(said := _line(overview, last))
                    line_due, pause = time.monotonic() + pause, min(1.5 * pause, LINE_SECONDS[1])
                if last:
                    return
                self._closing.wait(max(1, (time.thread_time() - began) / BUSY_SHARE))

    def show_meanwhile(self, monitor: Monitor) -> None:
        self._thread = threading.Thread(target=self.show, args=[monitor], daemon=True)
        self._thread.start()

    def close(self) -> None:
        """End the view, after it has shown the final state."""
        self._closing.set()
        if self._thread:
            self._thread.join()


def headline(overview: Overview, last: bool = False) -> str:
    states = overview.states
    done = sum(states[state] for state in FINISHED)
    parts = [f"{overview.name}: {done:,} of {states.total():,} runs done"]
    parts[0] += f" ({states['diverged']:,} diverged)" if states["diverged"] else ""
    others = ("to evaluate", "under way", "interrupted", "failed")
    parts += [f"{states[state]:,} {state}" for state in others if states[state]]
    if not last and done == states.total():
        parts.append("working on the results")
    elif not last and (overview.seconds_left or 0) >= 1:
        parts.append(f"about {duration(overview.seconds_left or 0)} left")
    return ", ".join(parts)


def picture(overview: Overview, height: int, last: bool = False) -> RenderableType:
    """A row for each task and agent. Where they do not fit, the active ones come first."""
    table = Table(box=None, pad_edge=False)
    for heading in ("task", "agent", "trained"):
        table.add_column(heading, no_wrap=True)
    for heading in ("done", "under way", "failed", "return"):
        table.add_column(heading, justify="right", no_wrap=True)

    def idleness(key: tuple[str, str]) -> list[bool]:
        return [not overview.groups[key].states[x] for x in ("under way", "failed", "waiting")]

    shown = set(sorted(overview.groups, key=idleness)[: max(height, 1)])
    for key, group in overview.groups.items():
        if key in shown:
            states = group.states
            table.add_row(
                *map(Text, key),
                ProgressBar(total=1, completed=round(group.share, 6), width=16),
                f"{sum(states[state] for state in FINISHED)}/{states.total()}",
                str(states["under way"] or ""),
                Text(str(states["failed"] or ""), style="red"),
                f"{fmean(group.scores):.4g}" if group.scores else "",
            )
    hidden = len(overview.groups) - len(shown)
    more = [Text(f"and {hidden:,} more")] if hidden else []
    return Group(table, *more, Text(headline(overview, last), style="bold"))


def _line(overview: Overview, last: bool) -> str:
    latest = [
        f"{task}/{agent} {fmean(group.scores):.4g}"
        for (task, agent), group in overview.groups.items()
        if group.states["under way"] and group.scores
    ]
    returns = f"; returns: {', '.join(latest[:_RETURNS_IN_A_LINE])}" if latest else ""
    return headline(overview, last) + returns
