"""Tables to `\\input` into a paper. They need the booktabs package."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from gengap.analysis.core.standings import BEST, NOISE, UNTESTED
from gengap.analysis.core.table import Table
from gengap.analysis.tables.instances import INSIDE, OUTSIDE, regimes_table
from gengap.analysis.tables.metrics import METRICS, metrics_table
from gengap.analysis.tables.overall import overall_table
from gengap.report.findings.tested import doing_nothing, training_steps
from gengap.report.view import View
from gengap.report.words import by_text, listed, number, sentence

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # these would extend a `\\`
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
)
_MARKS = (
    "Bold: the best over the family. Underlined: not behind it beyond noise, after the correction "
    "for many comparisons"
)
LATEX: dict[Table, Callable[[View], str]] = {}
"""By table, the function that sets it in LaTeX."""


def latex(table: Table) -> Callable[[Callable[[View], str]], Callable[[View], str]]:
    """Declare that a function of the study's view sets `table` in LaTeX."""
    return lambda function: LATEX.setdefault(table, function)


def table_files(table: Table) -> list[str]:
    """The CSV file, and then the LaTeX file if the table has one."""
    return [f"tables/{table.name}.csv", *[f"tables/{table.name}.tex"] * (table in LATEX)]


def escape(text: object) -> str:
    return str(text).translate(_ESCAPES)


@latex(overall_table)
def overall_tex(study: View) -> str:
    header = ["Task", "Agent", "Nominal", "Overall", _heading(study), "Nominal rank", "Rank"]
    lines = [_row(header)]
    for view in study.views_in("overall"):
        lines.append(r"\midrule")
        rows = view.rows("overall")
        for row in rows.itertuples():
            best = row.best if rows["rank"].count() > 1 else ""
            scores = [
                _cell(view.scored(row.nominal)),
                _cell(view.scored(row.overall), row.estimated, best),
            ]
            ranks = [
                _cell("none" if pd.isna(rank) else str(rank))
                for rank in (row.nominal_rank, row.rank)
            ]
            names = [escape(view.task), escape(view.agent(row.agent))]
            lines.append(_row([*names, *scores, _interval(view, row), *ranks]))
    marks = [_MARKS] * (len(study.agents) > 1)
    return _table("llrrrrr", lines, [*marks, *_notes(study, "overall")])


@latex(metrics_table)
def metrics_tex(study: View) -> str:
    """The metrics paper's Table 2, with R0 above it.

    Nothing is marked as best: the smallest gap may belong to an agent that fails everywhere.
    """
    agents, width = study.agents, 1 + 2 * len(study.agents)
    lines = [
        _row(["", *(rf"\multicolumn{{2}}{{c}}{{{escape(study.agent(a))}}}" for a in agents)]),
        _row(["Task", *[r"$\mu$", r"$\sigma$"] * len(agents)]),
    ]
    measure = " or ".join(dict.fromkeys(view.measure for view in study.tasks))
    for metric in (None, *METRICS):
        title = metric.capitalize() if metric else f"Nominal {measure} $R_0$"
        lines += [r"\midrule", _row([rf"\multicolumn{{{width}}}{{c}}{{{title}}}"]), r"\midrule"]
        for view in study.views_in("metrics"):
            size = view.size("return") if metric in (None, "difference") else 100
            cells = {(row.agent, row.metric): row for row in view.rows("metrics").itertuples()}
            line = [escape(view.task)]
            for agent in agents:
                if (row := cells.get((agent, metric or METRICS[0]))) is None:
                    line += ["", ""]
                elif metric:
                    line += [
                        _cell(number(row.mean, 3, size), row.estimated),
                        _cell(number(row.std, 3, size)),
                    ]
                else:
                    line += [_cell(view.returned(row.r0)), ""]
            lines.append(_row(line))
    table = study.tables["metrics"]
    floors = [
        f"{row.task}, {study.agent(row.agent)}: {row.floored} of the decibel values stopped at -30"
        for row in table[table["floored"] > 0].itertuples()
    ]
    return _table("l" + "r" * (width - 1), lines, [*_notes(study, "metrics"), *floors])


@latex(regimes_table)
def regimes_tex(study: View) -> str:
    """Each agent's score inside and outside the ranges of a randomised training."""
    regimes = [rf"\multicolumn{{2}}{{c}}{{{regime.capitalize()}}}" for regime in (INSIDE, OUTSIDE)]
    lines = [_row(["", "", *regimes]), _row(["Task", "Agent", *["Mean", _heading(study)] * 2])]
    for view in study.views_in("regimes"):
        for trained, rows in view.rows("regimes").groupby("ranges_of", sort=False):
            ranges = {name: view.trained_range(trained, name) for name in view.parameters}
            inside = listed(view.setting(name, *ends) for name, ends in ranges.items() if ends)
            heading = escape(f"{view.agent(trained)} trained on {inside}")
            lines += [r"\midrule", _row([rf"\multicolumn{{6}}{{l}}{{\emph{{{heading}}}}}"])]
            for agent, own in rows.groupby("agent", sort=False):
                line = [escape(view.task), escape(view.agent(agent))]
                for row in own.set_index("regime").loc[[INSIDE, OUTSIDE]].itertuples():
                    line += [
                        _cell(view.scored(row.score), row.estimated, row.best),
                        _interval(view, row),
                    ]
                lines.append(_row(line))
    marks = [_MARKS.replace("over the family", "in its column")] * (len(study.agents) > 1)
    return _table("llrrrr", lines, [*marks, *_notes(study, "regimes")])


def _cell(spelled: str, estimated: bool = False, best: str = "") -> str:
    """`spelled` is a number as `number` gives it, and `best` its entry in the column `best`."""
    if spelled == "none":
        return "--"
    digits, _, exponent = spelled.replace(",", "{,}").partition("e")
    text = digits + (rf" \times 10^{{{int(exponent)}}}" if exponent else "")
    mark = r"\mathbf" if best == BEST else r"\underline" if best in (NOISE, UNTESTED) else ""
    return "$" + r"\approx " * estimated + (f"{mark}{{{text}}}" if mark else text) + "$"


def _heading(study: View) -> str:
    return escape(sentence(study.interval_name))


def _interval(view: View, row: Any) -> str:
    if pd.isna(row.low):
        return "--"
    return f"{_cell(view.scored(row.low))} to {_cell(view.scored(row.high))}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _notes(study: View, name: str) -> Iterator[str]:
    if study.tables[name]["estimated"].any():
        yield "Approximate values are estimates from a budget of instances"
    if steps := training_steps(study, study.agents):
        yield steps.removesuffix(".")
    if floors := [f"{x} on {view.task}" for view in study.tasks if (x := doing_nothing(view))]:
        yield f"At nominal, doing nothing earns {listed(floors)}"
    if costs := [view.task for view in study.tasks if view.family.lower_is_better]:
        yield f"Lower is better on {listed(costs)}"
    for view in study.views_in(name):
        rows = view.rows(name)
        noted = rows.loc[rows["note"] != "", ["agent", "note"]].drop_duplicates().to_numpy()
        for note, agents in by_text((view.agent(agent), [note]) for agent, note in noted).items():
            yield f"{view.task}, {listed(agents)}: {note}"


def _table(layout: str, lines: Sequence[str], notes: Sequence[str]) -> str:
    footer = [rf"\par{{\footnotesize {escape(note)}.\par}}" for note in notes]
    start = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{layout}}}", r"\toprule"]
    return "\n".join([*start, *lines, r"\bottomrule", r"\end{tabular}", *footer, ""])
