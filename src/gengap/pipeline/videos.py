"""Choose what a video shows: the nominal instance beside the worst one."""

from collections.abc import Mapping
from pathlib import Path

from gengap.errors import GengapError
from gengap.evaluation.table import read_episodes
from gengap.evaluation.video import write_video
from gengap.model.family import Family
from gengap.model.job import Evaluation
from gengap.policies.sources import controller_for
from gengap.simulators.build import build_world
from gengap.simulators.seeds import evaluation_seed


def write_comparison(path: Path, family: Family, jobs: Mapping[str, Evaluation]) -> None:
    """`jobs` are one seed's evaluations by episode file: several under `train_on: each`."""
    scores, players = {}, {}
    for file, job in jobs.items():
        means = read_episodes(file).groupby("instance")["return"].mean(skipna=False).dropna()
        for instance in means.index.intersection(list(job.instances)):
            scores[instance], players[instance] = means[instance], job
    if family.nominal not in scores:
        raise GengapError("the policy diverged on the nominal instance: there is nothing to show")
    worst = (max if family.lower_is_better else min)(scores, key=scores.__getitem__)
    world = build_world(players[worst].world)
    panels = []
    for label, instance in (("nominal", family.nominal), ("worst", worst)):
        point = family.points[instance]
        policy = controller_for(players[instance].source, world)(world, point)
        panels.append((f"{label}: {family.describe(instance)}", point, policy))
    write_video(path, world, panels, evaluation_seed(players[worst].seed, 0))
