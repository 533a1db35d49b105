"""Every private name of torch that gengap uses, each behind a public one of ours."""

import torch
from torch import Tensor


def lerp_all(tensors: list[Tensor], ends: list[Tensor], share: float) -> None:
    """`Tensor.lerp_` on each, in one call."""
    torch._foreach_lerp_(tensors, ends, share)
