# Load and check the study. The other rule files see it as DESIGN.

import math
import re

from snakemake.exceptions import WorkflowError

from gengap.errors import GengapError
from gengap.pipeline.prepare import prepare
from gengap.pipeline.scope import scope_of
from gengap.study.loading import parse_study, read_yaml


def load_design():
    # Not `configfile:`, which would merge the default study into the user's.
    default = Path(workflow.basedir, "config", "config.yaml")
    files = workflow.overwrite_configfiles or [default]
    stated = {key: value for file in files for key, value in read_yaml(file).items()}
    return prepare(parse_study(stated | config, files[-1]))


def run_of(wildcards):
    return DESIGN.run(wildcards.task, wildcards.agent, wildcards.run)


def run_files(runs, name):
    return [f"{ROOT}/runs/{run.path}/{name}" for run in runs]


def evaluation_job(wildcards):
    job = DESIGN.evaluation(run_of(wildcards))
    if part := wildcards.get("part"):
        job = job.part(int(part), STUDY.evaluation.jobs)
    return job.json_text()


def evaluation_threads(wildcards):
    instances = len(DESIGN.evaluated_instances(run_of(wildcards)))
    return min(STUDY.evaluation.threads, math.ceil(instances / STUDY.evaluation.jobs))


def video_jobs(wildcards):
    """The first seed's evaluations by episode file, each cut to the instances it is scored on."""
    first = (wildcards.task, wildcards.agent, STUDY.seeds[0])
    runs = [run for run in DESIGN.runs if run[:3] == first]
    jobs = [DESIGN.evaluation(run).only(run.instance) for run in runs]
    return dict(zip(run_files(runs, "episodes.parquet"), jobs))


def one_of(names):
    return "|".join(map(re.escape, names))


try:
    DESIGN = load_design()
except GengapError as error:
    raise WorkflowError(str(error)) from None

STUDY = DESIGN.study
SCOPE = scope_of(DESIGN)
ROOT = DESIGN.layout.root
RUN = ROOT / "runs/{task}/{agent}/{run}"
EPISODES = {"episodes": ROOT / "episodes.parquet"}
if STUDY.evaluation.transfer:
    EPISODES["transfer"] = ROOT / "transfer.parquet"


wildcard_constraints:
    task=one_of(STUDY.tasks),
    agent=one_of(STUDY.agents),
    run=rf"seed-({one_of(map(str, STUDY.seeds))})(/instance-\d+)?",
