"""What the tables say, in plain words. A topic is a heading and a source of sentences."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gengap.report.findings import (
    breaks,
    caveats,
    preference,
    requirements,
    robots,
    searches,
    selection,
    tested,
)
from gengap.report.view import View

Topics = dict[str, Callable[[View], Iterable[str]]]

OF_A_SEARCH: Topics = {
    "What passes": searches.passing,
    "What is to blame": searches.blame,
    "What is safe": searches.safe_ranges,
    "The worst case": searches.worst_cases,
}
OF_A_TASK: Topics = {
    "What was tested": tested.on_task,
    "Which to prefer": preference.on_task,
    "Held out and chosen": selection.on_choices,
    "Where it breaks": breaks.on_task,
    "How it moves": robots.motion,
    **OF_A_SEARCH,
    "Take care": caveats.screening,
    "Requirements": requirements.tally,
}
WITHOUT_A_STUDY: Topics = {
    "What was tested": tested.searched_space,
    **OF_A_SEARCH,
}
OF_SEVERAL_TASKS: Topics = {
    "What was tested": tested.over_tasks,
    "Which to prefer": preference.over_tasks,
    "Held out and chosen": selection.on_choices,
    "Where it breaks": breaks.over_tasks,
    "What passes": searches.over_tasks,
    "Take care": caveats.screening_over_tasks,
    "Requirements": requirements.tally,
}


@dataclass(frozen=True)
class Answer:
    headline: str
    topics: dict[str, list[str]]
    """The sentences under each heading. A topic with nothing to say is left out."""
    doubts: list[str]
    """What comes before the headline wherever this is read as text."""

    @property
    def brief(self) -> str:
        """The headline, and the count of failed requirements."""
        return " ".join([*self.doubts, self.headline, *self.topics.get("Requirements", [])[:1]])

    def __str__(self) -> str:
        lines = (f"{heading}: {' '.join(texts)}" for heading, texts in self.topics.items())
        return "\n".join([*self.doubts, self.headline, *lines])


def no_better_than_nothing(view: View) -> Iterable[str]:
    """Judged on the family's instances, or on the search where nothing else was played."""
    return (caveats if view.scope.scored else searches).no_better_than_nothing(view)


def answer(view: View) -> Answer:
    """The answer for one task, or for the whole study."""
    if not view.is_task and len(view.tasks) == 1:
        (view,) = view.tasks
    topics = OF_A_TASK if view.is_task else OF_SEVERAL_TASKS
    if not view.scope.scored:
        topics = WITHOUT_A_STUDY
    said = {heading: list(say(view)) for heading, say in topics.items()}
    preferred = preference.headline(view) if view.scope.scored else ""
    preferred += selection.lucky_leader(view) if preferred else ""
    headline = preferred or searches.headline(view) or breaks.headline(view)
    tasks = [view] if view.is_task else view.tasks
    doubts = [text for task in tasks for text in no_better_than_nothing(task)]
    doubts = [*doubts[:3], caveats.MISMATCH] if doubts else []
    return Answer(headline, {heading: texts for heading, texts in said.items() if texts}, doubts)
