"""From a table of scores to the `Evidence` that analysis starts from."""

from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from gengap.errors import GengapError, name_instances, unknown
from gengap.ingest.cells import flags, numbers, problem
from gengap.ingest.scores.columns import is_episode_table, split_recorded
from gengap.ingest.scores.doubts import doubt_columns
from gengap.ingest.scores.instances import (
    describe,
    family_of,
    is_plan,
    read_instances,
    validation_in,
)
from gengap.ingest.scores.options import Options
from gengap.ingest.scores.rows import score_rows
from gengap.ingest.tabular import Source, read_table
from gengap.spec import builtin
from gengap.spec.evidence import Evidence
from gengap.spec.family import SCALE, Family
from gengap.spec.floors import FLOORS
from gengap.spec.picks import Picks
from gengap.spec.scope import UNKNOWN, Scope
from gengap.spec.split import SPLIT

_RUN = ["agent", "seed"]


def read_scores(path: Source, options: Options | None = None) -> Evidence:
    """Without a `task` column there is one task, named after the file."""
    options = options or Options()
    table = read_table(path, options.decimal, options.sheet)
    listed, options = ({}, options) if options.instances is None else _listed(table, options)
    table, recorded = split_recorded(score_rows(table, table_name(path), options), options)
    if listed and not listed.keys() & {None, *table["task"].unique()}:
        raise problem(table, "--instances lists none of its tasks")
    families, episodes = {}, []
    for name, rows in table.groupby("task", sort=False):
        if options.built_in_floors and name not in FLOORS:
            raise GengapError(f"--built-in-floors: {unknown('dm_control task', name, FLOORS)}")
        own = replace(options, note=lambda text: options.note(f"{name}: {text}"))  # noqa: B023
        if family := listed.get(name) or listed.get(None):
            rows, family = _within(rows, family, own)
        else:
            family = _described(rows, own)
        family = family.model_copy(update={"plan": _plan(rows, family, own)})
        families[name] = _bounded(name, rows, family, options)
        episodes.append(_episodes(rows, own).join(recorded))
    seeds = table.groupby("agent", sort=False)["seed"].nunique()
    sweeps = _sweeps(seeds, options)
    scope = Scope(
        families=families,
        train_on=dict.fromkeys(seeds.index, UNKNOWN),
        floors={name: FLOORS[name] for name in families if options.built_in_floors},
        recorded=tuple(recorded),
        fixed=tuple(seeds.index) if seeds.max() == 1 else (),
        sweeps=sweeps,
        selected=tuple(sweeps),
    )
    return Evidence(scope, pd.concat(episodes, ignore_index=True))


def _sweeps(seeds: pd.Series, options: Options) -> dict[str, tuple[str, ...]]:
    """The agents that `select` joins into one. `seeds` has each agent's number of them."""
    sweeps: dict[str, tuple[str, ...]] = {}
    for name, pattern in options.select:
        if not (members := [x for x in seeds.index if x == pattern or fnmatchcase(x, pattern)]):
            raise GengapError(f"--select: {unknown('agent', pattern, seeds.index)}")
        sweeps[name] = tuple(dict.fromkeys([*sweeps.get(name, ()), *members]))
    joined = pd.Index([member for members in sweeps.values() for member in members])
    for member in joined[joined.duplicated()]:
        raise GengapError(f"--select: {member!r} would be part of two agents")
    for name in seeds.index.difference(joined).intersection(list(sweeps)):
        raise GengapError(f"--select: the table has an agent {name!r} already")
    for member in joined[seeds[joined] < 2]:
        raise GengapError(
            f"--select needs two seeds or more, since each seed's agent is chosen on the others, "
            f"and {member!r} has one"
        )
    return sweeps


def table_name(path: Source) -> str:
    return "scores" if isinstance(path, pd.DataFrame) else Path(str(path).removesuffix(".gz")).stem


