"""Pictures of a MuJoCo model. Nothing here touches GL until the first one is asked for."""

import copy
import os
import subprocess
import sys
from functools import cache
from importlib import import_module
from typing import Any

import mujoco
import numpy as np

from gengap.errors import GengapError

WIDTH, HEIGHT = 320, 240
_PACKAGES = (
    "install libosmesa6 (Debian, Ubuntu) or mesa-libOSMesa (Fedora, RHEL); on a GPU, libegl1"
)
_TRIAL = """
import importlib, sys, mujoco
context = importlib.import_module("mujoco." + sys.argv[1]).GLContext(8, 8)
context.make_current()
mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 100)
"""


class Camera:
    """A model's first camera, or else MuJoCo's default view. It edits the model."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        model.vis.global_.offwidth, model.vis.global_.offheight = WIDTH, HEIGHT
        model.vis.quality.shadowsize = 1024  # software rendering pays for every texel
        self._gl = _back_end().GLContext(WIDTH, HEIGHT)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom + model.nsite + 1000)
        self._view = mujoco.MjvCamera()
        mujoco.mjv_defaultFreeCamera(model, self._view)
        if model.ncam:
            self._view.type, self._view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0

    def picture(self, qpos: np.ndarray) -> np.ndarray:
        model, data, everything = self._model, self._data, mujoco.mjtCatBit.mjCAT_ALL
        data.qpos = qpos
        mujoco.mj_fwdPosition(model, data)
        mujoco.mjv_updateScene(
            model, data, mujoco.MjvOption(), None, self._view, everything, self._scene
        )
        frame, pixels = mujoco.MjrRect(0, 0, WIDTH, HEIGHT), np.empty((HEIGHT, WIDTH, 3), np.uint8)
        self._gl.make_current()
        mujoco.mjr_render(frame, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, frame, self._context)
        return pixels[::-1].copy()  # GL's first row is the lowest

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()


class Film:
    """Pictures of a live simulation, taken of a copy so that they cannot disturb it."""

    def __init__(self) -> None:
        self._camera: Camera | None = None
        self._episode: object = None

    def picture(self, live: mujoco.MjData, episode: object) -> np.ndarray:
        """The model is copied anew for each `episode`, whose start may have changed it."""
        if self._camera is None or episode is not self._episode:
            self.close()
            model = copy.copy(live.model)
            self._data, self._episode = mujoco.MjData(model), episode
            self._camera = Camera(model, self._data)
        self._data.mocap_pos, self._data.mocap_quat = live.mocap_pos, live.mocap_quat
        return self._camera.picture(live.qpos)

    def close(self) -> None:
        if self._camera:
            self._camera.close()
        self._camera = None


@cache
def _back_end() -> Any:
    """The user's MUJOCO_GL, or else the first of EGL and OSMesa that works.

    Each is tried in a process of its own: a failure can crash, and PyOpenGL cannot switch.
    """
    stated = os.environ.get("MUJOCO_GL", "").lower()
    names = [stated] if stated in ("egl", "glfw", "osmesa") else ["egl", "osmesa"]
    for name in names:
        trial = subprocess.run([sys.executable, "-c", _TRIAL, name], capture_output=True)
        if trial.returncode == 0:
            return import_module(f"mujoco.{name}")
    raise GengapError(
        f"videos need OpenGL, and {' or '.join(names)} does not work here: {_PACKAGES}"
    )
