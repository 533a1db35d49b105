"""When a table or a figure applies.

A condition sees only the scope and the settings, because a dry run must list the files before any
episode exists.
"""

from collections.abc import Callable

from gengap.spec.family import Family
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings

ALL_TASKS = "all tasks"
"""The task of the rows that pool every task."""

Condition = Callable[[Scope, AnalysisSettings], bool]


def always(scope: Scope, settings: AnalysisSettings) -> bool:
    return True


def several_agents(scope: Scope, settings: AnalysisSettings) -> bool:
    return len(scope.train_on) > 1


def any_family(test: Callable[[Family], bool]) -> Condition:
    return lambda scope, settings: any(map(test, scope.families.values()))


with_nominal = any_family(lambda family: family.nominal is not None)
several_parameters = any_family(lambda family: len(family.varying()) > 1)


def searched(scope: Scope, settings: AnalysisSettings) -> bool:
    return scope.search is not None


def searched_in_pairs(scope: Scope, settings: AnalysisSettings) -> bool:
    return searched(scope, settings) and several_parameters(scope, settings)


def randomised(scope: Scope, settings: AnalysisSettings) -> bool:
    return "random" in scope.train_on.values()


def adaptive(scope: Scope, settings: AnalysisSettings) -> bool:
    return scope.curves and "adaptive" in scope.train_on.values()


def pooled(scope: Scope, settings: AnalysisSettings) -> bool:
    """Whether there are several tasks, whose scores can be averaged."""
    score, normalize = settings.score, settings.normalize
    families = [score.on(each) if score else each for each in scope.families.values()]
    if len(families) < 2 or len({family.lower_is_better for family in families}) > 1:
        return False
    if normalize.baseline is not None:
        return True
    first, *others = {(family.lowest_return, family.highest_return) for family in families}
    return not others and (None not in first or normalize.range is not None)
