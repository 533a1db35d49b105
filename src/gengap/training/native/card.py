"""The runs that share a device.

Each run is built on the host, so that its seed gives the weights that it gives on a CPU. Then its
tensors move to the device for good, and become rows of stacks with those of the runs that have the
same shapes. Each such group has a stream of its own, so the groups' kernels can run side by side.
"""

import os
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gengap.training.machine import on_host
from gengap.training.native.compiler.tape import block
from gengap.training.native.lockstep import Request
from gengap.training.native.recipe import Recipe
from gengap.training.native.stacked import Inputs, Stack

if TYPE_CHECKING:
    from gengap.training.native.base import NativeTrainer
    from gengap.training.native.routines import Routine


class Seat(NamedTuple):
    """Where one routine of one run is on a card."""

    card: "Card"
    stack: Stack
    row: int

    def request(self, calls: Sequence[Inputs]) -> Request:
        return Request(self.card.serve, (self.stack, self.row, calls))


class _Recorded(NamedTuple):
    routine: "Routine"
    inputs: list[Tensor]
    recipe: Recipe
    held: list[Tensor]


class _Run(NamedTuple):
    own: list[Tensor]
    """The tensors that move. A routine's constants are copied, as they may be the user's."""
    routines: list[_Recorded]

    @classmethod
    def of(cls, trainer: "NativeTrainer") -> "_Run":
        pairs = trainer.routines_with_examples()
        return cls(trainer.tensors(), [_Recorded(x, given, *x.recipe(given)) for x, given in pairs])

    @property
    def tensors(self) -> list[Tensor]:
        return self.own + [tensor for each in self.routines for tensor in each.held]

    @property
    def shape(self) -> str:
        """Runs of one shape do the same to tensors that lie alike in memory."""
        blocks: dict[int, int] = {}
        layout = [
            (blocks.setdefault(block(x), len(blocks)), x.storage_offset(), x.shape, x.stride())
            for x in self.tensors
        ]
        return repr((layout, [each.recipe for each in self.routines]))


class Card:
    def __init__(self, device: str, captures: bool) -> None:
        self._device, self._captures = device, captures
        # CUDA reads this as it starts. Streams that share one of these queues wait for each other.
        os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
        self._backend = torch.get_device_module(device)

    def admit(self, trainers: Sequence["NativeTrainer"]) -> None:
        """Move those of the trainers that are still on the host."""
        alike: dict[str, list[_Run]] = defaultdict(list)
        for run in (_Run.of(each) for each in trainers if not each.act.seat):
            alike[run.shape].append(run)
        for runs in alike.values():
            self._seat(runs)

    def serve(self, orders: list[tuple[Stack, int, Sequence[Inputs]]]) -> list[np.ndarray | None]:
        """It waits for the device only where a routine has a result."""
        by_stack: dict[Stack, dict[int, Sequence[Inputs]]] = defaultdict(dict)
        for stack, row, calls in orders:
            by_stack[stack][row] = calls
        # All else is done on the main stream, which is thus ordered before and after these calls.
        main, started = self._backend.current_stream(), {}
        for stack, rows in by_stack.items():
            stack.stream.wait_stream(main)
            with self._backend.stream(stack.stream):
                started[stack] = stack.run(rows)
        for stack in started:
            main.wait_stream(stack.stream)
        results = {stack: on_host(each[0]).numpy() for stack, each in started.items() if each}
        return [results[stack][row] if stack in results else None for stack, row, _ in orders]

    def _seat(self, runs: list[_Run]) -> None:
        stacks = iter(_stacked([run.tensors for run in runs], self._device))
        for tensors in zip(*(run.own for run in runs), strict=True):
            for tensor, row in zip(tensors, next(stacks), strict=True):
                tensor.data = row
        stream = self._backend.Stream()
        for alike in zip(*(run.routines for run in runs), strict=True):
            start, (_, inputs, recipe, held) = time.perf_counter(), alike[0]
            stack = Stack(recipe, inputs, [next(stacks) for _ in held], self._device, stream)
            if self._captures:
                stack.capture()
            for row, each in enumerate(alike):
                each.routine.seat = Seat(self, stack, row)
                if self._captures:
                    each.routine.note("CUDA graph", start)


def _stacked(runs: list[list[Tensor]], device: str) -> list[Tensor]:
    """The runs' first tensors as one on the device, then their second ones, and so on. Tensors that
    share memory, such as a layer and the vector of all weights, do so there too."""
    blocks: dict[Any, Tensor] = {}
    stacks = []
    for alike in zip(*runs, strict=True):
        one = alike[0]
        if (key := (block(one), one.dtype)) not in blocks:
            length = one.untyped_storage().nbytes() // one.element_size()
            blocks[key] = torch.stack([x.as_strided((length,), (1,), 0) for x in alike]).to(device)
        shape, strides = (len(alike), *one.shape), (blocks[key].stride(0), *one.stride())
        stacks.append(blocks[key].as_strided(shape, strides, one.storage_offset()))
    return stacks
