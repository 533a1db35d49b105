"""Policies that were trained elsewhere."""

import inspect
from pathlib import Path

from gengap.errors import GengapError
from gengap.plugins import import_object, is_import_path
from gengap.policies.file import OnnxPolicy
from gengap.simulators.base import Policy


def load(name: str, normalization: str | None = None) -> Policy:
    """An ONNX file, a Stable-Baselines3 zip, an RLlib checkpoint folder, or `module:name`."""
    path = Path(name)
    if not path.exists() and not is_import_path(name):
        raise GengapError(f"{name}: no such policy file or folder in {Path.cwd()}")
    if path.suffix.lower() == ".zip":
        from gengap.policies.sb3 import StableBaselinesPolicy

        return StableBaselinesPolicy(path, normalization)
    if normalization:
        raise GengapError(f"normalization goes with a Stable-Baselines3 zip, which {name} is not")
    if path.is_dir():
        from gengap.policies import rllib

        return rllib.load(path)
    if path.exists():
        return OnnxPolicy(path)
    found = import_object(name)
    policy = found() if inspect.isclass(found) else found
    if not callable(policy):
        raise GengapError(f"{name} cannot be called with a batch of observations")
    return policy
