"""One routine of many runs as one call on their stacked tensors, which is what makes a GPU pay."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gengap.errors import GengapError
from gengap.training.machine import on_host
from gengap.training.native.capture import captured
from gengap.training.native.recipe import Recipe

_ERROR_SHARE, _ROUNDING = 0.1, 1e-6
"""How far a device's call may be from the CPU's, as shares of its change and of the tensor.

The first is generous, because Adam's first step is as long for a gradient that is mere rounding.
"""

Inputs = tuple[Any, ...]
"""Those of one call: arrays on the host, or tensors on the device."""


class Stack:
    """Each run is a row. All rows are worked on, so that shapes and kernels never change."""

    def __init__(
        self, recipe: Recipe, inputs: list[Tensor], held: list[Tensor], device: str, stream: Any
    ) -> None:
        """`inputs` are examples of one run's, and `held` are the stacks on the device. The stack's
        calls must be made on `stream`."""
        self.stream, self._recipe, self._device, self._rows = stream, recipe, device, len(held[0])
        self._slots = [torch.stack([each] * self._rows).to(device) for each in inputs]
        self._tensors, self._changed = self._slots + held, [held[n] for n in recipe.changed]
        self._call: Callable[[], list[Tensor]] = partial(torch.vmap(recipe.follow), *self._tensors)
        self._idle: dict[frozenset[int], Tensor] = {}
        self._checked = False

    def capture(self) -> None:
        with self._changing_only(()):
            self._call = captured(self._call, self.stream)

    def run(self, orders: Mapping[int, Sequence[Inputs]]) -> list[Tensor]:
        """Start the calls that each row orders, without waiting for them. It returns what the last
        one will give."""
        results = []
        for turn in range(max(map(len, orders.values()))):
            calls = {row: each[turn] for row, each in orders.items() if turn < len(each)}
            self._fill(calls)
            with self._changing_only(calls):
                results = self._call() if self._checked else self._checked_call(calls)
        return results

    def _fill(self, calls: Mapping[int, Inputs]) -> None:
        spare = next(iter(calls.values()))
        by_input = zip(*(calls.get(row, spare) for row in range(self._rows)), strict=True)
        for slot, values in zip(self._slots, by_input, strict=True):
            if isinstance(values[0], Tensor):
                torch.stack(values, out=slot)
            else:
                slot.copy_(torch.from_numpy(np.stack(values)))

    @contextmanager
    def _changing_only(self, rows: Collection[int]) -> Iterator[None]:
        """The other rows are put back afterwards: their runs have ended, or are out of step."""
        if len(rows) == self._rows:
            yield
            return
        if (key := frozenset(rows)) not in self._idle:  # Sending numbers waits for the device.
            others = [row for row in range(self._rows) if row not in key]
            self._idle[key] = torch.tensor(others).to(self._device)
        kept = [each.index_select(0, self._idle[key]) for each in self._changed]
        yield
        for stack, values in zip(self._changed, kept, strict=True):
            stack.index_copy_(0, self._idle[key], values)

    def _checked_call(self, rows: Collection[int]) -> list[Tensor]:
        """The first call is also made on the CPU, for the first and the last of the runs."""
        given = {row: [on_host(x[row]) for x in self._tensors] for row in {min(rows), max(rows)}}
        results = self._call()
        for row, before in given.items():
            expected = [each.clone() for each in before]
            returned = self._recipe.follow(*expected)
            found = [on_host(each[row]) for each in self._tensors + results]
            if not all(
                map(_agrees, found, expected + returned, before + [0 * x for x in returned])
            ):
                raise GengapError(f"{self._device} computes other numbers than the CPU")
        self._checked = True
        return results


def _agrees(found: Tensor, expected: Tensor, before: Tensor) -> bool:
    """Rounding can change which discrete action is best, so only real numbers are compared."""
    if not (expected.is_floating_point() and expected.isfinite().all()):
        return True
    allowed = _ERROR_SHARE * (expected - before).norm() + _ROUNDING * before.norm()
    return bool((found - expected).norm() <= allowed)
