"""The page's answer, question by question: each has its sentences and one picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gengap.report.figures.figure import Figure
from gengap.report.findings import BREAKS, HEADINGS, REQUIREMENTS, SAFE, WORST_CASE, Answer
from gengap.report.page.films import Film
from gengap.report.page.svg import Drawn, Painter


@dataclass(frozen=True)
class Question:
    heading: str
    overview: list[str]
    """The sentences about the whole study."""
    by_task: dict[str, list[str]]
    pictures: list[Drawn]
    """One picture, or one for the whole study and then one for a task that is shown alone."""
    films: Sequence[Film]

    @property
    def is_unfolded(self) -> bool:
        """Whether the tasks' sentences are in plain sight: if they are few, and say much more."""
        return len(self.by_task) <= 3 and (self.heading == REQUIREMENTS or not self.overview)

    @property
    def is_about_limits(self) -> bool:
        return self.heading in (SAFE, BREAKS)


def questions_of(
    overview: Answer,
    answers: Mapping[str, Answer],
    figures: Sequence[Figure],
    films: Sequence[Film],
    painter: Painter,
) -> list[Question]:
    """Of the figures that answer a question, the first in the catalogue is shown."""
    questions = []
    for heading in HEADINGS:
        by_task = {task: x.topics[heading] for task, x in answers.items() if heading in x.topics}
        said, own = overview.topics.get(heading, []), films if heading == WORST_CASE else ()
        if not (said or by_task or own):
            continue
        pictures = []
        for whole in (True, False):
            fitting = (x for x in figures if x.answers == heading and x.whole == whole)
            pictures += [next((x for x in map(painter.figure, fitting) if x.panels), None)]
        questions.append(Question(heading, said, by_task, list(filter(None, pictures)), own))
    return questions
