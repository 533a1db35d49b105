"""The job that trains. One run's failure, or its crash, leaves the others their results."""

import logging
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from gengap.errors import GengapError
from gengap.files import write_text
from gengap.pipeline.jobs.evaluate import Evaluate
from gengap.pipeline.jobs.logs import log_error
from gengap.pipeline.jobs.runs import RunJob, await_results
from gengap.pipeline.plan.packing import runs_sharing_a_library
from gengap.pipeline.plan.runs import StoredRun, StoredStudy
from gengap.processes import CrashError, apart, import_for_good
from gengap.spec.run import Run
from gengap.training.requeue import requeue_before_time_limit

log = logging.getLogger(__name__)


class Train(RunJob):
    def make(self, threads: int, log_file: str) -> None:
        needed = self.design.needed_by("train", self.pack.runs)
        stored = await_results(self.design, needed, self.latency_wait)
        agent = self.design.trained(self.pack.runs[0].agent)
        if sources := [stored[run] for run in self.pack.runs if run.k]:
            for each in sources:
                each.choice.complete()
            stored = StoredStudy(self.design)
        due = [stored[run] for run in self.pack.runs if stored.why_lacking("train", run)]
        if not due:
            log.info("%s is already trained with these settings.", self.pack.path)
            return
        interval = agent.checkpoint_seconds
        if self.submitted:
            limit = requeue_before_time_limit([each.policy for each in due if each.policy])
            interval = min(interval, limit / 3)

        def train(some: Sequence[StoredRun]) -> list[Run]:
            # The engine is imported here, so that a broken torch shows in the log.
            import_for_good("gengap.training.run", f"gengap.training.{agent.engine}")
            from gengap.training.run import train_together

            alike = cache(partial(runs_sharing_a_library, self.design))
            study_runs = {each.folder: alike(each.run.task, each.run.agent) for each in some}
            errors = _unable_to_start(some)
            errors |= train_together(
                [each.policy for each in some if each.policy and each.folder not in errors],
                checkpoint_seconds=interval,
                threads=threads,
                gpu=agent.gpu,
                study_runs=lambda run: study_runs[run.folder],
            )
            for each in some:
                if each.folder in errors:
                    log_error(self._log("train", each.run), errors[each.folder])
            return [each.run for each in some if each.folder in errors]

        if len(self.pack.runs) == 1:
            if train(due):
                raise SystemExit(1)
        else:
            for each in due:
                note = f"It shares a job, whose log is {log_file}.\n"
                write_text(self._log("train", each.run), note)
            try:
                failed = apart(partial(train, due))
            except CrashError as error:
                log.warning("Together, %s. The runs go on one at a time.", error)
                failed = [x.run for x in due if self._fails("train", x.run, partial(train, [x]))]
            if failed:
                # No evaluation job follows a job that has failed, so this one evaluates the rest.
                trained = [each.run for each in due if each.run not in failed]
                Evaluate(self.design, "evaluate", self.pack).evaluate_each(trained, threads)
                self._give_up("train", failed)


def _unable_to_start(runs: Sequence[StoredRun]) -> dict[Path, Exception]:
    """By folder, the errors of the runs whose parents have no learner to give."""
    errors: dict[Path, Exception] = {}
    for run in runs:
        try:
            run.check_start()
        except GengapError as error:
            errors[run.folder] = error
    return errors
