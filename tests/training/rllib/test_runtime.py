"""Jobs with Ray's daemons, each in a process of its own."""

import ipaddress
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import gengap

PATIENCE = 600

TRAINING = """
from gengap.processes import import_for_good
import_for_good("rllib_toys")  # as a job imports its engine

import json, psutil, ray, signal, sys, torch
from rllib_toys import Machine, build_trainer, finish, training, weights

terms = []
signal.signal(signal.SIGTERM, lambda *_: terms.append(1))
trainer = build_trainer(training("Follow", sys.argv[1], 800), Machine(threads=2))
trainer.advance()
for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
    process.terminate()  # as Slurm does
state = trainer.state()
episodes, once = finish(trainer, 800), weights(trainer)
trainer.restore(state)
resumes = finish(trainer, 800) == episodes and torch.equal(once, weights(trainer))
report = {
    "steps": trainer.steps,
    "runners": trainer.notes()["env_runners"],
    "cpus": ray.cluster_resources()["CPU"],
    "terms": len(terms),
    "resumes": resumes,
    "folder": ray._private.worker._global_node.get_temp_dir_path(),
}
trainer.close()
report["children"] = len(psutil.Process().children(recursive=True))
print(json.dumps(report))
"""

# By its path, because importing the package would add RLlib's ten seconds.
IDLE = """
import runpy, sys, time, ray
from gengap.training.engine import Machine

with runpy.run_path(sys.argv[1])["private_ray"](Machine()):
    actor = ray.remote(type("Actor", (), {"ready": lambda self: True})).remote()
    ray.get(actor.ready.remote())
    print(ray._private.worker._global_node.get_temp_dir_path(), flush=True)
    time.sleep(600)
"""


@pytest.fixture
def start(tmp_path):
    """Starts jobs under a 150-character TMPDIR. `start.left()` finds what still runs of them."""
    temporary = tmp_path / ("t" * (149 - len(str(tmp_path))))
    temporary.mkdir()
    mark, jobs = secrets.token_hex(8), []
    environment = os.environ | {
        "TMPDIR": str(temporary),
        "HOME": str(tmp_path),
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "GENGAP_TEST_JOB": mark,
        "SPT_NOENV": "1",  # Ray's process titles would overwrite the mark
    }

    def start(*command):
        jobs.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True))
        return jobs[-1]

    def left():
        everyone = psutil.process_iter(["environ"])
        return [p for p in everyone if (p.info["environ"] or {}).get("GENGAP_TEST_JOB") == mark]

    start.left = left
    yield start
    for job in jobs:
        job.kill()
        job.stdout.close()


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_two_jobs_started_together_stay_on_loopback_and_leave_nothing(start, tmp_path):
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmsg,sendmmsg"]
    jobs = [
        start(*strace, "-o", tmp_path / f"{name}.log", sys.executable, "-c", TRAINING, name)
        for name in ("ppo", "sac")
    ]
    for job in jobs:
        output = job.communicate(timeout=PATIENCE)[0]
        assert job.returncode == 0
        report = json.loads(output.splitlines()[-1])
        assert not Path(report.pop("folder")).exists()
        expected = {"steps": 800, "runners": 2, "cpus": 2, "terms": 1, "resumes": True}
        assert report == expected | {"children": 0}
    assert not start.left()
    assert not list(tmp_path.glob("*ray*"))

    for name in ("ppo", "sac"):
        calls = (tmp_path / f"{name}.log").read_text()
        found = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls)
        assert len(found) > 10
        assert all(ipaddress.ip_address(each.removeprefix("::ffff:")).is_loopback for each in found)


def test_a_killed_job_leaves_no_process_and_no_folder(start):
    runtime = Path(gengap.__file__).parent / "training" / "rllib" / "runtime.py"
    job = start(sys.executable, "-c", IDLE, runtime)
    folder = Path(job.stdout.readline().strip())
    assert (folder / "ray_bootstrap_config.yaml").is_file()
    assert len(start.left()) == 1 + len(psutil.Process(job.pid).children(recursive=True)) > 5

    job.send_signal(signal.SIGKILL)
    job.wait()
    deadline = time.monotonic() + 120
    while start.left() and time.monotonic() < deadline:
        time.sleep(0.5)
    assert not start.left()
    assert not folder.exists()
