"""A recorded function apart from its tensors, so that it can be followed on any device."""

from collections import defaultdict
from typing import Any, NamedTuple

from torch import Tensor

from gengap.training.native.compiler.tape import CompileError, Tape, block
from gengap.training.torch_internals import replaced, tensors_in


class Numbered:
    """Stands for the tensor with this number: an input, one that the run holds, or a result."""

    def __init__(self, number: int, example: Tensor) -> None:
        self.number, self._kind = number, (tuple(example.shape), example.dtype)

    def __repr__(self) -> str:
        return f"%{self.number}{self._kind}"


class Recipe(NamedTuple):
    """Runs whose recipes read alike can be stacked."""

    calls: list[tuple[Any, tuple, dict[str, Any], list[Numbered]]]
    given: list[Numbered]
    """The inputs, then what the run holds: weights, moments and constants."""
    returned: list[Numbered]
    changed: list[int]
    """Which of the held tensors a call changes."""
    spent: dict[int, list[int]]
    """By call, the tensors that no later one needs, so that their memory is used again."""

    @classmethod
    def of(cls, tape: Tape, inputs: list[Tensor]) -> tuple["Recipe", list[Tensor]]:
        """The recipe, and the tensors that this run holds."""
        known: dict[Any, Numbered] = {}
        given: dict[Numbered, Tensor] = {}
        calls: list[Any] = []
        last_use: dict[int, int] = {}

        def number(tensor: Tensor, is_result: bool = False) -> Numbered:
            view = tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype
            if view not in known:
                known[view] = Numbered(len(known), tensor)
                if not is_result:
                    if block(tensor) in tape.made:
                        raise CompileError("it takes a view of a tensor behind torch's back")
                    given[known[view]] = tensor
            last_use[known[view].number] = len(calls)
            return known[view]

        for each in inputs:
            number(each)
        for op, args, kwargs, result, _ in tape.calls:
            args, kwargs = replaced((args, kwargs), Tensor, number)
            calls.append((op, args, kwargs, [number(each, True) for each in tensors_in(result)]))
        returned = [number(each) for each in tensors_in(tape.result)]
        held = list(given.values())[len(inputs) :]
        written = {block(each) for call in tape.calls for each in call.changes}
        changed = [index for index, each in enumerate(held) if block(each) in written]
        spent = defaultdict(list)
        for name, call in last_use.items():
            spent[call].append(name)
        return cls(calls, list(given), returned, changed, dict(spent)), held

    def follow(self, *given: Tensor) -> list[Tensor]:
        """Do to the given tensors what was recorded, on their device, and return the results."""
        values = {name.number: tensor for name, tensor in zip(self.given, given, strict=True)}
        for call, (op, args, kwargs, results) in enumerate(self.calls):
            args, kwargs = replaced((args, kwargs), Numbered, lambda name: values[name.number])
            if "device" in kwargs:
                kwargs = kwargs | {"device": given[0].device}
            tensors = tensors_in(op(*args, **kwargs))
            values.update(zip((name.number for name in results), tensors, strict=True))
            for number in self.spent.get(call, ()):
                del values[number]
        return [values[name.number] for name in self.returned]
