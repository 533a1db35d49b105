"""The operators that a function runs, recorded once so that they can be run another way."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gengap.training.torch_internals import Intercepted, changed_by, tensors_in

_UNREPEATABLE = {
    torch.Tag.nondeterministic_seeded,
    torch.Tag.data_dependent_output,
    torch.Tag.dynamic_output_shape,
}


class CompileError(RuntimeError):
    """The function has to run uncompiled."""


class Call(NamedTuple):
    op: Any
    args: tuple
    kwargs: dict[str, Any]
    result: Any
    changes: list[Tensor]
    """What it writes to: its results or, in place, arguments. Nothing if it only makes a view."""

    @property
    def name(self) -> str:
        """Such as `add`, for every overload and for `add_`."""
        return str(self.op).split(".")[1].removesuffix("_")


class Tape(NamedTuple):
    calls: list[Call]
    made: set[int]
    """The blocks of intermediate results. All others outlive a call: weights, inputs, constants."""
    result: Any


def block(tensor: Tensor) -> int:
    """Identifies the memory that a tensor shares with its views."""
    return tensor.untyped_storage().data_ptr()


def record(function: Callable[..., Any], *inputs: Tensor) -> Tape:
    """Run `function(*inputs)`, and undo what it changed in place."""
    calls: list[Call] = []
    made: set[int] = set()
    originals: list[tuple[Tensor, Tensor]] = []

    def note(op: Any, args: tuple, kwargs: dict[str, Any]) -> Any:
        if _UNREPEATABLE.intersection(op.tags):
            raise CompileError(f"{op} draws random numbers or depends on the data")
        operands = tensors_in((args, kwargs))
        if not operands or any(mark in str(op) for mark in ("_like.", ".new_", ".lift_fresh.")):
            # A constant. The function gets a copy, which it is free to change.
            operands = [op(*args, **kwargs)]
            op, args, kwargs = torch.ops.aten.clone.default, tuple(operands), {}
        changed = changed_by(op, args, kwargs)
        originals.extend((each, each.clone()) for each in changed if block(each) not in made)
        result, given = op(*args, **kwargs), set(map(block, operands))
        new = [each for each in tensors_in(result) if block(each) not in given]
        made.update(map(block, new))
        calls.append(Call(op, args, kwargs, result, changed + new))
        return result

    try:
        with Intercepted(note):
            return Tape(calls, made, function(*inputs))
    finally:
        for tensor, original in reversed(originals):
            tensor.copy_(original)
