"""What a table cannot say about itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gengap.errors import GengapError
from gengap.ingest.tabular import REMARKS, Source, column_name
from gengap.spec.family import SCALE

ROLES = ("task", "agent", "seed", "instance", "episode", "score", "weight", "nominal", "fault")
RENAMED = {name: f"{name}_parameter" for name in (*ROLES, *SCALE)}
"""What a parameter is called whose own name is taken, as `weight` is by an instance's chance."""


@dataclass
class Options:
    """The options of `gengap analyze` and `gengap plan`, whose help describes each."""

    columns: Mapping[str, str] = field(default_factory=dict)
    parameters: Sequence[str] = ()
    ignore: Sequence[str] = ()
    record: Sequence[str] = ()
    where: Any = ()
    """Pairs of a column and a value. A row is kept if each of those columns has such a value."""
    select: Any = ()
    """Pairs of a new agent's name and a pattern for the agents that it is chosen from."""
    at: float | None = None
    nominal: str | None = None
    lower_is_better: bool | None = None
    lowest_return: float | None = None
    highest_return: float | None = None
    """The default of these three is what the table's columns of the same names say."""
    instances: Source | None = None
    partial: bool = False
    decimal: str | None = None
    sheet: str | None = None
    note: Callable[[str], None] = lambda text: None  # It is told what was left out.
    built_in_floors: bool = False

    def __post_init__(self) -> None:
        self.columns = {role: column_name(x) for role, x in _pairs(self.columns, "ROLE=NAME")}
        self.where = _pairs(self.where, "COLUMN=VALUE")
        self.select = _pairs(self.select, "NAME=AGENTS", str)
        names = map(column_name, self.parameters)
        self.parameters = [RENAMED.get(name, name) for name in names]


def _pairs(
    given: Any, form: str, spell: Callable[[Any], str] = column_name
) -> list[tuple[str, Any]]:
    """From a dict, or from texts like `a=b`. A list of values gives a pair for each."""
    items = given.items() if isinstance(given, Mapping) else given
    pairs = [item.partition("=")[::2] if isinstance(item, str) else item for item in items]
    for key in (key for key, value in pairs if not str(value)):
        raise GengapError(f"write {form}, not {key!r}")
    return [(spell(key), x) for key, value in pairs for x in np.ravel(value).tolist()]


def unexplained(table: pd.DataFrame, options: Options) -> list[str]:
    """The columns that have no role, and that no option names."""
    named = [*options.parameters, *options.columns.values(), *map(column_name, options.record)]
    return [name for name in table if name not in (*ROLES, *SCALE, *REMARKS, *named)]
