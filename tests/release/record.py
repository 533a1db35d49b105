"""Store what a release of gengap makes of `project/`, and the interface that it has.

Run it with that release installed: `python record.py COMMIT`. It writes COMMIT.tar.xz and
COMMIT.json beside this file.
"""

import inspect
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import gengap
from gengap.cli import main

HERE = Path(__file__).parent
INTERRUPT_AT = "300"  # steps of the environment


def run(folder, *arguments, **variables):
    command = [sys.executable, "-m", "gengap", "run", *arguments, "--cores", "2"]
    env = os.environ | {"SLURM_CONF": os.devnull} | variables
    return subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True).stdout


def signature(function):
    return {
        name: [each.kind.name, repr(each.default)]
        for name, each in inspect.signature(function).parameters.items()
    }


def interface(folder):
    results = folder / "results/finished"
    return {
        "commands": {
            name: sorted(flag for each in command.params for flag in each.opts)
            for name, command in main.commands.items()
        },
        "functions": {
            name: signature(getattr(gengap, name))
            for name in gengap.__all__
            if inspect.isfunction(getattr(gengap, name))
        },
        "rules": sorted(
            line.split()[0] for line in run(folder, "finished.yaml", "-l").splitlines()
        ),
        "columns": {
            path.name: path.read_text().partition("\n")[0].split(",")
            for path in sorted(results.glob("tables/*.csv"))
        },
        "files": sorted(
            str(path.relative_to(results))
            for path in results.rglob("*.*")
            if path.relative_to(results).parts[0] not in ("runs", "logs")
        ),
    }


def kept(member):
    """Without pictures, logs and caches, which are large or name the machine."""
    parts = set(Path(member.name).parts)
    dropped = {"figures", "report.html", "logs", "log", "__pycache__", "scripts", "iocache"}
    return None if parts & dropped else member


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(HERE / "project", Path(scratch, "project"))
        run(folder, "finished.yaml")
        run(folder, "interrupted.yaml", "policies")
        shutil.move(folder / "results/interrupted", folder / "uninterrupted")
        run(folder, "interrupted.yaml", "policies", INTERRUPT_AT=INTERRUPT_AT)
        (HERE / f"{sys.argv[1]}.json").write_text(json.dumps(interface(folder), indent=1) + "\n")
        with tarfile.open(HERE / f"{sys.argv[1]}.tar.xz", "w:xz") as archive:
            archive.add(folder, ".", filter=kept)
