"""A simulator in a process of its own, so that the Python in its steps has a core of its own."""

import gc
import os
import signal
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from gengap.errors import GengapError
from gengap.simulators.base import Point, Simulator, Step, World


class Remote(Simulator):
    def __init__(self, world: World, slots: int) -> None:
        self._pipe, theirs = Pipe()
        self._owes_answer = False
        # A `multiprocessing.Process` that ignores SIGTERM could hold up this program's exit.
        if not (pid := os.fork()):
            try:
                self._pipe.close()
                _serve(world, slots, theirs)
            finally:
                os._exit(0)
        self._pid = pid
        theirs.close()

    def start(self, method: str, *arguments: Any) -> Callable[[], Any]:
        """Begin a call. What this returns waits for its result."""
        if self._owes_answer:  # Another simulator's error kept the caller from asking for it.
            self._pipe.recv()
        self._pipe.send((method, arguments))
        self._owes_answer = True
        return self._answer

    def reset(self, slot: int, point: Point, seed: int) -> np.ndarray:
        return self.start("reset", slot, point, seed)()

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        return self.start("step", slots, actions)()

    def score(self, slot: int, total_reward: float) -> float:
        return self.start("score", slot, total_reward)()

    def close(self) -> None:
        os.kill(self._pid, signal.SIGKILL)  # Later forks hold the pipe open too.
        os.waitpid(self._pid, 0)
        self._pipe.close()

    def _answer(self) -> Any:
        self._owes_answer = False
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError):
            raise GengapError("a simulator's process ended abruptly") from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _serve(world: World, slots: int, pipe: Connection) -> None:
    """Until the pipe closes. A job that is told to stop still needs its simulators for a moment."""
    gc.freeze()  # This process must not free the tensors that it inherited.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    simulator = None
    while True:
        method, arguments = pipe.recv()
        try:
            simulator = simulator or world.simulator(slots)
            pipe.send(getattr(simulator, method)(*arguments))
        except Exception as error:
            pipe.send(error)
