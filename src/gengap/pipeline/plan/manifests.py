"""What Snakemake knows of a job that serves runs: its *manifest*, which lists what they got.

The number of runs in a job varies, so their files cannot be a rule's outputs. Snakemake may delete
a manifest as it likes: the results are in the store, and `restore` writes the manifest again.
"""

import json
from collections.abc import Container, Iterator
from pathlib import Path

from gengap.errors import GengapError
from gengap.files import write_json
from gengap.pipeline.plan.packing import Pack
from gengap.pipeline.plan.runs import StoredStudy
from gengap.spec.fields import fingerprint
from gengap.spec.revisions import Stage
from gengap.spec.run import Run
from gengap.store.entries import STORE

FORMAT = 1


def folder_of(root: Path) -> Path:
    return root / STORE / "jobs"


def path_of(root: Path, stage: Stage, pack: str) -> str:
    """`pack` is the pack's path, or wildcards that stand for it."""
    return f"{folder_of(root)}/{stage}/{pack}.json"


def content(stored: StoredStudy, stage: Stage, pack: Pack) -> dict | None:
    """None unless the folder of each run has a current copy of the stage's results."""
    runs = {}
    for run in pack.runs:
        if stored.why_lacking(stage, run):
            return None
        records = {each.name: each.published() for each in stored[run].results(stage)}
        if not all(records.values()):
            return None
        runs[run.path] = {name: fingerprint(x and x.outputs) for name, x in records.items()}
    return {"format": FORMAT, "runs": runs}


def publish(stored: StoredStudy, stage: Stage, pack: Pack) -> None:
    """End a job: bring its runs' folders up to date from the store, and write its manifest."""
    for run in pack.runs:
        if problem := stored.why_lacking(stage, run):
            raise GengapError(f"{run.path}: {problem} since the job began: run the study again")
        for result in stored[run].results(stage):
            result.publish()
    # Finished jobs are looked for task by task, so a job of several tasks leaves one for each too.
    for each in dict.fromkeys([*pack.by_task(stored.design), pack]):
        write_json(path_of(stored.root, stage, each.path), content(stored, stage, each))


def finished_packs(
    stored: StoredStudy, stage: Stage, task: str, agent: str, among: Container[Run] | None = None
) -> Iterator[Pack]:
    """The jobs of this task and agent whose manifests still hold, and whose runs are `among`."""
    folder = folder_of(stored.root) / stage / task / agent
    for path in sorted(folder.rglob("*.json")):
        name = path.relative_to(folder).with_suffix("")
        try:
            pack = Pack.named(stored.design, task, agent, str(name))
            listed = json.loads(path.read_bytes())
        except (GengapError, TypeError, ValueError):
            continue  # Its runs have left the study, or it is damaged.
        wanted = among is None or all(run in among for run in pack.runs)
        if wanted and listed and listed == content(stored, stage, pack):
            yield pack
