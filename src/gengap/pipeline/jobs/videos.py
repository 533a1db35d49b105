"""Choose what a video shows: the nominal instance beside the worst one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gengap.analysis.core.course import K, served
from gengap.analysis.searched.answers import Answers
from gengap.analysis.searched.played import PURPOSE, REPLAY
from gengap.errors import GengapError
from gengap.evaluation.stored_search import StoredSearch
from gengap.evaluation.video import write_video
from gengap.pipeline.plan.runs import StoredRun
from gengap.policies.sources import controller_for
from gengap.simulators.build import build_world
from gengap.simulators.seeds import evaluation_seed
from gengap.spec.family import Family


def write_worst_case(path: Path, family: Family, search: StoredSearch) -> None:
    """The search's worst point beside the nominal one, from the start of its worst replay."""
    found, job = Answers(family, search.search.settings, search.read()), search.job
    replays = found.scored[found.scored[PURPOSE] == REPLAY]
    merits = (found.family.sign * replays["return"]).fillna(-np.inf)
    worst = found.space.point(found.space.coordinates(found.points.loc[[found.replay.name]])[0])
    world, panels = build_world(job.world), []
    for label, point in (("nominal", found.space.nominal), ("worst", worst)):
        values = ", ".join(f"{x} {family.axes[x].text(point[x])}" for x in found.space.names)
        panels.append(
            (f"{label}: {values}", point, controller_for(job.source, world)(world, point))
        )
    write_video(path, world, panels, int(replays["episode_seed"][merits.idxmin()]))


def write_comparison(path: Path, family: Family, runs: Sequence[StoredRun]) -> None:
    """`runs` are those of one seed. Of several, each is shown where it is scored."""
    scores, players = {}, {}
    sources = served(runs[-1].played_by_sources()) if runs[-1].run.k else None
    for each in runs:
        job = each.episodes.job.only(each.run.instance)
        played = each.episodes.read() if sources is None else sources[sources[K] == each.run.k]
        means = played.groupby("instance")["return"].mean(skipna=False).dropna()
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
