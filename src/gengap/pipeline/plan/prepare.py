"""From a study to its design, without loading a simulator into this process."""

import json
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, ValidationError

from gengap.files import write_json, write_text
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.runs import StoredStudy
from gengap.processes import apart, import_for_good
from gengap.spec.agent import TrainedAgent
from gengap.spec.algorithms import ALGORITHMS
from gengap.spec.builtin import facts
from gengap.spec.family import Family
from gengap.spec.fields import fingerprint
from gengap.spec.run import OutputFile, Run
from gengap.spec.scope import Scope
from gengap.spec.simulators import Effort
from gengap.store import reads
from gengap.store.digests import own_code
from gengap.study import Study
from gengap.study.instances import spell_out

CACHE = Path(".snakemake", "gengap")


class Trial(BaseModel):
    """What pre-flight found for one task."""

    family: Family
    read: dict[str, reads.Files] = {}
    """The files that each part of the check read."""
    effort: Effort | None = None


def prepare(study: Study) -> Design:
    """Anything beyond training on built-in families is tried out first, in another process.

    What that finds is kept until a file that it read changes, so that later dry runs and every
    cluster job start at once and see the same instances and the same plan.
    """
    trials = {task: _known(study, task) for task in study.tasks}
    if untried := [task for task, trial in trials.items() if not trial]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            for task in untried:
                trials[task] = trial = pool.submit(tried, study, task).result()
                write_text(_file(study, task), trial.model_dump_json())
    found = {task: trial for task, trial in trials.items() if trial}
    design = Design(
        study,
        {task: trial.family for task, trial in found.items()},
        {task: trial.read for task, trial in found.items()},
        {task: trial.effort for task, trial in found.items() if trial.effort},
    )
    for run in {(run.task, run.agent): run for run in design.trained_runs}.values():
        design.training(run)  # This refuses ranges that the family cannot draw from
    _check_earlier_trainers(design)
    return design


def _check_earlier_trainers(design: Design) -> None:
    """Release 0.2 scored a trainer's policy without the home check. Such episodes stay current, so
    no job would check them: that is done here, until they have moved into the store."""
    runs = [x for x in design.trained_runs if getattr(design.study.agents[x.agent], "trainer", 0)]
    if not (runs and (stored := StoredStudy(design)).old):
        return
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for run in runs:
            if (policy := stored[run].policy) and not stored.why_lacking("evaluate", run):
                path, agent = policy.finished.path / policy.name, design.study.agents[run.agent]
                pool.submit(_check_trained, run, path, agent, design.families[run.task]).result()


def _check_trained(run: Run, *arguments: Any) -> None:
    from gengap.pipeline.plan.preflight import blame, check_trained

    with blame(run.path):
        check_trained(*arguments)


def output_files(scope: Scope, study: Study) -> list[OutputFile]:
    """The tables and figures that apply. The list is kept, since their modules are slow to load."""
    settings = [scope.unstyled_json(), study.analysis.stated(), own_code("analysis", "report")]
    if not (path := CACHE / f"outputs-{fingerprint(settings)}.json").exists():
        import_for_good("gengap.report.outputs", "gengap.report.figures.catalog")
        from gengap.report import outputs

        write_json(path, outputs.output_files(scope, study.analysis))
    return [OutputFile(*each) for each in json.loads(path.read_bytes())]


def tried(study: Study, task: str) -> Trial:
    """Each part of the check has its own process, so that its reads are told apart."""
    from gengap.pipeline.plan.preflight import checked_family
    from gengap.simulators.timing import timed_family

    def watched(work: Callable[[], Any]) -> tuple[Any, reads.Files]:
        with reads.watching():
            value = work()
            reads.note_packages(world.simulator.packages)
            return value, reads.seen()

    def isolated(part: str, work: Callable[[], Any]) -> Any:
        value, read[part] = apart(partial(watched, work))
        return value

    read: dict[str, reads.Files] = {}
    world = study.definition(task).world()
    resolve_name(world.simulator.world)  # It is imported once for all parts.
    family = checked_family(study, task, isolated=isolated)
    effort = apart(partial(timed_family, family)) if task in study.families else None
    return Trial(family=family, read=read, effort=effort)


def _known(study: Study, task: str) -> Trial | None:
    if _is_routine(study, task):
        family = spell_out(study.definition(task), lambda name: 1.0)
        return Trial(family=family.model_copy(update=facts(task)))
    try:
        trial = Trial.model_validate_json(_file(study, task).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return None if any(map(reads.why_changed, trial.read.values())) else trial


def _is_routine(study: Study, task: str) -> bool:
    agents = [study.agents[name] for name in study.agents_on(task)]
    moved = any(other != task for other, _ in _parents(study, task))
    return not (task in study.families or study.budget or moved) and all(
        isinstance(agent, TrainedAgent)
        and not agent.trainer
        and "continuous" in ALGORITHMS[agent.algorithm].actions
        and not (agent.arguments or agent.ranges or agent.depends_on)
        for agent in agents
    )


def _parents(study: Study, task: str) -> list[tuple[str, str]]:
    return [x for name in study.agents_on(task) if (x := study.parent_of(task, name))]


def _file(study: Study, task: str) -> Path:
    """The file that keeps a task's trial. Its name is a digest of all that the check depends on."""
    settings = [
        own_code("spec", "study", "simulators", "policies", "pipeline"),
        task,
        study.seeds,
        study.definition(task).model_dump_json(),  # the order of parameters numbers the instances
        study.budget and study.budget.plain(),
        {name: study.agents[name].plain() for name in study.agents_on(task)},
        [(study.definition(x).plain(), study.agents[y].plain()) for x, y in _parents(study, task)],
    ]
    return CACHE / f"{fingerprint(settings)}.json"
