# Load and check the study, and work out which jobs it needs.

import os
import re

from snakemake.exceptions import WorkflowError

import gengap
from gengap.errors import GengapError
from gengap.pipeline.head import Head, only_looks
from gengap.pipeline.plan.jobs import JobPlan
from gengap.pipeline.plan.origin import Origin
from gengap.pipeline.plan.prepare import prepare
from gengap.pipeline.plan.runs import RUN_FILES
from gengap.pipeline.results.provenance import COMMAND, command_line

HOME = Path(str(workflow.current_basedir)).parents[1]
ORIGIN = None
try:
    HEAD = Head(workflow)
    # The default study is no `configfile:`, because Snakemake would merge it into the user's.
    FILES = HEAD.study_files(default=HOME / "config/config.yaml")
    ORIGIN = Origin.of(FILES, config, HEAD.parents_config_files)
    DESIGN = prepare(ORIGIN.study())
    PLAN = JobPlan(DESIGN, HEAD, ORIGIN)
    DERIVED = PLAN.derived
    if HEAD.decides:
        DERIVED.refuse_foreign_files()
except GengapError as error:
    if ORIGIN and not only_looks():
        ORIGIN.record_failure()
    raise WorkflowError(str(error)) from None

for warning in DESIGN.warnings if HEAD.decides else ():
    logger.warning(f"Warning: {warning}")

STUDY = DESIGN.study
ROOT = DESIGN.layout.root

# The report names the command, and envs/conda.yaml needs the other two.
os.environ.update(
    {COMMAND: command_line()},
    GENGAP_ENVS=str(HOME / "envs"),
    GENGAP_PACKAGE=str(Path(gengap.__file__).parent),
)


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


SEED = rf"seed-({one_of(map(str, STUDY.seeds))})"
OF_SEED = r"(instance|source)-\d+"


# `run` names one run, or those that share a job: see `Pack` in pipeline/plan/packing.py.
wildcard_constraints:
    task=one_of(STUDY.tasks),
    agent=one_of(STUDY.agents),
    run=rf"{SEED}([./]{OF_SEED})?(\.\.{SEED}(\.{OF_SEED})?(~[0-9a-f]+)?)?(\+[0-9a-f]+)?",
