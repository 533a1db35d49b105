"""What gengap assumes of torch's private names, and that libraries' private names stay confined."""

import ast
from pathlib import Path

import torch

import gengap
from gengap.training import torch_internals as internals

aten = torch.ops.aten


def test_nests_keep_their_order():
    a, b = torch.ones(1), torch.ones(2)
    assert internals.tensors_in((1, [b, {"x": a}], None)) == [b, a]
    assert internals.replaced((1, [b, {"x": a}]), torch.Tensor, len) == (1, [2, {"x": 1}])


def test_lerp_all():
    tensors = [torch.zeros(1), torch.ones(1)]
    internals.lerp_all(tensors, [torch.full((1,), 5.0)] * 2, 0.25)
    assert torch.cat(tensors).tolist() == [1.25, 2]


def test_arguments_by_name_and_those_that_change():
    x = torch.ones(1)
    assert internals.named_arguments(aten.add.Tensor, (x, 2), {}) == {
        "self": x,
        "other": 2,
        "alpha": 1,
    }
    assert internals.changed_by(aten.add.Tensor, (x, 2), {}) == []
    assert internals.changed_by(aten.add_.Tensor, (x, 2), {}) == [x]


def test_the_operators_of_a_gradient_are_intercepted_too():
    x, seen = torch.ones(1, requires_grad=True), []
    with internals.Intercepted(lambda op, args, kwargs: seen.append(op) or op(*args, **kwargs)):
        torch.autograd.grad(x.tanh(), x)
    assert {aten.tanh.default, aten.tanh_backward.default} <= set(seen)


def test_no_other_module_of_training_uses_a_private_name():
    root = Path(gengap.__file__).parent
    confined = {"torch_internals.py", "internals.py", "runtime.py"}
    public = {"_replace", "_asdict", "_fields", "_exit"}  # Named tuples and `os` document these.
    found = []
    for path in root.glob("training/**/*.py"):
        nodes = [] if path.name in confined else list(ast.walk(ast.parse(path.read_text())))
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        own = {node.attr for node in attributes if ast.unparse(node.value) in ("self", "super()")}
        names = {node.attr for node in attributes} - own - public
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                names |= {*node.module.split("."), *(alias.name for alias in node.names)}
        found += [(path.name, x) for x in names if x.startswith("_") and not x.startswith("__")]
    assert not found
