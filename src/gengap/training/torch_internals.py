"""Every private name of torch that gengap uses, each behind a public one of ours.

tests/training/test_torch_internals.py fails when an upgrade of torch drops or changes one.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree
from torch.utils._python_dispatch import TorchDispatchMode


def tensors_in(nest: Any) -> list[Tensor]:
    """The tensors among nested tuples, lists and dicts, in order."""
    return [leaf for leaf in _pytree.tree_leaves(nest) if isinstance(leaf, Tensor)]


def replaced(nest: Any, kind: type, function: Callable[[Any], Any]) -> Any:
    """The nest with `function` applied to each value of this kind."""
    return _pytree.tree_map_only(kind, function, nest)


def lerp_all(tensors: list[Tensor], ends: list[Tensor], share: float) -> None:
    """`Tensor.lerp_` on each, in one call."""
    torch._foreach_lerp_(tensors, ends, share)


def named_arguments(op: Any, args: tuple, kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments of an operator's call by name, with its defaults filled in."""
    defaults = {each.name: each.default_value for each in op._schema.arguments}
    return defaults | dict(zip(defaults, args, strict=False)) | kwargs


def changed_by(op: Any, args: tuple, kwargs: dict[str, Any]) -> list[Tensor]:
    """The arguments that an operator's call changes in place."""
    if not op._schema.is_mutable:
        return []
    values = named_arguments(op, args, kwargs)
    changed = [each for each in op._schema.arguments if each.is_write]
    return tensors_in([values[each.name] for each in changed])


class Intercepted(TorchDispatchMode):
    """In this block every operator, those of autograd too, runs as `handler(op, args, kwargs)`."""

    def __init__(self, handler: Callable[[Any, tuple, dict[str, Any]], Any]) -> None:
        super().__init__()
        self._handler = handler

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping torch's own compiler would import it, which takes seconds

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._handler(op, args, kwargs or {})
