"""From a study to its design, without loading a simulator into this process."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gengap
from gengap.files import write_text
from gengap.model.agent import OutsideAgent, TrainedAgent
from gengap.model.algorithms import ALGORITHMS
from gengap.model.builtin import RETURNS
from gengap.model.family import Family
from gengap.model.fields import fingerprint
from gengap.pipeline.design import Design
from gengap.plugins import content_digest
from gengap.study import Study
from gengap.study.instances import spell_out

CACHE = Path(".snakemake", "gengap")


def prepare(study: Study) -> Design:
    """Anything beyond training on built-in families is tried out first, in another process.

    What that finds is kept, so that later dry runs and every cluster job start at once and see the
    same instances and the same plan.
    """
    files = {
        task: CACHE / f"{_key(study, task)}.json"
        for task in study.tasks
        if not _is_routine(study, task)
    }
    if untried := [task for task, file in files.items() if not file.exists()]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            for task in untried:
                family = pool.submit(_preflight, study, task).result()
                write_text(files[task], family.model_dump_json())
    families = {
        task: Family.model_validate_json(files[task].read_bytes())
        if task in files
        else spell_out(study.definition(task), lambda name: 1.0).model_copy(update=RETURNS)
        for task in study.tasks
    }
    design = Design(study, families)
    for run in {(run.task, run.agent): run for run in design.trained_runs}.values():
        design.training(run)  # refuses ranges that the family cannot draw from
    return design


def _is_routine(study: Study, task: str) -> bool:
    agents = [study.agents[name] for name in study.agents_on(task)]
    return not (task in study.families or study.budget) and all(
        isinstance(agent, TrainedAgent)
        and "continuous" in ALGORITHMS[agent.algorithm].actions
        and not (agent.arguments or agent.ranges)
        for agent in agents
    )


def _preflight(study: Study, task: str) -> Family:
    from gengap.pipeline.preflight import checked_family

    return checked_family(study, task)


def _key(study: Study, task: str) -> str:
    """Changes with anything that the pre-flight check reads."""
    definition = study.definition(task)
    agents = {name: study.agents[name] for name in study.agents_on(task)}
    names = [definition.python, definition.instances.csv]
    for agent in agents.values():
        if isinstance(agent, OutsideAgent):
            for seed in study.seeds:
                source = agent.source(task, seed)
                names += [source.policy, source.normalization]
        elif isinstance(agent, TrainedAgent):
            names.append(getattr(agent.hyperparameters, "network", None))
    return fingerprint(
        [
            gengap.__version__,
            definition.model_dump_json(),
            study.budget and study.budget.plain(),
            {name: agent.plain() for name, agent in agents.items()},
            [content_digest(name) for name in names],
        ]
    )
