"""`start_from` in `gengap.train`, where it names a run's folder and not an agent of a study."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from gengap.errors import GengapError, unknown
from gengap.pipeline.plan.design import check_same_steps
from gengap.pipeline.plan.preflight import blame, check_same_spaces
from gengap.spec.job import Training
from gengap.training import kept
from gengap.training.directory import RunDirectory


@dataclass(frozen=True)
class ParentFolder:
    folder: RunDirectory
    training: Training
    replay: bool

    @classmethod
    def of(cls, stated: Any) -> Self:
        """From a policy, its file or its folder, which may stand as `agent` beside `replay`."""
        keys = stated if isinstance(stated, dict) else {"agent": stated}
        for key in keys.keys() - {"agent", "replay"}:
            raise unknown("key of start_from:", key, ("agent", "replay"))
        place = getattr(keys.get("agent"), "path", keys.get("agent"))
        if not isinstance(place, str | os.PathLike):
            raise GengapError(f"start_from takes a trained policy or its folder, not {place!r:.60}")
        path = Path(place)
        if path.is_file() and path.stem != "policy":
            raise GengapError(f"start_from: only a run's last policy has a learner, and not {path}")
        folder = RunDirectory(path.parent if path.is_file() else path)
        if not (facts := folder.read_facts()):
            raise GengapError(f"start_from: {folder.path} holds no run that gengap has finished")
        with blame(f"cannot start from {folder.path}"):
            kept.start_at(folder, replay=False)
            return cls(folder, Training.model_validate(facts["settings"]), keys.get("replay", True))

    def agent(self) -> dict[str, Any]:
        """The keys that are inherited. A run's folder does not know its agent's `train_on`."""
        learner, world = self.training.learner, self.training.world
        keys = learner.model_dump(mode="json") | {"action_repeat": world.repeat}
        if seen := world.observe:
            context = [each.parameter for each in seen.context]
            keys["observe"] = {"history": seen.history, "context": context}
        return keys | {"keep_replay": self.training.keep_replay}

    def begun(self, training: Training, replay: bool, directory: Path) -> Training:
        """The training with this start, once that is seen to fit."""
        own, other = training.world, self.training.world
        with blame(f"cannot start from {self.folder.path}"):
            if directory.resolve() == self.folder.path.resolve():
                raise GengapError("the new run would replace it: name another directory")
            check_same_steps(own, other, replay)
            check_same_spaces(own, other)
            kept.check_files(start := kept.start_at(self.folder, replay=replay))
        return training.model_copy(update={"start": start})
