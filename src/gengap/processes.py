"""Does work in another process, so that its crash or its imports do not reach the caller."""

import gc
import multiprocessing
import signal
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from typing import Any, TypeVar

from gengap.errors import GengapError

Value = TypeVar("Value")


class CrashError(GengapError):
    """The process ended without an answer, as by a segmentation fault or for lack of memory."""


def apart(work: Callable[[], Value]) -> Value:
    """Do the work in a fork of this process. SIGTERM is passed on, and then ends both."""
    return side_by_side([work])[0]


def side_by_side(works: Sequence[Callable[[], Value]]) -> list[Value]:
    """Do each work `apart`, all at once. The first error is raised when all have ended."""
    forks = [_start(work) for work in works]
    stopped: list[int] = []

    def pass_on(number: int, _frame: object) -> None:
        stopped.append(number)
        for child, _ in forks:
            child.terminate()

    previous = signal.signal(signal.SIGTERM, pass_on)
    try:
        answers = [_receive(*each) for each in forks]
    finally:
        for child, _ in forks:
            child.join()
        signal.signal(signal.SIGTERM, previous)
    if stopped:
        raise SystemExit(128 + signal.SIGTERM)
    for answer in answers:
        if isinstance(answer, BaseException):
            raise answer
    return [answer[0] for answer in answers]


def import_for_good(*paths: str) -> None:
    """Import large modules out of the garbage collector's reach. Their objects last as long as the
    process, and collecting among them is a fifth of the time that importing torch takes."""
    gc.disable()
    try:
        for path in paths:
            resolve_name(path)
    finally:
        gc.freeze()
        gc.enable()


def _start(work: Callable[[], Any]) -> tuple[BaseProcess, Connection]:
    fork = multiprocessing.get_context("fork")
    receiver, sender = fork.Pipe(duplex=False)
    child = fork.Process(target=_answer, args=(work, sender))
    child.start()
    sender.close()
    return child, receiver


def _receive(child: BaseProcess, receiver: Connection) -> Any:
    # The work's own children may hold the pipe open after it has died.
    while not receiver.poll(0.2) and child.is_alive():
        pass
    with suppress(EOFError):
        if receiver.poll():
            return receiver.recv()
    child.join()
    code = child.exitcode or 0
    cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return CrashError(f"the process ended abruptly ({cause})")


def _answer(work: Callable[[], Any], sender: Connection) -> None:
    try:
        sender.send([work()])
    except (GengapError, KeyboardInterrupt, SystemExit) as error:
        sender.send(error)
    except Exception:  # not every error can be pickled
        sender.send(RuntimeError(traceback.format_exc()))
