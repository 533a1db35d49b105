"""Trainings, on any engine, from wherever they stand to their result files."""

import logging
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from gengap.errors import GengapError
from gengap.processes import side_by_side
from gengap.spec.job import Training
from gengap.store import reads
from gengap.store.entries import STORE, Store
from gengap.training.attempt import Attempt
from gengap.training.engine import WORTH_A_GPU_SECONDS, Alone, Machine, Population, Trainer
from gengap.training.machine import choose_device, one_thread
from gengap.training.pace import Timed, seconds_for
from gengap.training.signals import StopRequest
from gengap.training.stored import StoredTraining

Outcomes = dict[Path, Exception | None]
"""By a run's folder: the error with which it failed, if any."""

Build = Callable[[Sequence[Training]], Population]
"""Makes a population of some of the runs on offer."""
T = TypeVar("T")

log = logging.getLogger(__name__)


def train(
    training: Training,
    directory: str | Path,
    *,
    checkpoint_seconds: float = 300,
    threads: int = 1,
    gpu: bool = True,
    build_trainer: Callable[[Training, Machine], Trainer] | None = None,
) -> Path:
    """Train or resume one run, with a store of its own in `directory`, and return its policy file.

    `build_trainer` stands in for the learner's engine.
    """
    run = StoredTraining.of(training, Store(Path(directory, STORE)), Path(directory))
    job = _Job([run], checkpoint_seconds, threads, lambda _: 1, build_trainer)
    if error := job.train(gpu)[run.folder]:
        raise error
    return run.folder / run.name


def train_together(
    runs: Sequence[StoredTraining],
    *,
    checkpoint_seconds: float = 300,
    threads: int = 1,
    gpu: bool = True,
    study_runs: Callable[[StoredTraining], int] = lambda _: 1,
) -> dict[Path, Exception]:
    """Train runs of one agent, and return the errors of those that failed, by folder.
    `study_runs` says how many runs of the whole study have a run's shapes."""
    outcomes = _Job(runs, checkpoint_seconds, threads, study_runs).train(gpu) if runs else {}
    return {path: error for path, error in outcomes.items() if error}


@dataclass(frozen=True)
class _Job:
    """Where runs train. Native ones try the GPU all together, and else spread over the cores.

    The engine says how many runs make a population. Each population has a fork of its own, so that
    it is seen to read its own files, and finds nothing that an earlier one left in the process.
    """

    runs: Sequence[StoredTraining]
    checkpoint_seconds: float
    threads: int
    study_runs: Callable[[StoredTraining], int]
    build_trainer: Callable[[Training, Machine], Trainer] | None = None

    def train(self, gpu: bool) -> Outcomes:
        if len(self.runs) > 1:
            _import_for(self.runs[0].training)
            return self._place(gpu)
        with reads.watching():  # A lone run has no fork, so what a trial reads must count too.
            return self._place(gpu)

    def _place(self, gpu: bool) -> Outcomes:
        # A process that has looked at the GPU can no longer give it to a fork.
        ((device, warning),) = self._apart([partial(choose_device, gpu)])
        is_native = self.runs[0].training.learner.engine == "native" and not self.build_trainer
        outcomes: Outcomes = {}
        if is_native and device != "cpu":
            try:
                self._on_device(Machine(device, self.threads), outcomes)
            except Exception as error:
                cause = _gist(error).rstrip(".")
                warning = f"GPU NOT USED: {cause}. The run trains on the job's cores."
            device = "cpu"
        if warning:
            log.warning("%s\n%s\n%s", "!" * 80, warning, "!" * 80)
        machine, warnings = Machine(device, self.threads), [warning] if warning else []
        left = [run for run in self.runs if run.folder not in outcomes]
        lanes = self._lanes(left) if is_native else [left]
        works = [partial(self._in_turn, lane, machine, warnings) for lane in lanes]
        for some in side_by_side(works) if len(works) > 1 else (each() for each in works):
            outcomes |= some
        return outcomes

    def _on_device(self, machine: Machine, finished: Outcomes) -> None:
        """Add to `finished` the runs that the device finishes. If it leaves any, raise why."""
        if not (due := [run for run in self.runs if run.why_lacking()]):
            return
        seconds = max(self._apart([partial(self._seconds_for, x) for x in self._lanes(due)]))
        if seconds <= WORTH_A_GPU_SECONDS:
            raise GengapError(f"the cores need only {seconds:.0f} s, too little to repay its start")
        pace = seconds / sum(run.training.learner.steps for run in due)
        build = self._builder(due[0], machine)
        while waiting := [run for run in due if run.folder not in finished]:
            outcomes = self._train(waiting, machine, [], lambda some: Timed(build(some), pace))
            finished |= {path: None for path, error in outcomes.items() if not error}
            for error in filter(None, outcomes.values()):
                raise error

    def _in_turn(
        self, runs: list[StoredTraining], machine: Machine, warnings: list[str]
    ) -> Outcomes:
        outcomes: Outcomes = {}
        for task in _by_task(runs):
            while waiting := [run for run in task if run.folder not in outcomes]:
                outcomes |= self._train(waiting, machine, warnings, self._builder(task[0], machine))
        return outcomes

    def _seconds_for(self, lane: list[StoredTraining]) -> float:
        return sum(
            seconds_for([run.training for run in task], self._builder(task[0], Machine()))
            for task in _by_task(lane)
        )

    def _lanes(self, runs: list[StoredTraining]) -> list[list[StoredTraining]]:
        """The runs of each core."""
        return [runs[core :: self.threads] for core in range(min(self.threads, len(runs)))]

    def _builder(self, run: StoredTraining, machine: Machine) -> Build:
        alike = sum(each.training.world == run.training.world for each in self.runs)
        kind = partial(Alone, self.build_trainer) if self.build_trainer else _engine(run.training)
        return lambda offered: kind(offered, machine, max(self.study_runs(run), alike))

    def _train(
        self, runs: list[StoredTraining], machine: Machine, warnings: list[str], build: Build
    ) -> Outcomes:
        shared = len(self.runs) > 1
        work = partial(
            _train_first, runs, self.checkpoint_seconds, machine, warnings, build, shared
        )
        return self._apart([partial(_picklable_outcomes, work)])[0] if shared else work()

    def _apart(self, works: list[Callable[[], T]]) -> list[T]:
        if len(self.runs) == 1:
            return [work() for work in works]
        return side_by_side([partial(_in_fork, work) for work in works])


