"""Which of the user's files a piece of work reads.

Python reports every file that it opens to an audit hook. The user's files go into a journal, with
their digest at that moment. Child processes write to the same journal.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from glob import glob
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from gengap.plugins import is_import_path
from gengap.store import places
from gengap.store.companions import companions, module_files
from gengap.store.places import absolute, mark_of, name_of

Files = dict[str, str | None]
"""Digests, by the names that `places.py` gives. None says that the file was missing."""

_JOURNAL = "GENGAP_JOURNAL"
_WRITTEN = "written"
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_LISTINGS = {
    "glob.glob": "{0}",
    "os.listdir": "{0}/*",
    "os.walk": "{0}/**/*",
    "pathlib.Path.glob": "{0}/{1}",
    "pathlib.Path.rglob": "{0}/**/{1}",
}
"""For each audit event that lists files: the pattern that it stands for, from its arguments."""
_EVENTS = {"open", "os.rename", *_LISTINGS}

_journal: Path | None = None
_watchers = 0
_modules_before: set[str] = set()
_noted: set[tuple[str, bool]] = set()
_in_hook = threading.local()


@contextmanager
def watching() -> Iterator[None]:
    """Keep a journal during the block. Blocks that overlap, as in threads, share one."""
    global _watchers
    if not _watchers:
        _keep(Path(tempfile.mkdtemp(prefix=".gengap-reads-"), "journal"))
        Path(os.environ[_JOURNAL]).touch()
    _watchers += 1
    try:
        yield
    finally:
        _watchers -= 1
        if not _watchers:
            shutil.rmtree(Path(os.environ[_JOURNAL]).parent, ignore_errors=True)
            _keep(None)


@contextmanager
def unwatched() -> Iterator[None]:
    """What this thread opens during the block is gengap's own bookkeeping, and does not count."""
    before, _in_hook.now = getattr(_in_hook, "now", False), True
    try:
        yield
    finally:
        _in_hook.now = before


def seen(outside: Path | None = None) -> Files:
    """The files read so far, without those that the work wrote or that lie within `outside`."""
    entries = [json.loads(line) for line in _journal.read_text().splitlines()] if _journal else []
    written = {name for name, mark in entries if mark == _WRITTEN}
    own = outside and absolute(outside)
    files = {
        name: mark
        for name, mark in sorted(dict(reversed(entries)).items())  # The first digest counts.
        if name not in written and not (own and absolute(places.path_of(name)).is_relative_to(own))
    }
    # A listing counts if the work read one of its files, and added none.
    with unwatched():
        for name in [name for name in files if name.startswith(places.GLOB)]:
            matched = set(map(name_of, places.listed(name.removeprefix(places.GLOB))))
            if matched.isdisjoint(files) or not matched.isdisjoint(written):
                del files[name]
    return files


def is_new(path: Path) -> bool:
    """Whether the file was made or changed after the watching began."""
    return bool(_journal and path.stat().st_ctime_ns > _journal.parent.stat().st_mtime_ns)


def note(file: str | Path) -> None:
    """Count a file or folder as read that Python does not open itself, or whose absence matters."""
    path = absolute(file)
    if not _journal or places.is_software(path) or ((name := name_of(path)), False) in _noted:
        return
    _enter(name, mark_of(name))
    for companion in companions(path) if path.is_file() else ():
        note(companion)


def note_named(settings: Any) -> None:
    """Note each file, and each `module:name` of the user's, that plain settings name."""
    if isinstance(settings, dict | list):
        for each in settings.values() if isinstance(settings, dict) else settings:
            note_named(each)
    elif _journal and isinstance(settings, str):
        files = module_files(settings.partition(":")[0]) if is_import_path(settings) else [settings]
        for file in filter(os.path.isfile, files):
            note(file)


def note_import(name: str) -> None:
    """Note what importing the module of `module:name` reads, if this process has imported it."""
    module = sys.modules.get(name.partition(":")[0])
    if not (file := getattr(module, "__file__", None)) or name.startswith("__main__:"):
        return
    if places.is_users(absolute(file)):
        for each in _read_by_import(name.partition(":")[0], Path.cwd(), mark_of(file)):
            note(each)


@cache
def _read_by_import(module: str, folder: Path, version: str | None) -> list[Path]:
    """The files that a fresh process reads to import it. `folder` and `version` key the cache."""
    code = f"""
from gengap.store import places, reads
import importlib, json, sys
sys.path[:] = {list(map(str, sys.path))!r}
with reads.watching():
    importlib.import_module({module!r})
    print("\\n" + json.dumps([str(places.path_of(name)) for name in reads.seen()]))
"""
    alone = {name: value for name, value in os.environ.items() if name != _JOURNAL}
    done = subprocess.run([sys.executable, "-c", code], env=alone, capture_output=True, check=False)
    found = [] if done.returncode else json.loads(done.stdout.splitlines()[-1])
    return [path for path in map(Path, found) if path.exists()]


