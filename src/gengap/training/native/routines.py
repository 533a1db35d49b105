"""Three ways to run a trainer's functions: op by op, compiled for the CPU, or stacked on a GPU."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from gengap.training.native.card import Seat
from gengap.training.native.compiler.program import Program
from gengap.training.native.compiler.tape import CompileError, record
from gengap.training.native.lockstep import Work
from gengap.training.native.recipe import Recipe
from gengap.training.native.stacked import Inputs

if TYPE_CHECKING:
    from gengap.training.native.population import Population

_CALLS_AT_ONCE = 32
"""In one request to a card. Their inputs are all in memory together."""


class Routine:
    """A function of tensors, called with arrays whose shapes never change.

    It may read other tensors and change them in place, but always the same ones in the same way.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        population: "Population",
        uncompiled: str | None,
        wide: bool,
    ) -> None:
        """`uncompiled` is the reason not to compile, if there is one."""
        self._function, self._population, self._wide = function, population, wide
        self._run: Callable[..., Any] = self._op_by_op if uncompiled else self._compile_and_run
        self.seat: Seat | None = None
        """Its place on a card, once the run has moved there."""
        self.notes: dict[str, Any] = {"compiled": False}
        if uncompiled:
            self.notes["uncompiled_because"] = uncompiled

    def __call__(self, *inputs: np.ndarray) -> Any:
        """A call on the host."""
        return self._run(*inputs)

    def once(self, *inputs: np.ndarray) -> Work[np.ndarray]:
        """A call wherever the run is, with its result."""
        return (yield self.seat.request([inputs])) if self.seat else self._run(*inputs)

    def repeat(self, calls: Iterator[Inputs]) -> Work[None]:
        """Calls without a result. On a card they are only started."""
        if self.seat:
            while some := list(islice(calls, _CALLS_AT_ONCE)):
                yield self.seat.request(some)
        else:
            for inputs in calls:
                self._run(*inputs)

    def calls(self, *batches: Tensor | np.ndarray) -> Iterator[Inputs]:
        """The inputs of a call for each row of the batches, as `repeat` takes them."""
        device = self._population.device
        ready = (torch.as_tensor(x).to(device) if self.seat else np.asarray(x) for x in batches)
        return zip(*ready, strict=True)

    def recipe(self, inputs: list[Tensor]) -> tuple[Recipe, list[Tensor]]:
        """What it does with inputs of these shapes, and the other tensors that it uses."""
        return Recipe.of(record(self._function, *inputs), inputs)

    def note(self, form: str, start: float, **more: Any) -> None:
        seconds = round(time.perf_counter() - start, 2)
        self.notes = {"compiled": True, "compiled_as": form, **more, "compile_seconds": seconds}

    def _op_by_op(self, *inputs: np.ndarray) -> Any:
        result = self._function(*map(torch.tensor, inputs))
        return None if result is None else result.numpy()

    def _compile_and_run(self, *inputs: np.ndarray) -> Any:
        start, libraries = time.perf_counter(), self._population.libraries
        tensors = [torch.tensor(np.ascontiguousarray(each)) for each in inputs]
        try:
            tape = record(self._function, *tensors)
            program = Program(tape, libraries.load, self._wide)
        except CompileError as error:
            self._population.warn(f"Training runs uncompiled, many times slower: {error}")
            self._run = self._op_by_op
            self.notes = {"compiled": False, "uncompiled_because": str(error)}
        else:
            self._run = _on_arrays(program, tensors, tape.result)
            self.note("C++", start, from_cache=libraries.all_cached)
        return self._run(*inputs)


def _on_arrays(program: Program, inputs: list[Tensor], result: Tensor | None) -> Callable[..., Any]:
    slots, output = [each.numpy() for each in inputs], None if result is None else result.numpy()

    def run(*arrays: np.ndarray) -> Any:
        for slot, array in zip(slots, arrays, strict=True):
            slot[...] = array
        program()
        return None if output is None else output.copy()

    return run
