"""Where a report's numbers came from."""

import json
import os
import platform
import shlex
import sys
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from gengap.spec.agent import AnyAgent
from gengap.spec.private import hide_in_command, hide_in_message, without_private
from gengap.spec.run import Run
from gengap.study import Study
from gengap.training.directory import RunDirectory

COMMAND = "GENGAP_COMMAND"
_PACKAGES = ("dm_control", "mujoco", "gymnasium", "onnxruntime", "numpy")


def command_line() -> str:
    """The command that started this process. A cluster's job inherits that of the head."""
    program = Path(sys.argv[0])
    name = program.parent.name if program.stem == "__main__" else program.name
    return os.environ.get(COMMAND) or shlex.join([name, *sys.argv[1:]])


def written(command: str | None = None) -> dict[str, str]:
    """What every report says, whatever it was made from."""
    return {
        "Command": shlex.join(hide_in_command(shlex.split(command or command_line()))),
        "Date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "Written with": f"gengap {version('gengap')}, Python {platform.python_version()}",
    }


def provenance(
    study: Study, trained: Mapping[Run, Path] | None = None, command: str | None = None
) -> dict[str, str]:
    """`trained` has the folder of each trained run."""
    evaluation, facts, settings = study.evaluation, written(command), study.model_dump(mode="json")
    facts["Written with"] += "".join(f", {x} {version(x)}" for x in _PACKAGES)
    facts["Agents"] = "; ".join(f"{name}: {_origin(x)}" for name, x in study.agents.items())
    facts["Seeds"] = ", ".join(map(str, study.seeds))
    facts["Evaluation"] = (
        f"{evaluation.episodes:,} episodes per instance and seed, with {evaluation.actions} actions"
    )
    if search := study.explore:
        facts["Search"] = (
            f"up to {search.budget:,} points per policy, of {search.episodes} episodes"
        )
    by_run = {run: RunDirectory(path).read_facts() for run, path in (trained or {}).items()}
    if trainings := list(by_run.values()):
        minutes = sum(each["seconds"] for each in trainings) / 60
        spent = f"{minutes:.1f} minutes" if minutes < 120 else f"{minutes / 60:.1f} hours"
        devices = " and ".join(sorted({each["device"] for each in trainings}))
        facts["Training"] = f"{len(trainings)} runs, {spent} in all, on {devices}"
        facts["Trained with"] = _versions(by_run)
        if warnings := {warning for each in trainings for warning in each["warnings"]}:
            facts["Warnings"] = hide_in_message(" ".join(sorted(warnings)), settings)
    return facts | {"Study": json.dumps(without_private(settings), ensure_ascii=False)}


def _versions(by_run: Mapping[Run, dict]) -> str:
    """The packages' versions in words. Runs that differ from the most common ones are named."""
    groups = defaultdict(list)
    for run, facts in by_run.items():
        groups[", ".join(f"{name} {x}" for name, x in facts["versions"].items())].append(run.path)
    usual, *others = sorted(groups, key=lambda versions: -len(groups[versions]))
    return "; ".join([usual, *(f"but {', '.join(groups[each])} with {each}" for each in others)])


def _origin(agent: AnyAgent) -> str:
    """As in `ppo on the rllib engine, 60,000 steps`, or the file that a policy came from."""
    keys = agent.model_dump(mode="json")
    what = next(keys[x] for x in ("policy", "controller", "trainer", "algorithm") if keys.get(x))
    engine = f" on the {keys['engine']} engine" if what == keys.get("algorithm") else ""
    parent = f" from {start['agent']}" if (start := keys.get("start_from")) else ""
    return what + engine + (f", {keys['steps']:,} steps" if "steps" in keys else "") + parent
