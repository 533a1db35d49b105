# What each kind of job asks for, and where it goes. Sites differ only in the profile's settings.

import os

import gengap
from gengap.errors import unknown
from gengap.pipeline import resources as needs

STAGES = ("train", "evaluate", "analyze")
TRIVIAL = {"mem_mb": 500, "runtime": 5}

# For envs/conda.yaml and its post-deploy script.
os.environ.update(
    GENGAP_ENVS=str(Path(workflow.basedir, "envs")),
    GENGAP_PACKAGE=str(Path(gengap.__file__).parent),
)


def site_setting(name):
    """A line under `default-resources` in the profile, as text; empty on a local run."""
    settings = workflow.resource_settings.default_resources or {}
    return str(settings[name].raw).strip("'\"") if name in settings else ""


def gpu_stages():
    stages = site_setting("gpu_stages").lower().replace(",", " ").split()
    for stage in set(stages) - set(STAGES):
        raise WorkflowError(f"gpu_stages in the profile: {unknown('stage', stage, STAGES)}")
    return stages if site_setting("gpu_partition") else []


def job_resources(stage, estimate):
    limit = site_setting("max_runtime") or "0"
    if not limit.isdigit():
        raise WorkflowError(f"max_runtime in the profile must be whole minutes, not {limit!r}")
    limit = int(limit) or math.inf
    asked = {
        "mem_mb": lambda wildcards, attempt: estimate(wildcards, attempt).mem_mb,
        "runtime": lambda wildcards, attempt: min(estimate(wildcards, attempt).runtime, limit),
    }
    if stage not in gpu_stages():
        return asked
    partitions = {True: site_setting("gpu_partition"), False: site_setting("slurm_partition")}

    def on_gpu(wildcards):
        return stage != "train" or STUDY.agents[wildcards.agent].gpu

    return asked | {
        "slurm_partition": lambda wildcards: partitions[on_gpu(wildcards)],
        "gpu": lambda wildcards: int(on_gpu(wildcards)),
    }


def training_needs(wildcards, attempt):
    agent = STUDY.agents[wildcards.agent]
    return needs.training(DESIGN.families[wildcards.task].world, agent, attempt, agent.threads)


def evaluation_needs(wildcards, attempt):
    run = run_of(wildcards)
    episodes = len(DESIGN.evaluated_instances(run)) * STUDY.evaluation.episodes
    world = DESIGN.families[run.task].world
    threads = evaluation_threads(wildcards)
    return needs.evaluation(world, episodes // STUDY.evaluation.jobs, attempt, threads)


def analysis_needs(wildcards, attempt):
    return needs.analysis(DESIGN.episode_count, attempt)
