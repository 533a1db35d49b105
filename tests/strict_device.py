"""A device for tests without a GPU. It computes on the CPU, and is as strict as CUDA."""

from contextlib import contextmanager

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from gengap.training.torch_internals import Intercepted, tensors_in

NAME = "cpu:0"
"""Any device but "cpu" takes a GPU's path through the engine."""


def is_on_device(tensor):
    return getattr(tensor.untyped_storage(), "on_device", False)


@contextmanager
def strict_device():
    """No operator may mix the host's tensors with the device's, single numbers aside, and numpy
    may not read the device's.

    It gives a list that grows by the size of each tensor that crosses.
    """
    crossed = []

    def operate(op, args, kwargs):
        places = {is_on_device(each) for each in tensors_in((args, kwargs))}
        if op is torch.ops.aten.copy_.default:
            crossed.extend([args[0].numel()] * (len(places) - 1))
            return op(*args, **kwargs)
        scalars = all(x.dim() == 0 for x in tensors_in((args, kwargs)) if not is_on_device(x))
        assert len(places) < 2 or scalars, f"{op} has tensors on both devices"
        result = op(*args, **kwargs)
        for each in tensors_in(result) if True in places else ():
            each.untyped_storage().on_device = True
        return result

    class Transfers(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            if function == Tensor.device.__get__ and is_on_device(args[0]):
                return NAME
            if function in (Tensor.numpy, Tensor.__array__):
                assert not is_on_device(args[0]), "numpy reads the device"
            elif function is Tensor.to and (there := _target(args[1])) != is_on_device(args[0]):
                crossed.append((result := result.clone()).numel())
                result.untyped_storage().on_device = there
            elif kwargs and kwargs.get("device") == NAME:
                result.untyped_storage().on_device = True
            return result

    with Transfers(), Intercepted(operate):
        yield crossed


def _target(place):
    return is_on_device(place) if isinstance(place, Tensor) else place == NAME
