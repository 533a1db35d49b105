# From the episodes to the tables.

from gengap.model.outputs import table_files

RESULTS = {"scope": ROOT / "scope.json", **EPISODES}


rule tables:
    input:
        **RESULTS,
    output:
        [
            report(ROOT / f"tables/{name}", category="Tables", labels={"table": name})
            for name in table_files(OUTLINE)
        ],
    log:
        ROOT / "logs/tables.log",
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **job_resources("analyze", analysis_needs),
    params:
        settings=STUDY.analysis.json_text(),
        outline=OUTLINE,
    script:
        "../scripts/tables.py"


# Without inputs it waits for no run, and without outputs it is never up to date.
rule partial:
    log:
        ROOT / "logs/partial.log",
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **job_resources("analyze", analysis_needs),
    params:
        design=DESIGN,
    script:
        "../scripts/partial.py"
