"""A study as analysis and the report know it: `scope.json`."""

from typing import Any, Literal, Self

from gengap.spec.family import Family
from gengap.spec.fields import Section
from gengap.spec.search import SearchSettings
from gengap.spec.split import TEST

UNKNOWN = "unknown"


class Scope(Section):
    """What was tested, whether by a study or by the makers of a score table.

    It is known before any run, so it also decides which tables and figures there will be.
    """

    format: Literal[1, 2, 3] = 3
    families: dict[str, Family]
    """Each task's family."""
    train_on: dict[str, str]
    """Every agent's `train_on`. It is `UNKNOWN` for an agent that the study did not train."""
    ranges: dict[str, dict[str, dict[str, tuple[Any, Any]]]] = {}
    """By agent, task and parameter, for `train_on: random`. Equal ends mean a fixed value."""
    steps: dict[str, int] = {}
    """By trained agent: the steps of each of its policies."""
    oracles: tuple[str, ...] = ()
    """The agents that are told the true value of a parameter."""
    fixed: tuple[str, ...] = ()
    """The agents that are one policy on every seed, rather than a method of making policies."""
    floors: dict[str, float] = {}
    """By task, where it was measured: the better nominal return of zero and of random actions."""
    recorded: tuple[str, ...] = ()
    """The episodes' columns that say what happened in them, besides the return."""
    transfer: bool = False
    """Whether every policy of `train_on: each` is played on every instance."""
    snapshots: dict[str, tuple[int, ...]] = {}
    """By agent that has any: the steps at which its policy is scored, the last one included."""
    sweeps: dict[str, tuple[str, ...]] = {}
    """The members of each sweep."""
    selected: tuple[str, ...] = ()
    """The sweeps of which each seed is given one member, or one snapshot of a member."""
    parents: dict[str, dict[str, tuple[str, str]]] = {}
    """By agent with `start_from`, and by its task: the task and the agent that it starts from."""
    sources: dict[str, int] = {}
    """By agent with `train_on: sources`: how many it has."""
    search: SearchSettings | None = None
    """Set if each policy's family was searched."""
    scored: bool = True
    """Whether the families' own instances were played. `gengap explore` only searches."""
    curves: bool = False
    """Whether there are learning curves."""

    def undecided(self) -> dict[str, tuple[str, ...]]:
        """The members of each selected sweep. A `reported` scope has none left."""
        return {name: members for name, members in self.sweeps.items() if name in self.selected}

    def reported(self) -> Self:
        """What the report speaks of: the test instances, and one agent for each selected sweep."""
        agents = {x: name for name, members in self.undecided().items() for x in members}

        def renamed(by_agent: dict[str, Any]) -> dict[str, Any]:
            return {agents.get(name, name): value for name, value in by_agent.items()}

        return self.model_copy(
            update={
                "families": {task: family.part(TEST) for task, family in self.families.items()},
                "train_on": renamed(self.train_on),
                "ranges": renamed(self.ranges),
                "sources": renamed(self.sources),
                "oracles": tuple(renamed(dict.fromkeys(self.oracles))),
                "fixed": tuple(name for name in self.fixed if name not in agents),
                "steps": renamed(self.steps),
                "parents": renamed(self.parents),
                "snapshots": {name: x for name, x in self.snapshots.items() if name not in agents},
                "sweeps": {name: x for name, x in self.sweeps.items() if name not in self.selected},
            }
        )

    def unstyled_json(self) -> str:
        """The scope without labels and units, which are in `style.json` and change no table."""
        shown = {"axes": {"__all__": {"label", "unit", "stock"}}}
        return self.model_dump_json(exclude={"families": {"__all__": shown}})
