"""The few numbers that stand under the headline of a task with one agent."""

from collections.abc import Iterator

import pandas as pd

from gengap.report.findings import robots, searches
from gengap.report.view import View
from gengap.report.words import number, percent
from gengap.search.bound import CONFIDENCE, rounded_up


def key_figures(view: View) -> Iterator[tuple[str, str]]:
    """Each is a number, and the words that go on from it."""
    if len(view.agents) > 1:
        return
    if len(rows := searches.searched(view)):
        yield from _of_search(view, rows)
    for _, nominal, overall in robots.falls(view):
        words = (
            f"of episodes end in a fall over the whole family, and {percent(nominal)} at nominal"
        )
        yield percent(overall), words


def _of_search(view: View, rows: pd.DataFrame) -> Iterator[tuple[str, str]]:
    if rows["failure_bound"].notna().all():
        whose = "the" if len(rows) == 1 else "each seed's own"
        shape = "range" if len(view.parameters) == 1 else "box"
        words = f"of episodes fail inside {whose} safe {shape}, with {CONFIDENCE:.0%} confidence"
        yield f"At most {rounded_up(rows['failure_bound'].max())}", words
    else:
        yield "No range", "was confirmed as safe" + " on every seed" * (len(rows) > 1)
    if rows["threshold"].notna().all():
        yield f"About {searches.share(rows)}", f"{searches.EVERYWHERE} pass"
    case, measure = searches.worst_case(view, rows), searches.measure(view)
    if pd.notna(case["return"]):
        nominal = rows.set_index("seed")["nominal_return"][case["seed"]]
        words = f"is the mean {measure} in the worst case, against {number(nominal)} at nominal"
        yield number(case["return"]), words
