"""What a job trains on, and with which software."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata

import torch
from torch import Tensor

from gengap import __version__

_GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS")
_PACKAGES = ("torch", "ray", "numpy", "gymnasium", "mujoco", "dm_control", "libsumo", "onnx")


def choose_device(gpu: bool) -> tuple[str, str | None]:
    """The device, and a warning if the job was given a GPU that torch cannot use."""
    if not gpu:
        return "cpu", None
    fault = _cuda_fault()
    if fault is None:
        return "cuda", None
    for name in _GPU_VARIABLES:
        if os.environ.get(name, "") not in ("", "-1", "NoDevFiles"):
            return "cpu", (
                f"GPU NOT USED: this job was given a GPU ({name}={os.environ[name]}), but {fault}. "
                "It trains on the CPU. Install a torch that fits the GPU, or set `gpu: false`."
            )
    return "cpu", None


def _cuda_fault() -> str | None:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    try:
        torch.ones(1, device="cuda").sum().item()  # a visible GPU may still have no kernels
    except RuntimeError as error:
        return f"torch cannot use it: {str(error).splitlines()[0]}"
    return None


def on_host(tensor: Tensor) -> Tensor:
    """A copy in the host's memory, wherever the tensor is."""
    return tensor.to("cpu", copy=True)


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks gain nothing from more, and sums would depend on how many there are."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@cache
def versions() -> dict[str, str]:
    found = {"gengap": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found
