"""What the tables say, in plain words. A topic is a heading and a source of sentences."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gengap.report.findings import (
    breaks,
    caveats,
    learning,
    preference,
    requirements,
    robots,
    searches,
    selection,
    tested,
)
from gengap.report.view import View

Topics = dict[str, Callable[[View], Iterable[str]]]

# The page gives these questions a picture, or treats them apart.
REQUIREMENTS, TRAINING = "Requirements", "What training bought"
PREFER, BREAKS = "Which to prefer", "Where it breaks"
SAFE, WORST_CASE = "What is safe", "The worst case"
PASSES, BLAME = "What passes", "What is to blame"

OF_A_SEARCH: Topics = {
    SAFE: searches.safe_ranges,
    WORST_CASE: searches.worst_cases,
    PASSES: searches.passing,
    BLAME: searches.blame,
}
OF_A_TASK: Topics = {
    "What was tested": tested.on_task,
    REQUIREMENTS: requirements.tally,
    PREFER: preference.on_task,
    "Held out and chosen": selection.on_choices,
    TRAINING: learning.on_task,
    "Take care": caveats.screening,
    BREAKS: breaks.on_task,
    **OF_A_SEARCH,
    "How it moves": robots.motion,
}
WITHOUT_A_STUDY: Topics = {
    "What was tested": tested.searched_space,
    **OF_A_SEARCH,
}
OF_SEVERAL_TASKS: Topics = {
    "What was tested": tested.over_tasks,
    REQUIREMENTS: requirements.tally,
    PREFER: preference.over_tasks,
    "Held out and chosen": selection.on_choices,
    TRAINING: learning.over_tasks,
    "Take care": caveats.screening_over_tasks,
    BREAKS: breaks.over_tasks,
    PASSES: searches.over_tasks,
}
HEADINGS = list(OF_A_TASK | OF_SEVERAL_TASKS)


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
        return " ".join([*self.doubts, self.headline, *self.topics.get(REQUIREMENTS, [])[:1]])

    def __str__(self) -> str:
        lines = (f"{heading}: {' '.join(texts)}" for heading, texts in self.topics.items())
        return "\n".join([*self.doubts, self.headline, *lines])


def doubts_by_agent(view: View) -> list[tuple[str, dict[str, list[str]]]]:
    """The policies that do no better than doing nothing, judged on the instances or else on the
    search. Each agent has one sentence, and the sentences behind it with their tasks."""
    judge = (caveats if view.scope.scored else searches).no_better_than_nothing
    found: dict[str, dict[str, list[str]]] = {agent: {} for agent in view.agents}
    for task in [view] if view.is_task else view.tasks:
        for agent, text in judge(task):
            found[agent][text] = [task.task]

    def summary(agent: str, texts: dict[str, list[str]]) -> str:
        tasks = f"{len(texts)} of {len(view.tasks)} tasks"
        many = f"{view.agent(agent)} does little or no better than doing nothing on {tasks}."
        return many if len(texts) > 1 else next(iter(texts))

    return [(summary(agent, texts), texts) for agent, texts in found.items() if texts]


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
    doubts = [summary for summary, _ in doubts_by_agent(view)]
    doubts += [caveats.MISMATCH] * bool(doubts)
    return Answer(headline, {heading: texts for heading, texts in said.items() if texts}, doubts)
