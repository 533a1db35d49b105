"""What a table's or a figure's declaration says, and the conditions that several share."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from gengap.model.family import Family
from gengap.model.scope import Scope
from gengap.model.settings import AnalysisSettings

Condition = Callable[[Scope, AnalysisSettings], bool]


def always(scope: Scope, settings: AnalysisSettings) -> bool:
    return True


def several_agents(scope: Scope, settings: AnalysisSettings) -> bool:
    return len(scope.train_on) > 1


def any_family(test: Callable[[Family], bool]) -> Condition:
    return lambda scope, settings: any(map(test, scope.families.values()))


with_nominal = any_family(lambda family: family.nominal is not None)


@dataclass(frozen=True)
class Output:
    name: str
    function: str
    """As `module:function`, so that listing the outputs imports neither pandas nor matplotlib."""
    title: str
    caption: str
    applies: Condition = always

    def make(self, *arguments: Any) -> Any:
        return resolve_name(self.function)(*arguments)


@dataclass(frozen=True)
class Table(Output):
    """Its function takes an `Analysis` and returns a DataFrame."""

    latex: str | None = None
    """The `module:function` that turns that DataFrame into LaTeX."""

    @property
    def files(self) -> list[str]:
        return [f"tables/{self.name}.csv", *[f"tables/{self.name}.tex"] * bool(self.latex)]


@dataclass(frozen=True)
class Figure(Output):
    category: str = "Family"

    @property
    def files(self) -> list[str]:
        return [f"figures/{self.name}.png", f"figures/{self.name}.pdf"]
