# Keep the results folder in order, and let any file of a run be a target.


rule tidy:
    output:
        temp(touch(AGENDA.tidied)),
    log:
        ROOT / "logs/tidy.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **TRIVIAL,
    params:
        chores=lambda wildcards: AGENDA.chores(),
    script:
        "../scripts/tidy.py"


# The file is there once the jobs that this rule waits for have run.
rule run_file:
    input:
        run_file_inputs,
    output:
        update(ROOT / "runs/{task}/{agent}/{run}/{file}"),
    localrule: True
