"""CUDA graphs. This is the engine's only code that needs a GPU to run."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

T = TypeVar("T")


def captured(function: Callable[[], T], stream: torch.cuda.Stream) -> Callable[[], T]:
    """`function` as one launch of its hundreds of small kernels. It is run once on the way.

    Each call returns the same tensors with new values. Graphs that were captured on one stream
    share cuBLAS's workspace, so the calls must be made on `stream` too.
    """
    gc.collect()  # An earlier graph frees its stream's workspace, which must not happen in capture.
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # Libraries set themselves up on first use, which no graph can.
        function()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with _without_garbage_collection(), torch.cuda.graph(graph, stream=stream):
        result = function()

    def replay() -> T:
        graph.replay()
        return result

    return replay


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Freeing a graph breaks the capture of another (PyTorch's pull request 161037)."""
    collected = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collected:
            gc.enable()