def _train_first(
    runs: Sequence[StoredTraining],
    checkpoint_seconds: float,
    machine: Machine,
    warnings: list[str],
    build: Build,
    shares_log: bool,
) -> Outcomes:
    """Train as many of the runs as make one population."""
    outcomes: Outcomes = {}
    attempts: list[Attempt] = []
    population, added = None, 0
    with reads.watching(), ExitStack() as held:
        for number, run in enumerate(runs):
            try:
                # A job waits only while it holds no lock, so no two wait for each other. A run
                # that is locked, perhaps as the twin of an earlier one, joins a later population.
                if not held.enter_context(run.store.locked(run.key, wait=not number)):
                    continue
                outcomes[run.folder], training = None, run.training
                if not _begin(run):
                    continue
                if population is None:
                    population = build([each.training for each in runs[number:]])
                    held.callback(population.close)
                added += 1
                trainer = held.enter_context(closing(population.add(training)))
                kind = getattr(_module(training), "Attempt", Attempt)
                attempt = kind(run, trainer, machine, warnings, shares_log)
                attempts.append(held.enter_context(closing(attempt)))
            except Exception as error:
                outcomes[run.folder] = error
            if population and added == population.size:
                break
        if population:
            # Signals are taken over after the engine has started, because Ray claims SIGTERM.
            with StopRequest() as stop:
                outcomes |= _advance(population, attempts, checkpoint_seconds, stop)
    return outcomes


def _begin(run: StoredTraining) -> bool:
    """Whether the run has to be trained. If the store has it, its folder gets a copy."""
    run.look_again()
    if not run.why_lacking():
        log.info("%s is already trained with these settings.", run.folder)
        run.publish()
        return False
    run.begin()
    reads.note_named(run.training.deciding())
    reads.note_matching(run.depends_on)
    return True


def _advance(
    population: Population, going: list[Attempt], interval: float, stop: StopRequest
) -> Outcomes:
    """Train until each run has ended, or until a signal comes."""
    failures: Outcomes = {}

    def goes_on(attempt: Attempt, step: Callable[[], object]) -> bool:
        try:
            step()
            if not attempt.has_ended:
                return True
            if stop.signal:  # A signal to the simulator's processes can look like a divergence.
                return not attempt.divergence
            attempt.finish()
        except Exception as error:
            attempt.log.error("Training failed at step %d: %s", attempt.trainer.steps, error)
            failures[attempt.run.folder] = error
        return False

    going = [each for each in going if goes_on(each, each.resume)]
    saved = counted = time.monotonic()
    while going and not stop.signal:
        if time.monotonic() - saved >= interval:
            going = [each for each in going if goes_on(each, each.save)]
            saved = time.monotonic()
        moments = population.advance([each.trainer for each in going])
        before, counted = counted, time.monotonic()
        seconds = (counted - before) / max(1, len(going))
        pairs = zip(going, moments, strict=True)
        going = [x for x, moment in pairs if goes_on(x, partial(x.take, moment, seconds))]
    if stop.signal:
        for each in going:
            goes_on(each, partial(each.pause, stop.signal.name))
    return failures


def _by_task(runs: list[StoredTraining]) -> Iterable[list[StoredTraining]]:
    tasks = defaultdict(list)
    for run in runs:
        tasks[run.training.world.json_text()].append(run)
    return tasks.values()


def _module(training: Training) -> ModuleType:
    """An engine's module has `build_trainer`, and may have its own `Population` or `Attempt`."""
    return import_module(f"gengap.training.{training.learner.engine}")


def _engine(training: Training) -> Callable[[Sequence[Training], Machine, int], Population]:
    """An engine that has no `Population` trains one run at a time."""
    engine = _module(training)
    return getattr(engine, "Population", None) or partial(Alone, engine.build_trainer)


def _import_for(training: Training) -> None:
    """Import gengap's own modules once, so that no fork has to."""
    _engine(training)
    import_module(training.world.simulator.world.partition(":")[0])


def _in_fork(work: Callable[[], T]) -> T:
    with one_thread():  # torch's thread pool does not survive a fork
        return work()


def _gist(error: Exception) -> str:
    """The first line of its message. An error from a fork has that after its traceback."""
    lines = str(error).rpartition("Traceback (most recent call last):\n")[2].splitlines()
    return next((line for line in lines if line and not line.startswith(" ")), repr(error))


def _picklable_outcomes(work: Callable[[], Outcomes]) -> Outcomes:
    return {path: error and _picklable(error) for path, error in work().items()}


def _picklable(error: Exception) -> Exception:
    if isinstance(error, GengapError):
        return GengapError(str(error))
    return RuntimeError("".join(traceback.format_exception(error)))
