# Figures, the HTML page and videos.


# One job draws them all: starting Python and reading the episodes cost more than a figure.
use rule episodes as figure with:
    input:
        inputs_of(DERIVED.figure),
    output:
        list(outputs_of(DERIVED.figure)),
    log:
        ROOT / "logs/figure.log",
    params:
        identity=DERIVED.figure.identity,
        job=job_of(DERIVED.figure, DerivedJob.draw),


# The learning curves have a job of their own, so that they need no evaluation.
use rule episodes as learning_curves with:
    input:
        inputs_of(DERIVED.learning_curves),
    output:
        list(outputs_of(DERIVED.learning_curves)),
    log:
        ROOT / "logs/learning_curves.log",
    params:
        identity=DERIVED.learning_curves.identity,
        job=job_of(DERIVED.learning_curves, DerivedJob.draw),


rule figures:
    input:
        rules.figure.output,
        rules.learning_curves.output,
    localrule: True


use rule episodes as report_page with:
    input:
        inputs_of(DERIVED.report_page),
        videos_on_the_page,
    output:
        list(outputs_of(DERIVED.report_page)),
    log:
        ROOT / "logs/report_page.log",
    params:
        identity=DERIVED.report_page.identity,
        job=job_of(DERIVED.report_page, DerivedJob.write_page),


rule video:
    input:
        ROOT / "scope.json",
        lambda wildcards: PLAN.derived_inputs(video(wildcards)),
    output:
        ROOT / "videos/{task}/{agent}.gif",
    log:
        ROOT / "logs/videos/{task}/{agent}.log",
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **ANALYSIS,
    params:
        job=lambda wildcards: job_of(video(wildcards), DerivedJob.film)(wildcards),
    script:
        "../scripts/job.py"


rule videos:
    input:
        [path for each in DERIVED.videos for path in each.paths(each.outputs)],
        rules.report_page.output,
    localrule: True