def _listed(scores: pd.DataFrame, options: Options) -> tuple[dict[str | None, Family], Options]:
    """The families in `instances`, and the options that are left for the table of scores."""
    own = Options(nominal=options.nominal, decimal=options.decimal, note=options.note)
    own.parameters, columns = options.parameters, dict(options.columns)
    if (weight := columns.get("weight")) and weight in read_table(options.instances):
        own.columns = {"weight": weight if weight in scores else columns.pop("weight")}
    return read_instances(options.instances, own), replace(options, columns=columns)


def _described(rows: pd.DataFrame, options: Options) -> Family:
    """The family that the score rows themselves describe."""
    ours, validation = is_episode_table(rows), validation_in(rows, options)
    if (ours or is_plan(rows)) and "weight" in rows:  # These give weights within the whole family.
        mass = numbers(rows, "weight").groupby(rows["instance"]).first().sum()
        if 0 < mass < 1 - 1e-6:
            found = f"it covers {mass:.1%} of the weight of {rows['task'].iloc[0]}"
            advice = "give the whole family with --instances (a study's is tables/plan.csv)"
            raise problem(rows, f"{found}: {advice}, or score these alone with --ignore weight")
    if ours and not options.parameters:
        rows = rows.drop(columns=["episode_seed", "length"])
    instances, nominal = describe(rows, options)
    if not ours:
        doubt_columns(rows, instances, options)
    if ours and "scale" in instances and len(others := instances.columns.drop("scale")) == 2:
        scale, parameter = instances["scale"], instances[others[0]]
        if nominal is not None and np.allclose(scale * parameter[nominal], parameter):
            instances = instances.drop(columns="scale")  # It repeats the one parameter.
    return family_of(instances, nominal, validation=validation)


def _within(rows: pd.DataFrame, family: Family, options: Options) -> tuple[pd.DataFrame, Family]:
    """Check the score rows against a family from another file, and give them its labels."""
    listed = pd.DataFrame(family.columns()).set_index("instance")
    found = listed.index.astype(str).get_indexer(rows["instance"].astype(str))
    for line, instance in rows["instance"][found < 0].items():
        raise problem(rows, f"instance {instance} is not in the table of --instances", line)
    rows = rows.assign(instance=listed.index[found])
    shared = listed.columns.intersection(rows.columns)
    if "episode_seed" in rows:  # There the length is the episode's.
        shared = shared.drop("length", errors="ignore")
    kept = rows.columns.intersection([*shared, *_RUN, "instance", "nominal"])
    own, nominal = describe(rows[kept], Options(parameters=shared.drop("weight", errors="ignore")))
    for name in shared.intersection(own.columns):
        here, there = own[name], listed.loc[own.index, name]
        there = there / there.sum() if name == "weight" else there
        numeric = here.dtype.kind == there.dtype.kind == "f"
        same = np.isclose(here, there, rtol=1e-3, atol=0) if numeric else here == there
        for instance in own.index[~same]:
            raise problem(rows, f"it and --instances disagree on {name!r} of instance {instance}")
    if options.nominal is None and len({nominal, family.nominal} - {None}) > 1:
        raise problem(rows, "it and --instances disagree on the nominal instance")
    marked = set() if SPLIT in family.axes else set(validation_in(rows, options))
    if marked and marked != set(family.validation) & set(rows["instance"]):
        advice = "give both the same column, or pass --ignore split"
        raise problem(rows, f"it and --instances disagree on the split: {advice}")
    return rows, family.model_copy(update={"nominal": nominal} if family.nominal is None else {})


