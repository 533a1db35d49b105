"""From a table of scores and the options of `gengap analyze` to its analysis and its folder."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
import yaml

from gengap.analysis.core.analysis import Analysis
from gengap.errors import GengapError, unknown
from gengap.ingest.scores import Options, read_scores
from gengap.ingest.scores.table import table_name
from gengap.ingest.tabular import column_name
from gengap.spec.fields import Section
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings, Normalization, Requirement
from gengap.spec.style import Look, Naming, Style
from gengap.study.loading import plain_errors, read_yaml
from gengap.study.schema import Study

Keys = Mapping[str, Any]


@dataclass(frozen=True)
class Scored:
    analysis: Analysis
    style: Style
    title: str
    notes: list[str]
    """What was left out or assumed."""
    files: dict[str, Path]
    """The files that were read, by what they hold."""

    @classmethod
    def read(
        cls,
        table: str | Path | pd.DataFrame,
        settings: str | Path | Keys | None = None,
        baseline: str | None = None,
        require: Iterable[str | Keys] = (),
        title: str | None = None,
        **reading: Any,
    ) -> Self:
        """`reading` are the fields of `Options`."""
        given = {"Scores": table, "Instances": reading.get("instances"), "Settings": settings}
        files = {kind: Path(x) for kind, x in given.items() if isinstance(x, str | Path)}
        origin = files.get("Settings", "settings")
        stated = read_yaml(settings) if isinstance(settings, str | Path) else dict(settings or {})
        keys = [*Study.model_fields, "parameters"]
        for key in stated.keys() - keys:
            raise GengapError(f"{origin}: {unknown('key', key, keys)}")
        with plain_errors(origin):
            chosen = AnalysisSettings.model_validate(stated.get("analysis"))
        changes: dict[str, Any] = {
            "requirements": (*chosen.requirements, *map(_requirement, require))
        }
        if baseline is not None:
            changes["normalize"] = Normalization(baseline=baseline)
        notes: list[str] = []
        evidence = read_scores(table, Options(**reading, note=notes.append))
        with plain_errors(origin):
            style = _style(stated, evidence.scope.reported())
        analysis = Analysis(evidence, chosen.model_copy(update=changes))
        return cls(analysis, style, title or table_name(table), notes, files)

    def write(self, directory: Path, command: str | None = None) -> None:
        from gengap.pipeline.results.folder import ResultsFolder
        from gengap.pipeline.results.provenance import written

        facts = written(command) | {kind: path.name for kind, path in self.files.items()}
        episodes = self.analysis.returns.episodes
        sizes = episodes.groupby(["task", "agent", "seed", "instance"], observed=True).size()
        each = " to ".join(map(str, dict.fromkeys([sizes.min(), sizes.max()])))
        facts["Episodes"] = f"{len(episodes):,} scores: {each} per agent, seed and instance"
        if self.notes:
            facts["Notes"] = ". ".join(self.notes)
        folder = ResultsFolder(directory, [*self.files.values()], "evidence")
        folder.write(self.analysis, self.style, self.title, facts)


def _requirement(keys: str | Keys) -> Requirement:
    try:
        stated = yaml.safe_load(f"{{{keys}}}") if isinstance(keys, str) else keys
    except yaml.YAMLError:
        raise GengapError(f"--require {keys!r} is not like 'min_ratio: 0.95'") from None
    with plain_errors("--require"):
        return Requirement.model_validate(stated)


def _style(stated: Keys, scope: Scope) -> Style:
    """Labels stand where they do in a study. Those under `parameters:` hold for every task."""
    whole_study = "tasks" in stated  # A study may name agents and tasks that the table lacks.

    def section(keys: Any, key: str, kind: str, valid: Iterable[str]) -> dict[str, Any]:
        spell = column_name if kind == "parameter" else str
        found = {spell(name): x for name, x in _keys(_keys(keys).get(key)).items()}
        for name in () if whole_study else found.keys() - set(valid):
            raise unknown(kind, name, valid)
        return found

    def shown(model: type[Section], keys: Any) -> Any:
        own = {key: x for key, x in _keys(keys).items() if key in model.model_fields}
        return model.model_validate(own if whole_study else keys)

    agents = section(stated, "agents", "agent", scope.train_on)
    families = section(stated, "families", "task", scope.families)
    everywhere = {name for family in scope.families.values() for name in family.axes}
    shared, parameters = section(stated, "parameters", "parameter", everywhere), {}
    for task, family in scope.families.items():
        named = shared | section(families.get(task), "parameters", "parameter", family.axes)
        parameters[task] = {name: shown(Naming, keys) for name, keys in named.items()}
    looks = {name: shown(Look, agents.get(name)) for name in scope.train_on}
    return Style(figures=stated.get("figures", {}), agents=looks, parameters=parameters)


def _keys(value: Any) -> Keys:
    if value is not None and not isinstance(value, Mapping):
        raise GengapError(f"the settings need keys with values, not {value!r:.60}")
    return value or {}
