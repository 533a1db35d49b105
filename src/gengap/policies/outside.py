"""Policies that were trained elsewhere."""

import inspect
from functools import partial
from pathlib import Path
from typing import Any

from gengap.errors import GengapError
from gengap.plugins import check_call, import_object, is_import_path
from gengap.policies.file import load_policy
from gengap.simulators.base import Policy


def load(
    name: str, normalization: str | None = None, options: dict[str, Any] | None = None
) -> Policy:
    """An ONNX file, a Stable-Baselines3 zip, an RLlib checkpoint folder, or `module:name`."""
    path = Path(name)
    if not path.exists() and not is_import_path(name):
        raise GengapError(f"{name}: no such policy file or folder in {Path.cwd()}")
    if options and path.exists():
        raise GengapError(f"options go with a policy given as module:name, which {name} is not")
    if path.suffix.lower() == ".zip":
        from gengap.policies.sb3 import StableBaselinesPolicy

        return StableBaselinesPolicy(path, normalization)
    if normalization:
        raise GengapError(f"normalization goes with a Stable-Baselines3 zip, which {name} is not")
    if path.is_dir():
        from gengap.policies import rllib

        return rllib.load(path)
    if path.exists():
        return load_policy(path)
    return _from_code(name, options or {})


def _from_code(name: str, options: dict[str, Any]) -> Policy:
    """A class takes the options when it is built, and a function at every call."""
    policy = import_object(name)
    if inspect.isclass(policy):
        check_call(name, policy, (), options)
        policy, options = policy(**options), {}
    if not callable(policy):
        raise GengapError(f"{name} cannot be called with a batch of observations")
    if not options:
        return policy
    check_call(name, policy, ("observation",), options)
    bound = partial(policy, **options)
    vars(bound).update({"reset": policy.reset} if hasattr(policy, "reset") else {})
    return bound
