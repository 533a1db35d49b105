"""MuJoCo's compiler, without the notice that users can do nothing about."""

import warnings

import mujoco

RESCALING_NOTICE = "compiler attribute 'settotalmass' is deprecated"
"""Both stock cheetahs use this setting."""


def compiled(spec: mujoco.MjSpec) -> mujoco.MjModel:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", RESCALING_NOTICE)
        return spec.compile()
