"""Networks whose weights are one flat vector, and Adam on such a vector.

An optimiser step or a target update is then a few operations, however many layers there are.
"""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

_BETAS = (0.9, 0.999)
_EPSILON = 1e-8
_TINY = 1e-30  # keeps the moments of idle weights out of the subnormal range, where CPUs are slow


class Network:
    """`network(weights)` is the module with those weights, until the next such call."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module.eval()
        parameters = [each for each in module.parameters() if each.requires_grad]
        self.initial = nn.utils.parameters_to_vector(parameters).detach()
        self._shapes = [each.shape for each in parameters]
        position = {each: index for index, each in enumerate(parameters)}
        self._places = [
            (layer, name, position[each])
            for layer in module.modules()
            for name, each in layer.named_parameters(recurse=False, remove_duplicate=False)
            if each.requires_grad
        ]
        for layer, name, index in self._places:  # unlike a parameter, a buffer can be any tensor
            delattr(layer, name)
            layer.register_buffer(name, parameters[index].detach())

    def __call__(self, weights: Tensor) -> Any:
        parts = weights.split([shape.numel() for shape in self._shapes])
        for layer, name, index in self._places:
            setattr(layer, name, parts[index].view(self._shapes[index]))
        return self._module

    def following(self, weights: Tensor) -> Any:
        """A module of its own that always acts on what `weights` holds."""
        return copy.deepcopy(self)(weights)


class Adam(NamedTuple):
    """Weights under training (Kingma and Ba 2015, algorithm 1)."""

    weights: Tensor
    mean: Tensor
    square: Tensor
    bias: Tensor  # 1 - beta^t, for both moments

    @classmethod
    def at(cls, weights: Tensor) -> "Adam":
        zeros = torch.zeros_like(weights)
        return cls(weights.clone(), zeros, zeros.clone(), weights.new_zeros(2))

    def step(
        self,
        loss: Callable[[Tensor], Tensor],
        rate: Tensor,
        max_norm: float | None = None,
        decay: float = 0,
    ) -> "Adam":
        """One step down the gradient of `loss(weights)`. With `decay` it is AdamW's."""
        with torch.enable_grad():
            weights = self.weights.detach().requires_grad_()
            (gradient,) = torch.autograd.grad(loss(weights), weights)
        if max_norm is not None:
            gradient = gradient * (max_norm / (gradient.norm() + 1e-6)).clamp(max=1)
        first, second = _BETAS
        # With the single numbers first, the compiler makes one pass over the vectors.
        bias = torch.stack([self.bias[i] * beta + (1 - beta) for i, beta in enumerate(_BETAS)])
        size, share = rate / bias[0], 1 - rate * decay
        mean = self.mean.lerp(gradient, 1 - first) + _TINY
        square = self.square.lerp(gradient**2, 1 - second) + _TINY
        change = size * mean / ((square / bias[1]).sqrt() + _EPSILON)
        kept = self.weights * share if decay else self.weights
        return Adam(kept - change, mean, square, bias)