def _plan(rows: pd.DataFrame, family: Family, options: Options) -> Picks | None:
    """What estimates the overall score where runs lack instances, if that is allowed."""
    index, plan = pd.Index(list(family.points)), family.plan
    runs = rows.groupby(_RUN, sort=False)["instance"].unique()
    partial = {run: index.isin(seen) for run, seen in runs.items() if len(seen) < len(index)}
    if not partial:
        return None
    seen = np.array(list(partial.values()))
    wanted = index.isin(plan.instances) if plan else seen.any(axis=0)
    allowed = options.partial or options.instances is not None
    for (agent, seed), has in partial.items():
        if (absent := ~has & (wanted if allowed else True)).any():
            run = f"agent {agent!r}" + (f", seed {seed}" if rows["seed"].any() else "")
            gap = f"{run} has no score on {name_instances(index[absent])}"
            if not allowed:
                advice = "add what is missing, or pass --partial to estimate without it"
                raise problem(rows, f"on task {rows['task'].iloc[0]!r}, {gap}; {advice}")
            options.note(gap)
    extra = seen.all(axis=0) & ~wanted
    if plan is None or (plan.method == "auto" and extra.any()):
        plan = Picks.given(index[wanted | extra].tolist())
    elif extra.any():
        options.note(f"{plan.method} does not use the unplanned {name_instances(index[extra])}")
    options.note(f"estimated from {len(plan.instances)} of {len(index)} instances ({plan.method})")
    return plan


def _scale(rows: pd.DataFrame, options: Options) -> tuple[bool, float | None, float | None]:
    """The direction and the range: as stated, or as gengap's own episodes give them for returns."""
    scale = {name: getattr(options, name) for name in SCALE}
    if "lower_is_better" in rows and options.columns.get("score", "return") in ("return", "score"):
        rows = rows.assign(lower_is_better=flags(rows, "lower_is_better"))
        if options.lower_is_better is not None:  # Scores that were turned round have another range.
            rows = rows[rows["lower_is_better"] != (not options.lower_is_better)]
        for name in (name for name in SCALE if scale[name] is None and name in rows):
            scale[name], *others = numbers(rows, name, True).dropna().unique().tolist() or [None]
            if others:
                advice = "give each task a name of its own, or state the value"
                raise problem(rows, f"the rows of one task disagree on {name!r}: {advice}")
    return bool(scale["lower_is_better"]), scale["lowest_return"], scale["highest_return"]


def _bounded(name: str, rows: pd.DataFrame, family: Family, options: Options) -> Family:
    """Add the direction and the range of returns. A built-in task has its own by default."""
    stated, score = (options.lowest_return, options.highest_return), rows["score"]
    for end, bound, sign in zip(("lowest", "highest"), stated, (-1, 1), strict=True):
        if bound is not None and not np.isfinite(bound):
            raise GengapError(f"the {end} return must be a finite number, not {bound}")
        for line, x in () if bound is None else score[sign * score > sign * bound].items():
            raise problem(rows, f"the score {x:g} is beyond the {end} return, {bound:g}", line)
    usual = False, builtin.RETURNS["lowest_return"], builtin.RETURNS["highest_return"]
    scale, built_in = _scale(rows, options), name in builtin.TASKS
    if built_in and scale == (False, None, None) and score.dropna().between(*usual[1:]).all():
        scale = usual
    axes, at_nominal = dict(family.axes), family.points.get(family.nominal, {}).get("scale", 1)
    if built_in and "scale" in axes and not axes["scale"].categorical and at_nominal == 1:
        axes["scale"] = builtin.scale_axis(name).model_copy(update={"values": axes["scale"].values})
    return family.model_copy(update=dict(zip(SCALE, scale, strict=True), axes=axes))


def _episodes(rows: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The rows, under the names of a study's episodes."""
    counts = rows.groupby(["task", *_RUN, "instance"], sort=False).size()
    if counts.min() < counts.max():
        _, agent, seed, instance = counts.idxmin()
        fewest = f"the fewest are those of agent {agent!r}, seed {seed}, on instance {instance}"
        options.note(f"means are over {counts.min()} to {counts.max()} episodes; {fewest}")
    kept = ["task", *_RUN, "instance", "episode", "episode_seed", "score", "fault"]
    kept += ["length"] * (is_episode_table(rows) and "length" not in options.parameters)
    return rows[[name for name in kept if name in rows]].rename(columns={"score": "return"})
