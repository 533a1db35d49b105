"""The three kinds of step in a program: a loop, a matrix product, and a call back to torch.

Tensors stand here for places in memory. Their values do not matter, so a library serves any.
"""

from collections.abc import Container
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from gengap.training.native.compiler.tape import Call, block
from gengap.training.torch_internals import tensors_in

C_TYPES = {torch.float32: "float", torch.int64: "long long", torch.bool: "bool"}


class Place(NamedTuple):
    """Where each turn of a loop finds its entry of a tensor."""

    block: int
    offset: int  # bytes into the block
    strides: tuple[int, ...]
    type: str

    @classmethod
    def of(cls, tensor: Tensor, axes: Any = ()) -> Self:
        strides, offset = tensor.stride(), int(tensor.storage_offset()) * tensor.element_size()
        return cls(block(tensor), offset, tuple(strides[i] for i in axes), C_TYPES[tensor.dtype])

    def entry(self) -> str:
        """Its index at the turn i0, i1, ..."""
        return " + ".join(f"i{axis} * {stride}" for axis, stride in enumerate(self.strides)) or "0"


class Step:
    def __init__(self, reads: list[Tensor], writes: list[Tensor]) -> None:
        self.tensors = {block(each): each for each in reads + writes}
        self.reads, self.writes = set(map(block, reads)), set(map(block, writes))

    def depends_on(self, earlier: "Step") -> set[int]:
        """The blocks because of which the two cannot change places."""
        return self.writes & earlier.tensors.keys() | self.reads & earlier.writes


class TorchCall(Step):
    def __init__(self, call: Call) -> None:
        super().__init__(tensors_in((call.args, call.kwargs)), call.changes)
        self.call = call


class Product(Step):
    """out = left @ right"""

    def __init__(self, out: Tensor, left: Tensor, right: Tensor) -> None:
        super().__init__([left, right], [out])
        self._sizes = (*out.shape, len(right))
        self._places = [Place.of(each, (0, 1)) for each in (out, left, right)]

    def cost(self) -> float:
        """In cycles, roughly. Rows of `right` and `out` must be whole vectors, or are copied."""
        (rows, columns, depth), (out, _, right) = self._sizes, self._places
        copied = depth * (right.strides[1] != 1) + rows * (out.strides[1] != 1)
        return rows * depth * -(-columns // 16) / 2 + copied * columns

    def code(self, _private: Container[int]) -> tuple[str, list[Place]]:
        numbers = [*self._sizes, *(stride for each in self._places for stride in each.strides)]
        return f"product<{', '.join(map(str, numbers))}>(p0, p1, p2);", self._places


class Loop(Step):
    """Assignments that are made entry by entry, all in one pass."""

    def __init__(self, reads: list[Tensor], out: Tensor, shape: list[int], folds: bool) -> None:
        super().__init__(reads, [out])
        self._shape, self._folds = shape, folds
        self._assignments: list[tuple[Place, str, dict[str, Place]]] = []

    @classmethod
    def assigning(
        cls, out: Tensor, formula: str, operands: dict[str, Any], over: Tensor | None = None
    ) -> Self:
        """`out = formula` for each entry of `out`, or of `over`. Numbers become tensors too."""
        lead = out if over is None else over
        tensors = {
            name: each if isinstance(each, Tensor) else torch.tensor(each, dtype=torch.float32)
            for name, each in operands.items()
        }
        axes = [axis for axis, size in enumerate(lead.shape) if size > 1]
        axes.sort(key=lead.stride, reverse=True)  # the innermost loop runs along memory
        loop = cls([*tensors.values()], out, [lead.shape[axis] for axis in axes], over is not None)
        places = {name: Place.of(x.expand(lead.shape), axes) for name, x in tensors.items()}
        loop._assignments.append((Place.of(out.expand(lead.shape), axes), formula, places))
        return loop

    def absorb(self, later: "Loop") -> bool:
        """Take on its assignments, if none of them needs an entry of another turn."""
        if self._shape != later._shape or self._folds or later._folds:
            return False
        if shared := later.depends_on(self):
            places = {each for each in (*self._places(), *later._places()) if each.block in shared}
            if len(places) > len(shared):
                return False
        self._assignments += later._assignments
        self.reads |= later.reads
        self.writes |= later.writes
        self.tensors |= later.tensors
        return True

    def code(self, private: Container[int]) -> tuple[str, list[Place]]:
        """C++ over the pointers p0, p1, ..., and their places. `private` blocks need no memory."""
        names = {place: f"v{number}" for number, place in enumerate(self._places())}
        stored = [place for place in names if place.block not in private]
        entries = {place: f"p{number}[{place.entry()}]" for number, place in enumerate(stored)}
        lines = [f"for (long i{a} = 0; i{a} < {n}; i{a}++)" for a, n in enumerate(self._shape)]
        lines += ["{", *(f"{x.type} {name} = {entries.get(x, 0)};" for x, name in names.items())]
        for out, formula, operands in self._assignments:
            value = formula.format_map({key: names[place] for key, place in operands.items()})
            lines.append(f"{names[out]} = {value};")
        written = {out for out, _, _ in self._assignments}
        lines += [f"{entries[place]} = {names[place]};" for place in stored if place in written]
        return "\n".join([*lines, "}"]), stored

    def _places(self) -> dict[Place, None]:
        """Each once, in order."""
        used = (x for out, _, operands in self._assignments for x in (*operands.values(), out))
        return dict.fromkeys(used)
