"""`report.html`: the answers first, then the evidence, then every detail. One offline file."""

from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from gengap.analysis.catalog import tables_of
from gengap.report.figures.catalog import figures_of
from gengap.report.findings import answer, caveats, doubts_by_agent, glance
from gengap.report.latex import table_files
from gengap.report.page import conditions, downloads, tables
from gengap.report.page.films import Videos, films_of
from gengap.report.page.questions import questions_of
from gengap.report.page.svg import Painter
from gengap.report.view import View
from gengap.report.words import by_text

MAX_BYTES = 9_000_000
"""Copies of the PDF and CSV files go into the page, the smallest first, until it is this large."""
_COPIES = "<!-- copies -->"


def render_page(
    study: View, directory: Path, title: str, provenance: Mapping[str, str], videos: Videos
) -> str:
    """The tables, figures and videos must be in `directory` already: the page links to them."""
    painter, scope, settings = Painter(study), study.scope, study.settings
    answers = {view.task: answer(view) for view in study.tasks}
    overview = answer(study) if len(answers) > 1 else next(iter(answers.values()))
    figures, declared = figures_of(scope, settings), tables_of(scope, settings)
    questions = questions_of(
        overview, answers, figures, films_of(study, directory, videos), painter
    )
    used = {each.declared for question in questions for each in question.pictures}
    rest = {each: each.place_in(scope) for each in figures if each not in used}
    drawn = [(place, painter.figure(each)) for each, place in rest.items() if place != "file"]
    scored = study.tasks if scope.scored else []
    page = (
        _environment(list(answers))
        .get_template("page.html")
        .render(
            title=title,
            overview=overview,
            answers=answers,
            key_figures={view.task: list(glance.key_figures(view)) for view in study.tasks},
            mismatches=doubts_by_agent(study),
            causes=caveats.MISMATCH,
            absences=by_text((view.task, caveats.absences(view)) for view in scored),
            questions=questions,
            conditions=conditions.of_study(study),
            limits=by_text((view.task, caveats.limits(view)) for view in scored),
            figures=[(place, each) for place, each in drawn if each.panels],
            tables=[tables.shown(each, study) for each in declared if each.place != "file"],
            every_figure=figures,
            every_table=declared,
            methods=caveats.methods(study),
            provenance=provenance,
            panel_styles=painter.css(),  # This comes last, after every panel is drawn.
        )
    )
    room = MAX_BYTES - len(page.encode())
    return page.replace(_COPIES, downloads.copies(study, directory, figures, declared, room))


def _environment(tasks: list[str]) -> Environment:
    """An element names its tasks by their numbers, because their names are the user's."""
    environment = Environment(
        loader=PackageLoader("gengap.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = {task: str(number) for number, task in enumerate(tasks)}
    environment.filters["numbers"] = lambda some: " ".join(numbers.get(x, "all") for x in some)
    environment.filters["files"] = table_files
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
