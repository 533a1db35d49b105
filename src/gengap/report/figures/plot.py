"""One panel of a figure, and the marks that several figures share."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter
from matplotlib.transforms import offset_copy

from gengap.report.view import View
from gengap.report.words import number, shorten

GREY = "#555555"
HOLLOW: dict[str, Any] = {"marker": "o", "mfc": "white", "ls": ""}
NOMINAL_LINE: dict[str, Any] = {"color": GREY, "ls": ":", "lw": 1}
_MOST_THRESHOLDS = 4
"""More lines than this would hide the curves, so a shade spans them."""
_DECIDING = "#b00020"
_THRESHOLD: dict[str, Any] = {"lw": 0.9, "ls": "-."}
_BESIDE: dict[str, Any] = {"size": "small", "va": "center"}
MAX_MARKERS = 40
"""A curve of more points gets a marker on some of them only."""
_STRETCHES = 200
"""A long curve is cut into so many stretches, each about as wide as its line."""
_LEAST_SPAN = 0.1
"""An axis spans at least this share of its values, so that what is flat looks flat."""

Side = Literal["x", "y"]


@dataclass(frozen=True)
class Panel:
    """What a figure's function yields. Its title is the task's name, followed by `about`."""

    draw: Callable[["Plot"], None]
    xlabel: str = ""
    ylabel: str = ""
    about: str = ""
    subtitle: str = ""
    rows: Sequence[str] = ()
    """Labels for y = 0, 1, ..., from the top. They also set the panel's height."""
    height: float | None = None
    """The panel's height in lines of text, where neither the style nor `rows` gives it."""


