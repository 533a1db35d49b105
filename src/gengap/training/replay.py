"""Replay as one flat table, a row per n-step transition."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gengap.spec.algorithms import OffPolicy


class Batch(NamedTuple):
    observation: Tensor
    action: Tensor  # (batch, actions); a discrete action is one column
    reward: Tensor  # r_t + gamma r_(t+1) + ..., over n steps or to the episode's end
    discount: Tensor  # gamma^(steps taken), or 0 if the episode terminated
    next_observation: Tensor


class Replay:
    """The latest `capacity` transitions, on `device`."""

    def __init__(
        self, observations: int, actions: int, capacity: int, settings: OffPolicy, device: str
    ) -> None:
        self._gamma, self._n_step = settings.gamma, settings.n_step
        self._widths = [observations, actions, 1, 1, observations]
        self.width = sum(self._widths)
        self._reward = observations + actions  # the column; discount and next observation follow
        self._table = torch.empty(capacity, self.width, device=device)
        self._device, self._added = device, 0
        # Rows of the last n - 1 steps, oldest first, and whether their episodes go on.
        self._waiting = np.empty((0, 0, self.width), np.float32)
        self._running = np.empty((0, 0), bool)

    def __len__(self) -> int:
        return min(self._added, len(self._table))

    def add(self, *step: np.ndarray) -> None:
        """One step of episodes that run side by side. It can be sampled n - 1 steps later.

        A step is the observation, action, reward, next observation, terminated and truncated.
        """
        self.extend([step])

    def extend(self, steps: Iterable[tuple[np.ndarray, ...]]) -> None:
        """Several steps in a row, with one copy to the device."""
        if complete := [rows for step in steps for rows in self._complete(*step)]:
            self._store(np.concatenate(complete))

    def sample(self, count: int, generator: torch.Generator, recency: float = 0) -> Tensor:
        """Rows drawn by a generator on the table's device, the kth oldest in proportion to
        k^recency. `unpack` names them."""
        if not recency:
            picks = torch.randint(len(self), (count,), generator=generator, device=self._device)
        else:
            even = torch.rand(count, generator=generator, device=self._device, dtype=torch.float64)
            ages = ((1 - even ** (1 / (1 + recency))) * len(self)).long().clamp(max=len(self) - 1)
            picks = (self._added - 1 - ages) % len(self._table)
        return self._table.index_select(0, picks)

    def unpack(self, rows: Tensor) -> Batch:
        observation, action, reward, discount, next_observation = rows.split(self._widths, -1)
        return Batch(observation, action, reward[:, 0], discount[:, 0], next_observation)

    def state(self) -> dict[str, Any]:
        return {
            "rows": self._table[: len(self)].to("cpu", copy=True),
            "added": self._added,
            "waiting": torch.tensor(self._waiting),
            "running": torch.tensor(self._running),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._added = state["added"]
        self._table[: len(self)] = state["rows"]
        self._waiting = state["waiting"].cpu().numpy().copy()
        self._running = state["running"].cpu().numpy().copy()

    def _complete(
        self,
        observation: np.ndarray,
        action: np.ndarray,
        reward: np.ndarray,
        next_observation: np.ndarray,
        terminated: np.ndarray,
        truncated: np.ndarray,
    ) -> np.ndarray:
        """The rows of the step that this one is the nth of, as (0 or 1, slots, width)."""
        latest = self._rows(observation, action, reward, next_observation, terminated)
        rows, running = latest[None], ~(terminated | truncated)[None]
        if len(self._waiting):
            self._lengthen(self._waiting, latest, self._running)
            rows = np.concatenate([self._waiting, rows])
            running = np.concatenate([self._running & running, running])
        done = int(len(rows) == self._n_step)
        self._waiting, self._running = rows[done:], running[done:]
        return rows[:done]

    def _rows(
        self,
        observation: np.ndarray,
        action: np.ndarray,
        reward: np.ndarray,
        next_observation: np.ndarray,
        terminated: np.ndarray,
    ) -> np.ndarray:
        discount = self._gamma * ~terminated
        action = action.reshape(len(reward), -1)
        columns = [observation, action, reward[:, None], discount[:, None], next_observation]
        return np.concatenate(columns, axis=1, dtype=np.float32)

    def _lengthen(self, rows: np.ndarray, following: np.ndarray, running: np.ndarray) -> None:
        """Append the `following` step to each of `rows` whose episode is still `running`."""
        reward, discount, rest = self._reward, self._reward + 1, self._reward + 2
        rows[..., reward] += running * rows[..., discount] * following[..., reward]
        rows[..., discount] *= np.where(running, following[..., discount], 1)
        np.copyto(rows[..., rest:], following[..., rest:], where=running[..., None])

    def _store(self, rows: np.ndarray) -> None:
        """Write over the oldest rows."""
        while len(rows):
            start = self._added % len(self._table)
            fitting, rows = rows[: len(self._table) - start], rows[len(self._table) - start :]
            self._table[start : start + len(fitting)] = torch.from_numpy(fitting)
            self._added += len(fitting)
