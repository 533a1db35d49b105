"""What happened in the episodes besides their return: early ends, successes, energy."""

from dataclasses import replace

import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.measured import has_value
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.standings import nominal_score, overall_score
from gengap.analysis.core.table import table
from gengap.spec.measure import Measure
from gengap.spec.settings import AnalysisSettings

_SUCCESSES = ("is_success", "success")
"""The usual keys of `info` for it. Of these it is known that more is better."""


@table(
    "What happened in the episodes",
    "The mean of each recorded value, at nominal and over the family. For terminated, that is the "
    "share of episodes that ended before their time limit.",
    when=lambda scope, settings: bool(scope.recorded),
)
def recorded_table(analysis: Analysis) -> pd.DataFrame:
    rows = []
    for name, (field, note) in _by_value(analysis).items():
        for runs in field:
            overall = overall_score(runs)
            low, high = overall.interval()
            about = {"nominal": nominal_score(runs).value, "overall": overall.value}
            rows.append(
                runs.rows(
                    note.get((runs.task, runs.agent), ""), value=name, **about, low=low, high=high
                )
            )
    return stack(rows, "task agent value nominal overall low high estimated note")


@table(
    "Recorded values on every instance",
    "The mean of each recorded value over episodes and seeds.",
    when=lambda scope, settings: bool(scope.recorded),
    place="file",
)
def recorded_by_instance_table(analysis: Analysis) -> pd.DataFrame:
    rows = [
        runs.rows(
            note.get((runs.task, runs.agent), ""),
            value=name,
            instance=runs.family.instances.index.to_numpy()[runs.evaluated],
            mean=runs.score[runs.evaluated],
        )
        for name, (field, note) in _by_value(analysis).items()
        for runs in field
    ]
    return stack(rows, "task agent value instance mean estimated note")


def _by_value(analysis: Analysis) -> dict[str, tuple[list[Runs], dict[tuple[str, str], str]]]:
    """Each value's runs, with notes by task and agent.

    Where nothing says which way is better, no value is the worst, so faults can only be left out.
    """
    settings, evidence = analysis.settings, analysis.returns
    directed = {name: Measure(value=name) for name in _SUCCESSES}
    for measure in settings.measures():
        directed[measure.value] = measure
    found: dict[str, tuple[list[Runs], dict[tuple[str, str], str]]] = {}
    for name in evidence.scope.recorded:
        if not (known := has_value(evidence.episodes, name)).any():
            continue
        if name in directed:
            found[name] = analysis.measuring(directed[name]).field, {}
            continue
        lacking = evidence.episodes[~known].groupby(["task", "agent"], observed=True).size()
        notes = {key: f"episodes left out for lacking it: {n:,}" for key, n in lacking.items()}
        sound = replace(evidence, episodes=evidence.episodes[known])
        plain = AnalysisSettings(score=Measure(value=name, lower_is_better=False))
        found[name] = Analysis(sound, plain).field, notes
    return found
