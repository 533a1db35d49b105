"""MuJoCo parameters on Gymnasium's MuJoCo environments."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import mujoco

from gengap.errors import GengapError
from gengap.model.world import Target
from gengap.simulators import mjcf
from gengap.simulators.base import Point

# Left alone, MuJoCo writes its warnings to a file in the working directory.
mujoco.set_mju_user_warning(logging.getLogger(__name__).warning)

_UNSTABLE = [
    mujoco.mjtWarning.mjWARN_BADQPOS,
    mujoco.mjtWarning.mjWARN_BADQVEL,
    mujoco.mjtWarning.mjWARN_BADQACC,
]


def check(env: Any, target: Target) -> None:
    mjcf.nudged_model(_loader(env), target)


def stock_value(env: Any, target: Target) -> float:
    return mjcf.stock_value(_loader(env), target)


def recompile(env: Any, targets: Mapping[str, Target], point: Point) -> None:
    """Give the environment the edited model, and what its constructor took from the stock one."""
    env.model = mjcf.compile_model(_loader(env), targets, point)
    env.data = mujoco.MjData(env.model)
    env.init_qpos = env.data.qpos.copy()


def is_unstable(env: Any) -> bool:
    """MuJoCo restarts a simulation that blew up, and Gymnasium plays on as if nothing had."""
    data = getattr(env, "data", None)
    return isinstance(data, mujoco.MjData) and any(data.warning[kind].number for kind in _UNSTABLE)


def _loader(env: Any) -> Callable[[], mujoco.MjSpec]:
    if not hasattr(env, "fullpath"):
        raise GengapError(f"{type(env).__name__} has no MuJoCo model: use attribute or argument")
    return partial(mujoco.MjSpec.from_file, env.fullpath)
