"""The episode table and its file.

It is Parquet with `gengap_format` in its metadata. Format 2 adds the columns of `scale_columns`,
so a file of format 1 is read as it is.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gengap.errors import GengapError
from gengap.files import atomic
from gengap.spec.family import SCALE, Family
from gengap.spec.job import Evaluation
from gengap.spec.split import SPLIT

FORMAT = 2
COLUMNS = {
    "task": "str",
    "agent": "str",
    "seed": "int64",
    "instance": "int64",
    "episode": "int64",
    "episode_seed": "int64",
    "return": "float64",
    "length": "int64",
    "fault": "str",
    "terminated": "boolean",  # It is empty in tables that were stored without it.
}


def empty_table() -> pd.DataFrame:
    return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)


def episode_table(
    job: Evaluation, seeds: Mapping[int, list[int]], outcomes: Sequence[Sequence[np.ndarray]]
) -> pd.DataFrame:
    """`outcomes` holds a `rollout.Outcome` for each of the job's instances."""
    if not outcomes:
        return empty_table()
    score, length, fault, terminated, recorded = map(np.concatenate, zip(*outcomes, strict=True))
    starts = [seeds[instance] for instance in job.instances]
    table = pd.DataFrame(
        {
            "task": job.task,
            "agent": job.agent,
            "seed": job.seed,
            "instance": np.repeat(list(job.instances), [len(own) for own in starts]),
            "episode": np.concatenate([np.arange(len(own)) for own in starts]),
            "episode_seed": np.concatenate(starts),
            "return": score,
            "length": length,
            "fault": fault,
            "terminated": terminated,
            **dict(zip(job.record, recorded.T, strict=True)),
        }
    ).astype(COLUMNS)
    table = table.join(parameter_table(job), on="instance")
    return table.sort_values(["instance", "episode"], ignore_index=True)


def gathered(tables: Sequence[pd.DataFrame], job: Evaluation) -> pd.DataFrame:
    """What the tables hold of the job's instances, under the job's names and numbers."""
    if not (tables := [table for table in tables if len(table)]):
        return empty_table()
    parameters, table = parameter_table(job), pd.concat(tables)
    played = table.drop(columns="instance").drop_duplicates([*parameters, "episode"])
    found = played.merge(parameters.reset_index(), on=list(parameters))
    found = found.assign(task=job.task, agent=job.agent)[table.columns]
    return found.sort_values(["instance", "episode"], ignore_index=True)


def parameter_table(job: Evaluation) -> pd.DataFrame:
    """The job's instances, with a column for each parameter. Numbers are floats."""
    table = pd.DataFrame.from_dict(job.instances, orient="index").rename_axis("instance")
    table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
    return table.rename(columns={name: f"{name}_parameter" for name in COLUMNS})


def described(table: pd.DataFrame, family: Family) -> pd.DataFrame:
    """Add the columns that can change without a new evaluation, such as the weights."""
    instance, nominal = table["instance"], family.points[family.nominal]
    name, *others = nominal
    if not others and name != "scale" and not family.axes[name].categorical and nominal[name]:
        scales = {i: point[name] / nominal[name] for i, point in family.points.items()}
        table = table.assign(scale=instance.map(scales))
    if "terminated" not in table:
        table = table.assign(terminated=pd.Series(index=table.index, dtype=COLUMNS["terminated"]))
    weight = instance.map(family.weights).fillna(0)
    table = table.assign(weight=weight, nominal=instance == family.nominal)
    if family.validation:
        table = table.assign(**{SPLIT: instance.map(family.sides())})
    return table.assign(**scale_columns(family))


def scale_columns(family: Family) -> dict[str, bool | float]:
    """Which way is better, and the stated range, as columns: `attrs` would be lost in a file."""
    return {name: np.nan if (x := getattr(family, name)) is None else x for name in SCALE}


def with_recorded(table: pd.DataFrame, job: Evaluation) -> pd.DataFrame:
    """Note which columns are recorded values: a constant one looks like a parameter."""
    table.attrs["gengap"] = {"record": list(job.record)}
    return table


def recorded_in(table: pd.DataFrame) -> list[str]:
    return [name for name in table.attrs.get("gengap", {}).get("record", ()) if name in table]


def write_episodes(table: pd.DataFrame, path: str | Path) -> None:
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    metadata = arrow.schema.metadata | {b"gengap_format": str(FORMAT)}
    with atomic(path) as temporary:
        pq.write_table(arrow.replace_schema_metadata(metadata), temporary)


def read_episodes(path: str | Path) -> pd.DataFrame:
    try:
        arrow = pq.read_table(path)
    except (OSError, ValueError):
        raise GengapError(f"{path} is damaged or missing: make these results again") from None
    if int((arrow.schema.metadata or {}).get(b"gengap_format", FORMAT)) > FORMAT:
        raise GengapError(f"{path} has a newer episode format than {FORMAT}: upgrade gengap")
    return arrow.to_pandas()
