# Train agents, evaluate them on a family of changed environments, and report what survives.


include: "workflow/rules/study.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/folder.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/explore.smk"
include: "workflow/rules/analyze.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/hooks.smk"


rule all:
    default_target: True
    input:
        rules.tables.input,
        rules.figures.input,
        rules.report_page.output,
    localrule: True
