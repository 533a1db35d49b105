"""The process in which a trainer runs: `python -m` this module, with an `Order` on its input.

It is started afresh and not forked. A fork could not use the GPU, and the worker processes that a
trainer spawns would run the job's own script again.
"""

import inspect
import json
import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gengap.errors import DivergedError, GengapError
from gengap.plugins import import_object
from gengap.spec.job import Training
from gengap.store import reads
from gengap.training.directory import RunDirectory
from gengap.training.own.env import MakeEnv
from gengap.training.own.returned import policy_files


class Order(NamedTuple):
    training: Training
    folder: Path
    answer: Path
    """Where to write JSON with one key: `policies` (each file's text), `diverged` or `error`."""
    search_path: list[str]


def main() -> None:
    order = pickle.load(sys.stdin.buffer)
    sys.path[:] = order.search_path
    threading.Thread(target=_end_with_job, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        answer: dict[str, Any] = {"policies": _train(order.training, RunDirectory(order.folder))}
    except DivergedError as error:
        answer = {"diverged": str(error) or "unknown cause"}
    except Exception as error:
        traceback.print_exc()
        kind = "" if isinstance(error, GengapError) else f"{type(error).__name__}: "
        answer = {"error": f"{kind}{error}"}
    sys.stdout.flush()
    draft = order.answer.with_suffix(".draft")
    draft.write_text(json.dumps(answer))
    draft.replace(order.answer)


def _end_with_job(pipe: int) -> None:
    """The pipe closes however the job ends. A trainer that went on would meet its own retry."""
    os.read(pipe, 1)
    os.killpg(0, signal.SIGKILL)


def _train(training: Training, folder: RunDirectory) -> dict[str, str]:
    learner = training.learner
    function = import_object(str(learner.trainer))
    with suppress(TypeError):  # a package under development may lie outside the working folder
        reads.note(inspect.getfile(inspect.unwrap(function)))
    make_env = MakeEnv(training, folder.path)
    keywords = training.trainer_keywords(folder.parent)
    returned = function(make_env, training.seed, learner.steps, folder.trainer, **keywords)
    return policy_files(returned, training, folder)


if __name__ == "__main__":
    main()
