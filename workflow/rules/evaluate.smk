# Play each policy on its family, and gather the episodes.

PARTS = STUDY.evaluation.jobs
PART = "" if PARTS == 1 else f".{{part}}-of-{PARTS}"


wildcard_constraints:
    part=r"\d+",


rule evaluate:
    input:
        evaluation_inputs,
    output:
        RUN / "episodes.parquet" if PARTS == 1 else temp(RUN / f"episodes{PART}.parquet"),
    log:
        ROOT / "logs/evaluate/{task}/{agent}" / f"{{run}}{PART}.log",
    conda:
        "../../envs/conda.yaml"
    threads: evaluation_threads
    resources:
        **job_resources("evaluate", evaluation_needs),
    params:
        evaluation=evaluation_job,
    script:
        "../scripts/evaluate.py"


if PARTS > 1:

    rule join_parts:
        input:
            expand(rules.evaluate.output, part=range(1, PARTS + 1), allow_missing=True),
        output:
            RUN / "episodes.parquet",
        log:
            ROOT / "logs/join_parts/{task}/{agent}/{run}.log",
        localrule: True
        conda:
            "../../envs/conda.yaml"
        threads: 1
        resources:
            **TRIVIAL,
        params:
            evaluation=evaluation_job,
        script:
            "../scripts/join_parts.py"


rule describe:
    input:
        scope_inputs,
    output:
        ROOT / "scope.json",
    log:
        ROOT / "logs/describe.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **TRIVIAL,
    params:
        scope=lambda wildcards: SCOPE.model_dump_json(),
    script:
        "../scripts/describe.py"


rule episodes:
    input:
        runs=run_files(DESIGN.runs, "episodes.parquet"),
        scope=ROOT / "scope.json",
    output:
        **EPISODES,
    log:
        ROOT / "logs/episodes.log",
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **job_resources("analyze", analysis_needs),
    params:
        name=STUDY.name,
    script:
        "../scripts/episodes.py"
