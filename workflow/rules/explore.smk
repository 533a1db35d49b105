# Search each policy's family for where it breaks.

EXPLORE = Packed("explore")


rule explore:
    input:
        lambda wildcards: AGENDA.before("policy.onnx", EXPLORE.pack(wildcards).runs),
    output:
        temp(touch(AGENDA.marker("explore"))),
    log:
        ROOT / "logs/explore/{task}/{agent}/{run}.log",
    conda:
        "../../envs/conda.yaml"
    threads: EXPLORE.threads
    resources:
        **EXPLORE.resources,
    params:
        search=lambda wildcards: AGENDA.ledger.search(EXPLORE.pack(wildcards).runs[0]),
    script:
        "../scripts/explore.py"
