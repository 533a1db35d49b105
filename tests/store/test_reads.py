"""Which files a piece of work is seen to read, and which edits of them count."""

import compileall
import glob
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import mujoco
import numpy as np
import onnx
import pytest

from gengap.plugins import import_object
from gengap.processes import CrashError, apart
from gengap.store import places, reads
from gengap.store.digests import digest

MODULE = '"""About."""\nimport math\ndef f(x, y=(1, "a")):\n    return math.sin(x) + 1\n'
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def seen_in(work):
    def watched():
        with reads.watching():
            work()
            return set(reads.seen(outside=Path("own")))

    return apart(watched)


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("import math\n", "import math  # why\n\n\n", False),
        ("About.", "Another docstring.", False),
        ('(x, y=(1, "a"))', "(\n  x,\n  y=(1, 'a',),\n)", False),
        ("\n", "\r\n", False),
        ("+ 1", "+ 2", True),
        ("+ 1", "+ 1.0", True),
        ("+ 1", "- 1", True),
        ('"a"', '"a "', True),
        ("(1,", "(None,", True),
        ("def f", "def f f", True),
    ],
)
def test_only_a_modules_code_counts(old, new, counts):
    write({"a.py": MODULE, "b.py": MODULE.replace(old, new)})
    assert (digest("a.py") != digest("b.py")) == counts


def test_what_python_opens_counts_unless_it_is_the_works_own():
    write(dict.fromkeys(["table.txt", "log.txt", "own/x", ".cache/x", "unread.txt"], "1"))

    def work():
        for name in ("table.txt", "log.txt", "own/x", ".cache/x", np.__file__, "/etc/passwd"):
            Path(name).read_bytes()
        Path("log.txt").open("a").close()
        with pytest.raises(FileNotFoundError):
            Path("optional.txt").read_text()

    assert seen_in(work) == {"table.txt", "optional.txt"}


def test_the_digest_is_that_of_the_moment_of_reading():
    write({"a.txt": "1"})
    with reads.watching():
        Path("a.txt").read_text()
        subprocess.run("echo 2 > a.txt", shell=True, check=True)
        Path("a.txt").read_text()
        assert reads.why_changed(reads.seen()) == "a.txt has changed"


def test_child_processes_are_seen():
    write({"forked.txt": "", "spawned.txt": ""})

    def work():
        apart(Path("forked.txt").read_text)
        code = "import gengap.simulators.build; open('spawned.txt')"
        subprocess.run([sys.executable, "-c", code], check=True)

    assert seen_in(work) == {"forked.txt", "spawned.txt"}


@pytest.mark.parametrize("prefix", ["", "bytecode"])
def test_imports_are_seen_and_old_bytecode_is_not_run(prefix, monkeypatch):
    prefix = prefix and str(Path(prefix).absolute())
    monkeypatch.setattr(sys, "pycache_prefix", prefix or None)
    write({"top.py": "def f():\n    from lib import inner\n    return inner.X", "other.py": ""})
    write({"lib/__init__.py": "", "lib/inner.py": "X = 1"})
    compileall.compile_dir(Path.cwd(), quiet=1)
    before = Path("lib/inner.py").stat()
    write({"lib/inner.py": "X = 2"})
    os.utime("lib/inner.py", ns=(before.st_atime_ns, before.st_mtime_ns))

    def work():
        assert import_object("top:f")() == 2

    assert seen_in(work) == {"top.py", "lib/__init__.py", "lib/inner.py"}


def test_a_model_brings_its_includes_and_meshes():
    files = {
        "robot/model.xml": "<mujoco><include file='parts/arm.xml'/></mujoco>",
        "robot/parts/arm.xml": """<mujocoinclude><compiler meshdir="meshes"/>
            <!-- <include file="spare.xml"/> -- no strict parser reads this -->
            <asset><mesh name="m" file = "a &amp; b.obj"/></asset></mujocoinclude>""",
        "robot/meshes/a & b.obj": TETRAHEDRON,
    }
    write(files | {"robot/spare.xml": "", "robot/meshes/unused.obj": ""})
    assert mujoco.MjModel.from_xml_path("robot/model.xml").nmesh == 1
    assert seen_in(lambda: reads.note_named({"xml_file": "./robot/model.xml"})) == set(files)


def test_a_module_brings_the_models_that_it_names():
    code = "import os, helper\nP = os.path.join(os.path.dirname(__file__), 'assets', 'robot.xml')"
    files = {"envs/arm.py": code, "envs/assets/robot.xml": "<mujoco/>", "helper.py": ""}
    write(files | {"backup/robot.xml": ""})
    assert seen_in(lambda: reads.note_named("envs.arm:Arm")) == set(files)


@pytest.mark.parametrize("name", ["policy.onnx.data", "w" * 200])
def test_an_onnx_file_brings_its_external_weights(name):
    weights = onnx.numpy_helper.from_array(np.ones(4, np.float32), "w")
    model = onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], [weights]))
    onnx.save(model, "policy.onnx", save_as_external_data=True, location=name, size_threshold=0)
    assert seen_in(lambda: reads.note("policy.onnx")) == {"policy.onnx", name}


def test_a_crash_apart_is_named():
    with pytest.raises(CrashError, match="Killed"):
        apart(lambda: os.kill(os.getpid(), 9))


def test_files_outside_the_working_folder_count_but_not_scratch_files(monkeypatch):
    write({"data/gain.txt": "1", "work/x": ""})
    monkeypatch.chdir("work")

    def work():
        Path("../data/gain.txt").read_text()
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["touch", f"{scratch}/made"], check=True)
            Path(scratch, "made").read_text()

    (name,) = seen_in(work)
    assert places.path_of(name) == Path("../data/gain.txt")
    write({"deeper/work/x": ""})
    monkeypatch.chdir("deeper/work")  # The project has moved, and its data has not.
    assert places.path_of(name).read_text() == "1"


@pytest.mark.parametrize(
    "listing",
    [
        lambda: Path("maps").glob("*.txt"),
        lambda: Path("maps").iterdir(),
        lambda: map(Path, glob.glob("maps/*.txt")),  # noqa: PTH207
    ],
)
def test_a_new_file_among_those_that_the_work_lists_and_reads_counts(listing):
    write({"maps/a.txt": "", "logs/old.txt": ""})
    with reads.watching():
        [path.read_text() for path in listing()]
        list(Path("logs").iterdir())
        read = reads.seen()
    write({"logs/new.txt": ""})
    assert reads.why_changed(read) is None
    write({"maps/b.txt": ""})
    assert "the list of maps/" in reads.why_changed(read)


def test_a_module_is_looked_for_where_python_would_find_it_now(monkeypatch):
    write({"v1/ctl.py": "X = 1", "v2/ctl.py": "X = 2"})
    monkeypatch.setattr(places, "_SEARCH_PATH", [Path("v1").absolute()])
    with reads.watching():
        reads.note_named("ctl:X")
        read = reads.seen()
    monkeypatch.setattr(places, "_SEARCH_PATH", [Path("v2").absolute()])
    assert "v2/ctl.py has changed" in reads.why_changed(read)
