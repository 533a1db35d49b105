"""`select`: a sweep and its snapshots become one agent, whose score is free of the winner's luck.

Each seed gets the candidate that did best on the validation instances of the other seeds. Neither
the seed's own luck nor any test instance has a say, so its score there is an unbiased one.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gengap.analysis.core.arrays import FamilyArrays
from gengap.analysis.core.collect import collect
from gengap.analysis.core.faults import Faults
from gengap.analysis.core.measured import measured
from gengap.analysis.core.runs import Runs
from gengap.spec.evidence import Evidence
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings
from gengap.spec.split import VALIDATION


class Candidate(NamedTuple):
    member: str
    step: int | None = None
    """That of a snapshot. None is the member's last policy."""

    def __str__(self) -> str:
        return self.member if self.step is None else f"{self.member}@{self.step}"


class Choice(NamedTuple):
    task: str
    agent: str
    seed: int
    chosen: Candidate
    validation: float
    """The candidate's mean score on the validation instances of the other seeds."""


def choices(evidence: Evidence, settings: AnalysisSettings) -> list[Choice]:
    """Only the seeds that every candidate has finished take part, and it takes two of them."""
    scope = evidence.scope
    if not (candidates := {agent: _candidates(scope, agent) for agent in scope.undecided()}):
        return []
    found = []
    for task, field in _validated(evidence, settings, candidates).items():
        for agent, own in candidates.items():
            scores = pd.DataFrame({str(x): _by_seed(field[str(x)]) for x in own})
            seeds = sorted(set(scores.index).intersection(*(field[str(x)].seeds for x in own)))
            for seed in seeds if len(seeds) > 1 else ():
                means = scores.loc[seeds].drop(seed).mean(skipna=False).to_numpy()
                best = np.nan_to_num(field[str(own[0])].family.sign * means, nan=-np.inf).argmax()
                found.append(Choice(task, agent, seed, own[best], float(means[best])))
    return found


def with_choices(evidence: Evidence, made: list[Choice]) -> Evidence:
    """The evidence in which each selected agent has taken the place of its sweep's members."""
    if not (agents := {x: name for name, own in evidence.scope.undecided().items() for x in own}):
        return evidence
    chosen = pd.DataFrame(
        [(x.task, x.chosen.member, x.seed, x.chosen.step) for x in made],
        columns=["task", "agent", "seed", "step"],
    ).astype({"step": float})
    steps = chosen.set_index(["task", "agent", "seed"])["step"]

    def step_of(frame: pd.DataFrame) -> np.ndarray:
        """By row, the step that was chosen of its run: inf for the last, and NaN for none."""
        runs = pd.MultiIndex.from_frame(frame[["task", "agent", "seed"]])
        return steps.fillna(np.inf).reindex(runs).to_numpy()

    def others(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[~frame["agent"].isin(agents)]

    def joined(frame: pd.DataFrame, *picked: pd.DataFrame) -> pd.DataFrame:
        renamed = [rows.assign(agent=rows["agent"].map(agents)) for rows in picked if len(rows)]
        return pd.concat([others(frame), *renamed], ignore_index=True)

    frames = {}
    for name in ("episodes", "transfer", "sources", "searches"):
        if (frame := getattr(evidence, name)) is not None:
            frames[name] = joined(frame, frame[step_of(frame) == np.inf])
    if (frame := evidence.snapshots) is not None:
        earlier = frame[frame["step"] == step_of(frame)].drop(columns=["step", "taken_at"])
        earlier = earlier.assign(agent=earlier["agent"].map(agents))
        frames |= {"episodes": pd.concat([frames["episodes"], earlier], ignore_index=True)}
        frames |= {"snapshots": others(frame)}
    if (frame := evidence.curves) is not None:
        # A curve stays whole even if a snapshot was chosen, so that all areas span the same steps.
        frames["curves"] = joined(frame, frame[~np.isnan(step_of(frame))])
    played = evidence.episodes[["task", "agent", "seed"]].drop_duplicates().itertuples(index=False)
    lacking = {(task, agents[x], seed) for task, x, seed in played if x in agents}
    lacking |= {(task, agents.get(x, x), seed) for task, x, seed in evidence.missing}
    return replace(evidence, missing=sorted(lacking - {x[:3] for x in made}), **frames)


def _candidates(scope: Scope, agent: str) -> list[Candidate]:
    """A tie goes to the earlier member, and to its last policy."""
    return [
        Candidate(member, step)
        for member in scope.sweeps[agent]
        for step in (None, *scope.snapshots.get(member, ())[:-1])
    ]


def _validated(
    evidence: Evidence, settings: AnalysisSettings, candidates: dict[str, list[Candidate]]
) -> dict[str, dict[str, Runs]]:
    """By task, each candidate's runs on the validation instances. Scores are not normalised."""
    scope, episodes = evidence.scope, evidence.episodes
    if (earlier := evidence.snapshots) is not None:
        names = earlier["agent"] + "@" + earlier["step"].astype(str)
        episodes = pd.concat([episodes, earlier.assign(agent=names)], ignore_index=True)
    train_on = {str(x): scope.train_on[x.member] for own in candidates.values() for x in own}
    episodes = episodes[episodes["agent"].isin(train_on)]
    tasks = set(episodes["task"])
    families = {task: x.part(VALIDATION) for task, x in scope.families.items() if task in tasks}
    seen = Evidence(Scope(families=families, train_on=train_on), episodes)
    seen = measured(seen.within_families(), settings.score)
    arrays = {task: FamilyArrays.of(each) for task, each in seen.scope.families.items()}
    # A candidate that has no episodes on a task still gets its empty runs there.
    seen = replace(seen, missing=[(task, name, -1) for task in arrays for name in train_on])
    by_task = collect(seen, arrays, list(train_on), AnalysisSettings())
    return {task: {runs.agent: runs for runs in field} for task, field in by_task.items()}


def _by_seed(runs: Runs) -> pd.Series:
    """A fault for which no return stands in leaves its own seed without a score, and no other."""
    faulty = np.zeros_like(runs.returns)
    if runs.faults.without_score:
        played = runs.episodes["return"].to_numpy(float)
        faulty = runs.by_seed(np.isnan(played))
        runs = replace(runs, returns=runs.by_seed(np.nan_to_num(played)), faults=Faults())
    if runs.average is None:
        return pd.Series(np.nan, runs.seeds, float)
    scores = pd.Series(runs.average.of(runs.scores), runs.seeds, float)
    return scores.mask(runs.average.of(faulty) > 0)
