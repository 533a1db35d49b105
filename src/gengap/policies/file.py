"""The policy file: an ONNX graph from raw observations to the actions that the task takes.

Format 1. Input `observation`, float32 (batch, size). Output `action`, float32 (batch, size), or
int64 (batch,) for discrete actions. A policy that can sample also takes `noise`, which defaults to
zeros and then gives the deterministic action. Metadata: `gengap_format`; `action_repeat` (in
training); `noise` (the distribution to feed: normal or gumbel); and `diverged` (the cause) if
training diverged. With `observe` (see `needs.py`), the graph's input holds history and context too.
"""

import copy
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime

from gengap.errors import GengapError
from gengap.policies.needs import Feeder, Needs
from gengap.simulators.base import Point

FORMAT = 1
_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


class PolicyFile(ABC):
    """A stored policy, whose metadata says how it must be fed."""

    def __init__(self, path: Path, metadata: dict[str, str]) -> None:
        self.path, self.metadata = path, metadata
        needs = metadata.get("observe")
        self._feeder = Feeder(Needs.model_validate_json(needs)) if needs else None

    @property
    def oracle(self) -> bool:
        """Whether it acts on the true value of a parameter."""
        return bool(self._feeder and self._feeder.needs.context)

    def reset(self, batch_size: int) -> None:
        """Begin a batch of episodes. Only a policy that was trained with `observe` needs this."""
        if self._feeder:
            self._feeder.reset(batch_size)

    def reveal(self, point: Point) -> None:
        """Tell an oracle the parameter values of the episodes that begin."""
        if self._feeder:
            self._feeder.point = point

    @abstractmethod
    def __call__(self, observation: np.ndarray) -> np.ndarray: ...


class OnnxPolicy(PolicyFile):
    """float32 (batch, observation) -> (batch, action). Also runs ONNX files made elsewhere."""

    def __init__(self, path: str | Path) -> None:
        if not Path(path).is_file():
            raise GengapError(f"{path}: no such policy file")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3  # it would warn that `noise` has a default
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base
            raise GengapError(f"{path} is not a usable ONNX file: {error}") from None
        super().__init__(Path(path), self._session.get_modelmeta().custom_metadata_map)
        if int(self.metadata.get("gengap_format", FORMAT)) > FORMAT:
            raise GengapError(f"{path} has a newer policy format than {FORMAT}: upgrade gengap")
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) not in (1, 2) or inputs[0].type not in _DTYPES:
            found = ", ".join(f"{each.name} {each.type} {each.shape}" for each in inputs)
            raise GengapError(f"{path} must take one (batch, observation) input, not: {found}")
        self._input = inputs[0]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = [name for name in outputs if name in ("action", "actions")] or outputs[:1]
        self._rngs: list[np.random.Generator] | None = None

    def __call__(self, observation: np.ndarray) -> np.ndarray:
        return self.sample(observation, self._rngs) if self._rngs else self._act(observation, {})

    def sampling(self, rngs: list[np.random.Generator]) -> Self:
        """The same policy, but a call gives what `sample` does."""
        twin = copy.copy(self)
        twin._rngs = rngs
        return twin

    def sample(self, observation: np.ndarray, rngs: list[np.random.Generator]) -> np.ndarray:
        """Sampled actions, each row from its own generator. DDPG, TD3 and DQN have only one."""
        if "gengap_format" not in self.metadata:
            raise GengapError(f"{self.path} was not written by gengap, so it cannot be sampled")
        if "noise" not in self.metadata:
            return self._act(observation, {})
        size = self._session.get_overridable_initializers()[0].shape[-1]
        noise = [getattr(rng, self.metadata["noise"])(size=size) for rng in rngs]
        return self._act(observation, {"noise": np.array(noise, np.float32)})

    def _act(self, observation: np.ndarray, feeds: dict[str, np.ndarray]) -> np.ndarray:
        if self._feeder:
            return self._feeder.act(lambda seen: self._run(seen, feeds), observation)
        return self._run(observation, feeds)

    def _run(self, observation: np.ndarray, feeds: dict[str, np.ndarray]) -> np.ndarray:
        observation = np.asarray(observation, _DTYPES[self._input.type])
        *rows, size = self._input.shape
        if observation.ndim != 2 or (isinstance(size, int) and observation.shape[1] != size):
            raise GengapError(
                f"{self.path} takes observations of shape (batch, {size}), "
                f"but got {observation.shape}"
            )
        if not rows:  # exported without a batch axis
            return np.stack([self._infer(row, feeds) for row in observation])
        if not isinstance(fixed := rows[0], int):
            return self._infer(observation, feeds)
        # Exported for a fixed batch: the last one is filled up with repeated rows.
        batches = np.resize(
            observation, (-(-len(observation) // fixed), fixed, observation.shape[1])
        )
        actions = [np.atleast_1d(self._infer(batch, feeds)) for batch in batches]
        return np.concatenate(actions)[: len(observation)]

    def _infer(self, observation: np.ndarray, feeds: dict[str, np.ndarray]) -> np.ndarray:
        try:
            return self._session.run(self._output, feeds | {self._input.name: observation})[0]
        except Exception as error:  # onnxruntime's errors share no other base
            raise GengapError(
                f"{self.path} fails on observations of shape {observation.shape}: {error}"
            ) from None


def load_policy(path: str | Path) -> PolicyFile:
    """An ONNX file, or the `policy.json` of a trainer's run."""
    if Path(path).suffix == ".json":
        from gengap.policies.manifest import ManifestPolicy  # which may in turn load any format

        return ManifestPolicy(Path(path))
    return OnnxPolicy(path)
