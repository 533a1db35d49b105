"""A study's runs carried out in the working folder as the workflow does, but without Snakemake,
whose many processes would take far longer."""

from functools import partial
from importlib import import_module
from pathlib import Path
from unittest import mock

from gengap.evaluation import run as evaluation
from gengap.pipeline.jobs.evaluate import Evaluate
from gengap.pipeline.jobs.runs import Restore
from gengap.pipeline.jobs.train import Train
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.jobs import JobPlan
from gengap.pipeline.plan.origin import Origin
from gengap.pipeline.plan.prepare import tried
from gengap.processes import apart
from gengap.study.loading import parse_study

# Once, and not in every fork.
for module in [
    "training.native",
    "training.run",
    "pipeline.plan.preflight",
    "simulators.gym.simulator",
]:
    import_module(f"gengap.{module}")
import_module("torch.onnx")


class PlainHead:
    """Snakemake on one core, with nothing forced."""

    decides, executes, submits, forced_files = True, True, False, ()

    def locks_within(self, folder):
        return []

    def forces(self, rule):
        return False

    def side_by_side(self, threads):
        return 1

    def site_setting(self, name):
        return ""

    def stated_limit(self, rule, *names):
        return float("inf")


def design_of(stated):
    study = parse_study(stated)
    trials = {task: tried(study, task) for task in study.tasks}
    families = {task: trial.family for task, trial in trials.items()}
    return Design(study, families, {task: trial.read for task, trial in trials.items()})


def carry_out(stated, dry=False, design=None):
    """The runs that were trained, and the agent and parameter values of each instance played."""
    design = design or design_of(stated)
    plan = JobPlan(design, PlainHead(), None if dry else Origin.of([], stated))
    evaluations = plan.packer.packs("evaluate", design.runs)
    trainings = plan.packer.packs("train", design.runs)
    trained = [run.path for pack in trainings for run in pack.runs]
    if dry:
        return trained, [run.path for pack in evaluations for run in pack.runs]
    for stage in ("train", "evaluate"):
        for path in plan.manifests(stage, design.runs):
            pack = plan.pack(
                *path.partition(f"/jobs/{stage}/")[2].removesuffix(".json").split("/", 2)
            )
            if plan.restores(stage, pack):
                Restore(design, stage, pack).do(1, "log")
    tally, evaluate = Path(".played"), evaluation.evaluate
    tally.write_text("")

    def counting(job, **options):
        with tally.open("a") as file:
            file.writelines(f"{(job.agent, *x.values())!r}\n" for x in job.instances.values())
        return evaluate(job, **options)

    with mock.patch.object(evaluation, "evaluate", counting):
        jobs = [Train(design, "train", pack) for pack in trainings]
        jobs += [Evaluate(design, "evaluate", pack) for pack in evaluations]
        for job in sorted(jobs, key=lambda job: design.turn(job.pack.runs[0])):
            apart(partial(job.do, 1, "log"))
    return trained, [eval(line) for line in tally.read_text().splitlines()]
