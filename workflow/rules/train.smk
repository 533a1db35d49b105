# Train one policy per task, agent and seed (and instance, under `train_on: each`).

TRAIN = Packed("train")


rule train:
    input:
        lambda wildcards: AGENDA.tidying(),
    output:
        temp(touch(AGENDA.marker("train"))),
    log:
        ROOT / "logs/train/{task}/{agent}/{run}.log",
    conda:
        "../../envs/conda.yaml"
    threads: TRAIN.threads
    resources:
        **TRAIN.resources,
    params:
        members=TRAIN.members,
        agent=lambda wildcards: STUDY.agents[wildcards.agent],
        study_runs=lambda wildcards: AGENDA.packer.sharing_a_library(
            wildcards.task, wildcards.agent
        ),
        submitted=not HEAD.decides,
    script:
        "../scripts/train.py"


rule policies:
    input:
        lambda wildcards: AGENDA.before("policy.onnx", DESIGN.trained_runs),
    localrule: True
