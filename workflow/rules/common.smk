# What the rules are given: their inputs, their resources, and the job that each script carries out.

from gengap.pipeline.jobs.derived import DerivedJob
from gengap.pipeline.plan import manifests
from gengap.pipeline.plan import resources as needs

TRIVIAL = {"mem_mb": 500, "runtime": 5}
BUDGETS = [STUDY.explore.budget for _ in DESIGN.searched_runs]
ANALYSIS = PLAN.site.resources(
    "analyze", lambda wildcards, attempt: needs.analysis(DESIGN.episode_count, attempt, BUDGETS)
)


class ForRuns:
    """The functions of the wildcards for a rule that does one stage for one run or several."""

    def __init__(self, stage):
        self.stage = stage
        self.manifest = manifests.path_of(ROOT, stage, "{task}/{agent}/{run}")
        self.resources = PLAN.site.resources(stage, self.needs)

    def pack(self, wildcards):
        return PLAN.pack(wildcards.task, wildcards.agent, wildcards.run)

    def inputs(self, wildcards, restoring=False):
        """A missing input makes Snakemake pass over a rule, which is how `restore` is chosen."""
        pack = self.pack(wildcards)
        if PLAN.restores(self.stage, pack) != restoring:
            return ["(another rule serves these runs)"]
        return PLAN.inputs(self.stage, pack)

    def identity(self, wildcards):
        return PLAN.identity(self.stage, self.pack(wildcards))

    def job(self, kind):
        """`kind` is the class that does the work. A part of an evaluation has its number too."""

        def job(wildcards):
            part = {"number": int(wildcards.part)} if wildcards.get("part") else {}
            how = {"latency_wait": HEAD.latency_wait, "submitted": not HEAD.decides}
            return kind(DESIGN, self.stage, self.pack(wildcards), **how, **part)

        return job

    def threads(self, wildcards):
        return PLAN.packer.threads(self.stage, self.pack(wildcards).runs)

    def needs(self, wildcards, attempt):
        return PLAN.packer.needs(self.stage, self.pack(wildcards).runs, attempt)


def inputs_of(derived):
    return [*derived.paths(derived.inputs), lambda wildcards: PLAN.derived_inputs(derived)]


def videos_on_the_page(wildcards):
    """Snakemake knows the targets only once it has read the rules."""
    shown = DERIVED.shown_videos(asked=HEAD.has_target("videos"))
    return [ROOT / video.outputs[0] for video in shown.values()]


def outputs_of(derived):
    """Tables and PNG figures are marked for Snakemake's own report."""
    for name, path in zip(derived.outputs, derived.paths(derived.outputs)):
        file = DERIVED.files.get(name)
        if file and not name.endswith(".pdf"):
            labels = {"title": file.title, "shows": file.caption, "file": Path(name).name}
            path = report(path, category=file.category, labels=labels)
        yield path


def job_of(derived, action):
    return lambda wildcards: DerivedJob(derived, action, HEAD.latency_wait, command_line())


def run_file_inputs(wildcards):
    run, stage = (
        DESIGN.run(wildcards.task, wildcards.agent, wildcards.run),
        RUN_FILES[wildcards.file],
    )
    if not DESIGN.has_stage(stage, run):
        raise GengapError(f"the study does not {stage} {run.path}, so it has no {wildcards.file}")
    return PLAN.manifests(stage, [run])


def video(wildcards):
    DESIGN.check_filmable(wildcards.task)
    return DERIVED.video(wildcards.task, wildcards.agent)
