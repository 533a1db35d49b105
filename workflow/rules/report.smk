# Figures, the HTML page and videos.

from gengap.model.outputs import CURVES, FIGURES, figures_of

FIGURE_NAMES = [figure.name for figure in figures_of(SCOPE, STUDY.analysis)]
DRAW = Derived("figure", lambda wildcards: [STUDY.analysis.stated(), STUDY.figures.stated()])
DRAW_CURVES = Derived(
    "learning_curves",
    lambda wildcards: STUDY.figures.stated(),
    lambda wildcards: {"curve.csv": DESIGN.trained_runs},
)
WRITE_PAGE = Derived(
    "report_page",
    lambda wildcards: STUDY.stated(),
    lambda wildcards: {"run.json": DESIGN.trained_runs},
)
FILM = Derived("video", runs=lambda wildcards: {"episodes.parquet": video_runs(wildcards)})


wildcard_constraints:
    figure=one_of(name for name in FIGURE_NAMES if name != CURVES),


rule figure:
    input:
        DRAW.inputs,
        **RESULTS,
    output:
        report(
            ROOT / "figures/{figure}.png",
            caption="../report/figure.rst",
            category=lambda wildcards: FIGURES[wildcards.figure].category,
            labels=lambda wildcards: {"figure": FIGURES[wildcards.figure].title},
        ),
        ROOT / "figures/{figure}.pdf",
    log:
        ROOT / "logs/figures/{figure}.log",
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **ANALYSIS,
    params:
        result=DRAW.result,
        settings=STUDY.analysis.json_text(),
        style=STUDY.figures.json_text(),
        caption=lambda wildcards: FIGURES[wildcards.figure].caption,
    script:
        "../scripts/figure.py"


rule learning_curves:
    input:
        DRAW_CURVES.inputs,
        scope=ROOT / "scope.json",
    output:
        report(
            ROOT / f"figures/{CURVES}.png",
            caption="../report/figure.rst",
            category=FIGURES[CURVES].category,
            labels={"figure": FIGURES[CURVES].title},
        ),
        ROOT / f"figures/{CURVES}.pdf",
    log:
        ROOT / f"logs/figures/{CURVES}.log",
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **ANALYSIS,
    params:
        result=DRAW_CURVES.result,
        files=DRAW_CURVES.run_files,
        name=STUDY.name,
        style=STUDY.figures.json_text(),
        caption=FIGURES[CURVES].caption,
    script:
        "../scripts/learning_curves.py"


rule figures:
    input:
        expand(
            ROOT / "figures/{name}.{suffix}",
            name=FIGURE_NAMES,
            suffix=["png", "pdf"],
        ),
    localrule: True


rule report_page:
    input:
        WRITE_PAGE.inputs,
        **RESULTS,
        figures=rules.figures.input,
    output:
        page=ROOT / "report.html",
        study=ROOT / "study.json",
    log:
        ROOT / "logs/report_page.log",
    conda:
        "../../envs/conda.yaml"
    threads: 1
    resources:
        **ANALYSIS,
    params:
        result=WRITE_PAGE.result,
        files=WRITE_PAGE.run_files,
        study=lambda wildcards: STUDY.model_dump_json(),
    script:
        "../scripts/report_page.py"


rule video:
    input:
        FILM.inputs,
        scope=ROOT / "scope.json",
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
        result=FILM.result,
        jobs=video_jobs,
        family=lambda wildcards: DESIGN.families[wildcards.task],
    script:
        "../scripts/video.py"


rule videos:
    input:
        [
            ROOT / f"videos/{task}/{agent}.gif"
            for task in STUDY.tasks
            for agent in STUDY.agents_on(task)
        ],
    localrule: True
