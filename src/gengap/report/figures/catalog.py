"""Every figure, by name."""

from gengap.report.figures import (
    adaptation,
    curves,
    maps,
    parameters,
    searches,
    sources,
    standings,
    training,
)
from gengap.report.figures.figure import DECLARED, Figure
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings

_MODULES = (standings, adaptation, sources, searches, parameters, maps, training, curves)
"""In the order of the report."""

FIGURES = {
    each.name: each
    for module in _MODULES
    for each in DECLARED
    if each.panels.__module__ == module.__name__
}


def figures_of(scope: Scope, settings: AnalysisSettings) -> list[Figure]:
    return [each for each in FIGURES.values() if each.applies(scope, settings)]
