"""The spaces that an outside policy was made for, against those of the task."""

import warnings
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from gengap.errors import GengapError
from gengap.simulators.base import Policy


class MadeForSpaces(ABC):
    """A policy whose file records the spaces that it was trained on."""

    @abstractmethod
    def on(self, layout: spaces.Space, actions: spaces.Space) -> Policy:
        """The policy for a task whose observation is the flattening of `layout`."""


def check_actions(policy: Path, own: spaces.Space, task: spaces.Space) -> None:
    """A policy that was made for other bounds still acts, but too weakly or too strongly."""
    if isinstance(own, spaces.Box) and isinstance(task, spaces.Box):
        same = own.shape == task.shape and np.allclose([own.low, own.high], [task.low, task.high])
    else:
        same = same_layout(own, task)
    if not same:
        raise GengapError(
            f"{policy} was made for actions in {own}, but the task takes {task}: evaluate it on "
            "a `python` family that has the wrappers it was trained behind, such as RescaleAction"
        )


def check_observation_bounds(policy: Path, own: spaces.Space, task: spaces.Space) -> None:
    """Other bounds may do no harm, unless they show that the policy saw rescaled observations."""
    if not (isinstance(own, spaces.Box) and isinstance(task, spaces.Box)):
        return
    if own.shape != task.shape or np.allclose([own.low, own.high], [task.low, task.high]):
        return
    difference = f"{policy} was made for observations in {own}, but the task gives {task}"
    advice = "evaluate it on a `python` family that has the wrappers it was trained behind"
    if (own.high == 1).all() and np.isin(own.low, (-1, 0)).all() and task.is_bounded():
        raise GengapError(f"{difference}: {advice}, such as RescaleObservation")
    warnings.warn(f"{difference}. If they were transformed, {advice}.", stacklevel=1)


def same_layout(own: spaces.Space, task: spaces.Space) -> bool:
    """Whether they have the same parts and shapes. Bounds and the order of parts may differ."""
    if isinstance(own, spaces.Dict) and isinstance(task, spaces.Dict):
        return set(own) == set(task) and all(same_layout(own[name], task[name]) for name in own)
    if isinstance(own, spaces.Box) and isinstance(task, spaces.Box):
        image = own.dtype == np.uint8 and len(own.shape) == 3  # a library may put channels first
        return own.shape == task.shape or (image and (*own.shape[1:], own.shape[0]) == task.shape)
    if isinstance(own, spaces.Discrete) and isinstance(task, spaces.Discrete):
        return own.n == task.n
    return own == task


def unflatten(layout: Any, batch: np.ndarray) -> Any:
    """Gymnasium's `unflatten` for a batch, and for one-hot parts that a disturbance has blurred."""
    if isinstance(layout, spaces.Dict):
        parts = _split(batch, [spaces.flatdim(part) for part in layout.values()])
        return {name: unflatten(layout[name], x) for name, x in zip(layout, parts, strict=True)}
    if isinstance(layout, spaces.Discrete):
        return layout.start + batch.argmax(axis=1)
    if isinstance(layout, spaces.MultiDiscrete):
        indices = [part.argmax(axis=1) for part in _split(batch, layout.nvec.ravel())]
        return layout.start + np.stack(indices, axis=1).reshape(-1, *layout.shape)
    return batch.reshape(-1, *layout.shape)


def _split(batch: np.ndarray, sizes: Any) -> list[np.ndarray]:
    return np.split(batch, np.cumsum(sizes)[:-1], axis=1)


def alphabetical(layout: Any) -> tuple[spaces.Dict, np.ndarray]:
    """The layout as Shimmy has it, and the column of `layout` that each of its columns holds."""
    columns = np.arange(spaces.flatdim(layout))[None]
    parts = zip(layout, _split(columns, list(map(spaces.flatdim, layout.values()))), strict=True)
    order = np.hstack([part for _, part in sorted(parts, key=lambda each: each[0])])[0]
    return spaces.Dict(sorted(layout.items(), key=lambda each: each[0])), order


class Reordered:
    """A policy that gets the columns of each observation in another order."""

    def __init__(self, policy: Policy, columns: np.ndarray) -> None:
        self._policy, self._columns = policy, columns

    def reset(self, batch_size: int) -> None:
        if hasattr(self._policy, "reset"):
            self._policy.reset(batch_size)

    def __call__(self, observation: np.ndarray) -> np.ndarray:
        return self._policy(observation[:, self._columns])
