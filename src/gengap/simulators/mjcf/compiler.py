"""MuJoCo's compiler, without the notice that users can do nothing about."""

import warnings

import mujoco


def compiled(spec: mujoco.MjSpec) -> mujoco.MjModel:
    with warnings.catch_warnings():  # both stock cheetahs use this setting
        warnings.filterwarnings("ignore", "compiler attribute 'settotalmass' is deprecated")
        return spec.compile()
