"""The default study from an empty folder and an empty compile cache, beside the latest release's.

It also holds each "time left" that is printed after ten seconds against the time that was left.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from studies import RELEASE, both_sources

_LEFT = re.compile(r"about ([\d.]+) (s|min|h) left")
_SECONDS = {"s": 1, "min": 60, "h": 3600}


def row(name: str, source: Path, folder: Path) -> str:
    folder.mkdir()
    command = [sys.executable, "-m", "gengap", "run", str(source.parent / "config/config.yaml")]
    environment = os.environ | {"PYTHONPATH": str(source), "GENGAP_CACHE": str(folder / "cache")}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    start, process = (
        time.monotonic(),
        subprocess.Popen(command, cwd=folder, env=environment, **streams),
    )
    lines = [(time.monotonic() - start, line) for line in process.stdout]
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit("".join(line for _, line in lines))
    wall = time.monotonic() - start
    ratios = [
        f"{float(found[1]) * _SECONDS[found[2]] / (wall - at):.2f} at {at:.0f} s"
        for at, line in lines
        if at >= 10 and (found := _LEFT.search(line))
    ]
    return f"| {name} | {usage.ru_utime + usage.ru_stime:.0f} | {wall:.0f} | {', '.join(ratios)} |"


def main() -> None:
    print("| Version | CPU seconds | Wall seconds | Time shown as left / time that was left |")
    print("| --- | --: | --: | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in zip((RELEASE, "Now"), both_sources(Path(scratch)), strict=True):
            print(row(name, source, Path(scratch, f"work-{name}")), flush=True)


if __name__ == "__main__":
    main()