@dataclass
class Plot:
    """A panel's axes. Marks enter the legend as they are drawn, so it names no others."""

    axes: Axes
    view: View
    keys: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The legend: by label, the properties of a sample line."""
    room_right: float = 0
    """The room that marks need beyond the right edge, in font sizes."""
    tips: list[tuple[float, float, str]] | None = None
    """What the page shows when the pointer is near x and y. A file has none."""

    def key(self, label: str, **look: Any) -> None:
        """Name a mark in the legend. An agent of the same name keeps its own entry."""
        taken = label in map(self.view.agent, self.view.agents)
        self.keys[f"{label} (mark)" if taken else label] = {"color": GREY} | look

    def agent_key(self, agent: str) -> None:
        self.keys[self.view.agent(agent)] = self.view.look(agent)

    def tip(self, x: float, y: float, text: str) -> None:
        self.tip_each([x], [y], [text])

    def tip_each(self, x: Any, y: Any, texts: Iterable[str]) -> None:
        """A generator of texts costs nothing where no tips are wanted."""
        if self.tips is not None:
            tips = zip(x, y, texts, strict=False)
            self.tips += [tip for tip in tips if all(map(math.isfinite, tip[:2]))]

    def curve(self, agent: str, x: Any, y: Any, tips: Iterable[str] = (), **look: Any) -> None:
        """An agent's line, with a tip for each point."""
        x, y = np.asarray(x, float), np.asarray(y, float)
        if not np.isfinite(y).any():
            return
        look = self.view.look(agent) | {"ms": 3.5} | look
        every = 1 if len(x) <= MAX_MARKERS or look.get("ls") == "" else len(x) // 8
        look.setdefault("markevery", every)
        self.axes.plot(x, y, **look)
        self.agent_key(agent)
        self.tip_each(x, y, (f"{self.view.agent(agent)}: {text}" for text in tips))

    def band(
        self, agent: str, x: Any, low: Any, high: Any, label: str, joined: bool = True
    ) -> None:
        """A spread around an agent's curve: a shade, or a bar at each x if they are not joined."""
        x, low, high = (np.asarray(each, float) for each in (x, low, high))
        if not (high > low).any():
            return
        look = {"color": self.view.look(agent)["color"]}
        if joined:
            self.axes.fill_between(x, low, high, alpha=0.16, lw=0, **look)
        else:
            self.axes.vlines(x, low, high, alpha=0.3, lw=3, **look)
        self.key(label, alpha=0.2, lw=7, solid_capstyle="butt")

    def estimate(
        self, agent: str, y: float, value: float, low: float, high: float, **more: Any
    ) -> None:
        """A dot in an agent's colour, with its interval if it has one."""
        look: dict[str, Any] = {**self.view.look(agent), "marker": "o", "ms": 5, "ls": "", **more}
        if high > low:
            self.axes.plot([low, high], [y, y], color=look["color"], lw=1.8, solid_capstyle="butt")
            self.key(self.view.interval_name, lw=1.8)
        if np.isfinite(value):
            self.axes.plot(value, y, **look)

    def cover(
        self,
        side: Side,
        values: Any,
        least: float | None = None,
        within: tuple[float, float] = (-np.inf, np.inf),
    ) -> None:
        """Fit an axis to `values`. It spans at least `least`, and gains that `within` bounds."""
        if limits := span(values, least, within):
            margin = 0.05 * (limits[1] - limits[0])
            self.axes.set(**{f"{side}lim": (limits[0] - margin, limits[1] + margin)})

    def parameter_axis(self, side: Side, name: str) -> None:
        """Label an axis with a parameter's quantity and unit. Draw on it at `view.positions`."""
        about, axis = self.view.axis(name), getattr(self.axes, f"{side}axis")
        axis.set_label_text(shorten(self.view.quantity(name), 48))
        if about.categorical:
            step = -(-len(about.values) // 8)
            shown = about.values[::step]
            most = 10 if side == "y" else max(4, 44 // len(shown))
            words = [shorten(about.text(value), most) for value in shown]
            axis.set_ticks(range(0, len(about.values), step), words)
            self.axes.set(**{f"{side}lim": (-0.5, len(about.values) - 0.5)})
            return
        if about.log:
            self.axes.set(**{f"{side}scale": "log"})
            wide = about.bounds[1] > 300 * about.bounds[0]
            axis.get_major_locator().set_params(subs=(1,) if wide else (1, 2, 5), numticks=9)
            axis.set_minor_formatter(NullFormatter())
        elif about.whole or (about.values and all(float(x).is_integer() for x in about.values)):
            self.axes.locator_params(side, integer=True)
        axis.set_major_formatter(FuncFormatter(lambda value, _: number(about.shown(value), 4)))

    def thresholds(self, by_agent: Mapping[str, float], label: str) -> None:
        """The line that decides: one in each agent's colour, or one for all that would overlap."""
        values = np.array(list(by_agent.values()))
        if len(values) and np.ptp(values) <= 0.003 * np.abs(values).max():
            value, frame = values.mean(), self.axes.get_yaxis_transform()
            self.axes.axhline(value, color=_DECIDING, zorder=1.5, **_THRESHOLD)
            self.key(label, color=_DECIDING, **_THRESHOLD)
            place = offset_copy(frame, self.axes.get_figure(True), 3, 0, "points")
            self.axes.text(1, value, number(value), transform=place, c=_DECIDING, **_BESIDE)
            self.room_right = 0.4 + 0.6 * len(number(value))
        elif len(values) > _MOST_THRESHOLDS:
            look: dict[str, Any] = {"color": _DECIDING, "alpha": 0.15}
            self.axes.axhspan(values.min(), values.max(), lw=1, zorder=0.6, **look)
            self.key(f"{label} (range over agents)", lw=7, solid_capstyle="butt", **look)
        else:
            for agent, value in by_agent.items():
                color = self.view.look(agent)["color"]
                self.axes.axhline(value, color=color, zorder=1.5, **_THRESHOLD)
                self.key(label, **_THRESHOLD)

    def nominal_line(self, name: str) -> None:
        """Mark where a parameter on the x axis is nominal."""
        if (value := self.view.nominal(name)) is not None:
            self.axes.axvline(self.view.positions(name, [value])[0], zorder=1, **NOMINAL_LINE)
            self.key("nominal value", **NOMINAL_LINE)


def thinned(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The rows that shape a long curve: its ends, and each stretch's extremes in these columns."""
    if len(rows) <= 5 * _STRETCHES:
        return rows
    kept, stretches = {0, len(rows) - 1}, np.array_split(np.arange(len(rows)), _STRETCHES)
    for values in rows[list(columns)].fillna(np.inf).to_numpy(float).T:
        kept |= {x[pick(values[x])] for x in stretches for pick in (np.argmin, np.argmax)}
    return rows.iloc[sorted(kept)]


def span(
    values: Any, least: float | None = None, within: tuple[float, float] = (-np.inf, np.inf)
) -> tuple[float, float] | None:
    """The ends of an axis or a colour bar, as `Plot.cover` says. None without finite values."""
    values = np.asarray(values, float)
    if not (values := values[np.isfinite(values)]).size:
        return None
    low, high = values.min(), values.max()
    width = max(high - low, least or _LEAST_SPAN * np.abs(values).max() or 1)
    start = min((low + high - width) / 2, max(within[1], high) - width)
    start = max(start, min(within[0], low))
    return start, start + width
