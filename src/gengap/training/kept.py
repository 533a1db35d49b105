"""What a finished training keeps so that another can start from it. Light imports only at the top.

`learner.pt` has the networks, optimisers and normalisers, and `replay.pt` the transitions, oldest
first. Each is a dict with its `format`, which `torch.load(weights_only=True)` reads. `run.json` has
their digests, so a dry run need not read them, and losing them harms no finished result.
"""

import shutil
from pathlib import Path
from typing import Any

from gengap.errors import GengapError
from gengap.files import atomic
from gengap.spec.job import Start, Training
from gengap.store import reads
from gengap.store.digests import digest
from gengap.training.directory import RunDirectory
from gengap.training.engine import Trainer

FORMAT = 1
_OF_ONE_RUN = {"steps", "updates", "targets_moved_at", "uncompiled", "param_groups"}
_OF_ONE_RUN |= {"stream", "first_stream", "runners", "replay"}
"""The keys of a trainer's `state` that a further training begins anew: its counters, its episodes,
and in `param_groups` its learning rates."""


def keep(folder: RunDirectory, trainer: Trainer, *, replay: bool) -> dict[str, Any]:
    """Write the trainer's learner, and perhaps its replay. Returns the facts for `run.json`."""
    state = trainer.state()
    facts = {"learner": _write(folder.learner, {"state": _learned(state)})}
    if not replay:
        return facts
    rows, added = state["replay"]["rows"], state["replay"]["added"]
    rows = rows.roll(-(added % max(len(rows), 1)), 0)  # A full replay is overwritten in a circle.
    return facts | {"replay": _write(folder.replay, {"rows": rows}), "transitions": len(rows)}


def hand_over(training: Training, trainer: Trainer) -> None:
    """Give a new trainer the learner that its training starts from."""
    assert training.start
    folder, state = RunDirectory(training.start.folder), trainer.state()
    with reads.unwatched():
        check_files(training.start)
        state = _merged(state, _read(folder.learner)["state"])
        if training.start.replay:
            rows = _read(folder.replay)["rows"][-training.replay_capacity() :]
            state["replay"] |= {"rows": rows, "added": len(rows)}
            if "priorities" in state["replay"]:
                state["replay"]["priorities"] = rows.new_ones(len(rows))
    trainer.restore(state)


def copy_files(start: Start, target: Path) -> None:
    """Give a trainer of the user's the files that it starts from. It may change the copies."""
    folder = RunDirectory(start.folder)
    with reads.unwatched():
        check_files(start)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(folder.trainer if _has_trainer(folder) else folder.path, target)


def start_at(folder: RunDirectory, *, replay: bool) -> Start:
    """The start that a finished training offers. An error says why it offers none."""
    facts = folder.read_facts()
    if facts["status"] == "diverged":
        raise GengapError(f"it diverged at step {facts['steps']:,} ({facts['cause']})")
    kept = dict(facts.get("kept", {}))
    if _has_trainer(folder):
        kept = {"learner": digest(folder.trainer)}
    if not kept.get("learner"):
        raise GengapError("an earlier release of gengap trained it, and kept no learner")
    before = (facts["settings"].get("start") or {}).get("steps", 0)
    kept = kept if replay else {"learner": kept["learner"]}
    return Start(folder=str(folder.path), steps=before + facts["steps"], **kept)


def check_files(start: Start) -> None:
    folder = RunDirectory(start.folder)
    learner = folder.trainer if _has_trainer(folder) else folder.learner
    for path, mark in ((learner, start.learner), (folder.replay, start.replay)):
        if mark and (found := digest(path)) != mark:
            raise GengapError(f"{path} is {'damaged' if found else 'missing'}")


def _has_trainer(folder: RunDirectory) -> bool:
    return "trainer" in folder.read_facts()["settings"]["learner"]


def _learned(state: Any) -> Any:
    """A trainer's `state` without what belongs to one run, at any depth."""
    if not isinstance(state, dict):
        return state
    return {key: _learned(value) for key, value in state.items() if key not in _OF_ONE_RUN}


def _merged(new: Any, learned: Any) -> Any:
    if not isinstance(new, dict):
        return learned
    return new | {key: _merged(new.get(key), value) for key, value in learned.items()}


def _write(path: Path, content: dict[str, Any]) -> str | None:
    import torch

    # Given a path, torch would write the temporary file's name into the content.
    with atomic(path) as temporary, temporary.open("wb") as file:
        torch.save({"format": FORMAT} | content, file)
    return digest(path)


def _read(path: Path) -> dict[str, Any]:
    import torch

    content = torch.load(path, map_location="cpu", weights_only=True)
    if content["format"] > FORMAT:
        raise GengapError(f"{path} has a newer format than {FORMAT}: upgrade gengap")
    return content
