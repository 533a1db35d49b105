"""The episode table and its file.

Format 1 is Parquet with `gengap_format` in its metadata. A run's table also has `fingerprint`
there, which identifies the evaluation that made it.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gengap.errors import GengapError
from gengap.files import atomic
from gengap.model.family import Family
from gengap.model.fields import fingerprint
from gengap.model.job import Evaluation

FORMAT = 1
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
}


def empty_table() -> pd.DataFrame:
    return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)


def episode_table(
    job: Evaluation, seeds: Sequence[int], outcomes: Sequence[Sequence[np.ndarray]]
) -> pd.DataFrame:
    """`outcomes` holds the scores, lengths and faults on each of the job's instances."""
    if not outcomes:
        return empty_table()
    score, length, fault = map(np.concatenate, zip(*outcomes, strict=True))
    table = pd.DataFrame(
        {
            "task": job.task,
            "agent": job.agent,
            "seed": job.seed,
            "instance": np.repeat(list(job.instances), len(seeds)),
            "episode": np.tile(np.arange(len(seeds)), len(outcomes)),
            "episode_seed": np.tile(seeds, len(outcomes)),
            "return": score,
            "length": length,
            "fault": fault,
        }
    ).astype(COLUMNS)
    parameters = pd.DataFrame.from_dict(job.instances, orient="index", dtype=float)
    parameters = parameters.rename(columns={name: f"{name}_parameter" for name in COLUMNS})
    table = table.join(parameters, on="instance")
    return table.sort_values(["instance", "episode"], ignore_index=True)


def described(table: pd.DataFrame, family: Family) -> pd.DataFrame:
    """Add what can change without a new evaluation."""
    instance, nominal = table["instance"], family.points[family.nominal]
    name, *others = nominal
    if not others and name != "scale" and nominal[name]:
        scales = {i: point[name] / nominal[name] for i, point in family.points.items()}
        table = table.assign(scale=instance.map(scales))
    weight = instance.map(family.weights).fillna(0)
    return table.assign(weight=weight, nominal=instance == family.nominal)


def write_episodes(table: pd.DataFrame, path: str | Path, job: Evaluation | None = None) -> None:
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    metadata = arrow.schema.metadata | {b"gengap_format": str(FORMAT)}
    if job:
        metadata[b"fingerprint"] = fingerprint(job.plain())
    with atomic(path) as temporary:
        pq.write_table(arrow.replace_schema_metadata(metadata), temporary)


def read_episodes(path: str | Path) -> pd.DataFrame:
    arrow = pq.read_table(path)
    if int((arrow.schema.metadata or {}).get(b"gengap_format", FORMAT)) > FORMAT:
        raise GengapError(f"{path} has a newer episode format than {FORMAT}: upgrade gengap")
    return arrow.to_pandas()


def made_by(path: Path, job: Evaluation) -> bool:
    """Whether the file holds this very evaluation, and not one under earlier settings."""
    found = path.exists() and pq.read_schema(path).metadata.get(b"fingerprint")
    return found == fingerprint(job.plain()).encode()


def join_parts(parts: Iterable[str | Path], path: str | Path, job: Evaluation) -> None:
    table = pd.concat([read_episodes(part) for part in parts])
    write_episodes(table.sort_values(["instance", "episode"]), path, job)
