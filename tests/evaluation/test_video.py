"""Each case runs in a process of its own, because a process can load only one GL back end."""

import ctypes.util
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence
from workspace import Workspace

SCRIPT = """
import numpy as np
from gengap.errors import GengapError
from gengap.simulators.build import WorldSpec, build_world
from gengap.evaluation.video import write_video

world = build_world(WorldSpec(
    kind="dm_control",
    name="reacher-easy",
    targets={"scale": {"argument": "scale"}},
    arguments={"time_limit": 0.2},
))
push = lambda observation: np.ones((len(observation), 2))
panels = [("nominal", {"scale": 1}, push), ("<b>no motors</b>", {"scale": 0}, push)]
try:
    write_video("videos/out.gif", world, panels, seed=3)
except GengapError as error:
    print(error)
"""


GYMNASIUM = """
import gymnasium as gym
import numpy as np
import gengap

size = {"mujoco": "geom.size", "elements": "cart", "components": 0, "values": [0.1, 0.3]}
task = {"gymnasium": "InvertedPendulum-v5", "parameters": {"size": size}}
small, large = (gengap.make(task, "rgb_array", size=value) for value in size["values"])
plain = gym.make("InvertedPendulum-v5")
for env in (small, large, plain):
    env.reset(seed=0)
first, other = small.render(), large.render()
for _ in range(3):
    small.render()
    seen, true = (env.step(np.float32([2]))[0] for env in (small, plain))
print(first.shape, (seen == np.float32(true)).all())
print((first != other).any(axis=2).sum() > 200, (first != small.render()).any(axis=2).sum() > 100)
"""
needs_gl = pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="no libosmesa6")


def film(directory, script=SCRIPT, **variables):
    chosen = ("MUJOCO_GL", "PYOPENGL_PLATFORM")
    env = {key: value for key, value in os.environ.items() if key not in chosen} | variables
    command = [sys.executable, "-c", script]
    run = subprocess.run(command, env=env, cwd=directory, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


@needs_gl
def test_a_gymnasium_picture_shows_the_instance_and_its_motion_and_disturbs_nothing(tmp_path):
    assert film(tmp_path, GYMNASIUM) == "(240, 320, 3) True\nTrue True\n"


@needs_gl
def test_panels_share_a_start_and_show_their_own_instance(tmp_path):
    assert film(tmp_path) == ""
    with Image.open(tmp_path / "videos/out.gif") as gif:
        assert (gif.n_frames, gif.size, gif.info["duration"]) == (5, (640, 280), 40)
        frames = np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(gif)], int)
    nominal, still = frames[:, 40:, :320], frames[:, 40:, 320:]

    def changed_pixels(one, other):
        return (np.abs(one - other).max(axis=2) > 40).sum()

    assert changed_pixels(nominal[0], still[0]) == 0
    assert changed_pixels(still[0], still[-1]) == 0
    assert changed_pixels(nominal[0], nominal[-1]) > 200


@needs_gl
def test_a_studys_page_shows_its_videos_and_then_stays_current(tmp_path):
    mass = {"mujoco": "body.mass", "elements": "cart", "values": [1, 9]}
    cart = {"dm_control": "cartpole-balance", "arguments": {"time_limit": 0.1}}
    study = {
        "name": "s",
        "tasks": "cart",
        "families": {"cart": cart | {"parameters": {"mass": mass}}},
        "agents": {"a": {"policy": "mine:push"}},
        "evaluation": {"episodes": 1},
        "figures": {"dpi": 50},
    }
    workspace = Workspace(tmp_path, study)
    workspace.env["MUJOCO_GL"] = "osmesa"
    (tmp_path / "mine.py").write_text("def push(x):\n    return 1 + 0 * x[:, :1]\n")
    workspace.run("videos")
    assert "data:image/webp" in (tmp_path / "results/s/report.html").read_text()
    assert workspace.jobs() == {}
    assert workspace.changed(evaluation={"episodes": 2}).jobs()["video"] == 1


@pytest.mark.parametrize("choice", [{}, {"MUJOCO_GL": "egl"}])
def test_without_gl_the_error_says_what_to_install(tmp_path, choice):
    # Ahead of the real PyOpenGL, one that fails as it does where no GL library is installed.
    (tmp_path / "OpenGL.py").write_text("raise ImportError('Unable to load OpenGL library')")
    assert "install libosmesa6" in film(tmp_path, PYTHONPATH=str(tmp_path), **choice)
    assert not (tmp_path / "videos").exists()