def note_packages(names: Iterable[str]) -> None:
    """Count the versions of these installed packages, and of those that the work has imported."""
    imported = [
        name
        for name, module in list(sys.modules.items())
        if name not in _modules_before and "." not in name
        if places.is_installed(Path(vars(module).get("__file__") or ""))
    ]
    with unwatched():
        # `packages_distributions` would parse every package's list of files, which takes too long.
        listings = (
            (x, f"\n{x.read_text('RECORD')}") for x in (distributions() if imported else ())
        )
        starts = [f"\n{name}{end}" for name in imported for end in "/."]
        found = [each.name for each, files in listings if any(map(files.__contains__, starts))]
        for name in (places.PACKAGE + package for package in {*names, *found}):
            if version := mark_of(name):
                _enter(name, version)


def note_matching(patterns: Iterable[str]) -> None:
    for name in matching(patterns):
        note(places.path_of(name))


def resume(files: Files) -> None:
    """Count what an earlier part of the same work read."""
    for name, mark in files.items():
        _enter(name, mark)


def matching(patterns: Iterable[str]) -> list[str]:
    """The files that the globs of `depends_on` name. A folder stands for all that is in it."""
    found = [Path(each) for pattern in patterns for each in glob(pattern, recursive=True)]  # noqa: PTH207
    files = [file for path in found for file in (path, *path.rglob("*")) if file.is_file()]
    return sorted({name_of(file) for file in files if "__pycache__" not in file.parts})


def why_changed(files: Files, depends_on: Iterable[str] = ()) -> str | None:
    """None if each file is as it was read, and the globs of `depends_on` match no further one."""
    for name, mark in files.items():
        if (found := mark_of(name)) != mark:
            return f"{places.in_words(name)} {'has changed' if found else 'is gone'}"
    listed = {absolute(places.path_of(name)) for name in files} if depends_on else set()
    new = (name for name in matching(depends_on) if absolute(places.path_of(name)) not in listed)
    return next((f"{places.in_words(name)} is new" for name in new), None)


def _keep(journal: Path | None) -> None:
    global _journal, _modules_before
    _noted.clear()
    _journal, _modules_before = journal, set(sys.modules)
    if journal:
        os.environ[_JOURNAL] = str(journal)
        _install_hook()
    else:
        del os.environ[_JOURNAL]


@cache
def _install_hook() -> None:
    sys.addaudithook(_hook)  # Python cannot remove a hook, so it is idle between journals.


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _journal or getattr(_in_hook, "now", False):
        return
    if event in _LISTINGS:
        importing = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
        if not importing and isinstance(arguments[0], str | Path):
            _note_listing(_LISTINGS[event].format(*arguments))
        return
    file, writing = (
        (arguments[0], arguments[2] & _WRITING) if event == "open" else (arguments[1], 1)
    )
    if isinstance(file, int) or not places.is_users(path := _place_of(os.fsdecode(file))):
        return
    if path.parent.name == "__pycache__":
        # Python trusts bytecode whose source has the same size and second. Hiding the bytecode
        # makes it read the source.
        if not writing and path.suffix == ".pyc":
            raise FileNotFoundError(path)
        return
    with unwatched(), suppress(OSError):  # the caller's own `open` will say what is wrong
        if writing:
            _enter(name_of(path), _WRITTEN)
        elif not path.is_dir() and not _is_scratch(path, _journal):
            note(path)


def _place_of(file: str) -> Path:
    """Bytecode that PYTHONPYCACHEPREFIX moved elsewhere counts as lying beside its source."""
    path, prefix = absolute(file), sys.pycache_prefix and absolute(sys.pycache_prefix)
    if prefix and ".pyc" in path.suffixes and path.is_relative_to(prefix):
        return Path("/", path.parent.relative_to(prefix), "__pycache__", path.name)
    return path


def _is_scratch(path: Path, journal: Path) -> bool:
    """Whether it is a temporary file that a library or a child process made during the work."""
    if path.is_relative_to(Path.cwd()) or not path.is_relative_to(journal.parents[1]):
        return False
    return not path.exists() or is_new(path)


def _note_listing(pattern: str) -> None:
    """The working folder's own listing is left out, because any new file would change it."""
    if places.is_users(absolute(pattern)) and (relative := os.path.relpath(pattern)) != "*":
        with unwatched():
            _enter(name := places.GLOB + relative, mark_of(name))


def _enter(name: str, mark: str | None) -> None:
    if _journal and (key := (name, mark == _WRITTEN)) not in _noted:
        _noted.add(key)
        with _journal.open("a") as journal:
            journal.write(json.dumps([name, mark]) + "\n")


# A worker that was started afresh, as Ray's are, joins the journal of the work that started it.
if Path(os.environ.get(_JOURNAL, "")).is_file():
    _keep(Path(os.environ[_JOURNAL]))
    _watchers = 1
