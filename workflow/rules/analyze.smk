# From the episodes to the tables.

from gengap.model.outputs import tables_of

RESULTS = {"scope": ROOT / "scope.json", **EPISODES}
TABULATE = Derived("tables", lambda wildcards: STUDY.analysis.stated())


rule tables:
    input:
        TABULATE.inputs,
        **RESULTS,
    output:
        [
            report(ROOT / file, category="Tables", labels={"table": Path(file).name})
            for table in tables_of(SCOPE, STUDY.analysis)
            for file in table.files
        ],
    log:
        ROOT / "logs/tables.log",
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **ANALYSIS,
    params:
        result=TABULATE.result,
        settings=STUDY.analysis.json_text(),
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
        **ANALYSIS,
    params:
        design=DESIGN,
    script:
        "../scripts/partial.py"
