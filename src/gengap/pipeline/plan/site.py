"""Where jobs go, and what they may ask for. Sites differ only in their profile's settings."""

import math
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from gengap.errors import GengapError, unknown
from gengap.pipeline.head import Head
from gengap.pipeline.plan.packing import GpuCores, Room
from gengap.pipeline.plan.resources import Needs
from gengap.spec.revisions import Stage
from gengap.study import Study

STAGES = ("train", "evaluate", "analyze")
# Unless the user says otherwise, runs share a job only within these bounds.
PACK_MEM_MB = 16_000
PACK_MINUTES = 1440
PACK_MEM_MB_A_GPU_CORE = 4000
WORTH_QUEUEING_SECONDS = 600
GPU_CORES, GPU_GB = 4, 16
"""For a profile that does not state them."""
_GPU_DRIVER = Path("/dev/nvidiactl")
_LEAST_LOCAL_MEM_MB = 4000  # estimates leave room for CUDA, which a small machine does not use


class Site:
    def __init__(self, head: Head, study: Study) -> None:
        self._head, self._study = head, study
        stages = head.site_setting("gpu_stages").lower().replace(",", " ").split()
        for stage in set(stages) - set(STAGES):
            raise GengapError(f"gpu_stages in the profile: {unknown('stage', stage, STAGES)}")
        self._gpu_stages = stages if head.site_setting("gpu_partition") else []
        self._max_runtime = self._whole("max_runtime", "minutes") or math.inf
        self._gpu_cores = self._whole("gpu_cores", "cores") or GPU_CORES
        self._card_mb = 1000 * (self._whole("gpu_gb", "gigabytes") or GPU_GB)

    @cached_property
    def _has_own_gpu(self) -> bool:
        """Whether jobs run on this machine, and it has a GPU. Asking torch would take seconds."""
        # The Snakemake within a cluster's job submits nothing either, but it has the partitions.
        if self._head.submits or self._head.site_setting("slurm_partition") or self._gpu_stages:
            return False
        return _GPU_DRIVER.exists() and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")

    def _whole(self, name: str, unit: str) -> int:
        if not (value := self._head.site_setting(name) or "0").isdigit():
            raise GengapError(f"{name} in the profile must be whole {unit}, not {value!r}")
        return int(value)

    def on_gpu(self, stage: str, agent: str | None) -> bool:
        wanted = stage != "train" or getattr(self._study.agents[str(agent)], "gpu", False)
        return wanted and (self._has_gpus(stage) or (stage == "train" and self._has_own_gpu))

    def gpu_cores(self, agent: str) -> GpuCores | None:
        """Only the native engine's runs share a GPU."""
        engine = getattr(self._study.agents[agent], "engine", None)
        if engine != "native" or not self.on_gpu("train", agent):
            return None
        if self._has_own_gpu:
            return GpuCores(self._head.side_by_side(1), local=True)
        return GpuCores(self._gpu_cores)

    def _has_gpus(self, stage: str) -> bool:
        """A search is placed like an evaluation."""
        return ("evaluate" if stage == "explore" else stage) in self._gpu_stages

    def resources(self, stage: str, estimate: Callable[[Any, int], Needs]) -> dict[str, Any]:
        """For a rule. `estimate` takes its wildcards and the attempt."""

        def runtime(wildcards: Any, attempt: int) -> float:
            return min(estimate(wildcards, attempt).runtime, self._max_runtime)

        def gpu(wildcards: Any) -> int:
            return int(self.on_gpu(stage, wildcards.get("agent")))

        def partition(wildcards: Any) -> str:
            return self._head.site_setting("gpu_partition" if gpu(wildcards) else "slurm_partition")

        asked = {
            "mem_mb": lambda wildcards, attempt: estimate(wildcards, attempt).mem_mb,
            "runtime": runtime,
        }
        placed = {"slurm_partition": partition, "gpu": gpu} if self._has_gpus(stage) else {}
        return asked | placed

    def room(self, stage: Stage, agent: str, threads: int) -> Room:
        head, jobs = self._head, self._head.side_by_side(threads)
        mem_mb = head.stated_limit(stage, "mem_mb", "mem")
        minutes = min(head.stated_limit(stage, "runtime"), self._max_runtime, PACK_MINUTES)
        card_mb = self._card_mb if stage == "train" and self.gpu_cores(agent) else math.inf
        # A GPU is scarce, and many runs cost it little more than one.
        worthwhile = (
            math.inf if self.on_gpu(stage, agent) else WORTH_QUEUEING_SECONDS * head.submits
        )
        if not head.submits:
            machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e6
            mem_mb = min(mem_mb, max(machine / jobs, _LEAST_LOCAL_MEM_MB))
        elif mem_mb == math.inf:
            mem_mb = max(PACK_MEM_MB, PACK_MEM_MB_A_GPU_CORE * threads * (card_mb < math.inf))
        return Room(jobs, mem_mb, minutes, worthwhile, card_mb)
