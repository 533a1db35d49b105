"""Every figure."""

from gengap.model.outputs.output import Figure, any_family, several_agents, with_nominal

CURVES = "learning_curves"
"""The one figure that is drawn from training alone."""

_RELATIVE = (
    "R is a policy's mean return on an instance and R0 its mean return on the nominal one. "
    "Each panel gives R0, because failure generalizes perfectly."
)

_ROWS = [
    Figure(
        "overall",
        "gengap.report.figures.standings:overall",
        "Nominal and overall score",
        "The score on the nominal instance (hollow) and the weighted mean over the family "
        "(filled), with its 95% interval. The labels give the rank at nominal, then over the "
        "family.",
        category="Family",
    ),
    Figure(
        "returns",
        "gengap.report.figures.instances:returns",
        "Return per instance",
        "Mean return on each instance, with its range over seeds. The dotted line marks the "
        "nominal instance. For randomised training, hollow markers are extrapolation.",
        category="Generalization",
    ),
    Figure(
        "difference",
        "gengap.report.figures.instances:difference",
        "Difference",
        f"The generalization gap R0 - R. {_RELATIVE}",
        with_nominal,
        category="Generalization",
    ),
    Figure(
        "ratio",
        "gengap.report.figures.instances:ratio",
        "Ratio",
        f"The ratio R / R0. {_RELATIVE}",
        with_nominal,
        category="Generalization",
    ),
    Figure(
        "decibel",
        "gengap.report.figures.instances:decibel",
        "Decibel",
        f"The ratio in decibels, stopped at -30. {_RELATIVE}",
        with_nominal,
        category="Generalization",
    ),
    Figure(
        "sigma",
        "gengap.report.figures.instances:sigma_axis",
        "The sigma axis",
        "Decibels with the scale read as a normal variable: 0 to 2 is -5 to +5 standard "
        "deviations. The shades mark 1, 2 and 3 of them.",
        any_family(lambda family: family.nominal is not None and family.varying() == ["scale"]),
        category="Generalization",
    ),
    Figure(
        "heatmaps",
        "gengap.report.figures.maps:heatmaps",
        "Score over two parameters",
        "Weighted mean score over pairs of parameters, averaged over any others. The ring marks "
        "the nominal instance, and grey cells have no score.",
        any_family(lambda family: len(family.varying()) > 1),
        category="Generalization",
    ),
    Figure(
        "transfer",
        "gengap.report.figures.maps:transfer",
        "Transfer matrix",
        "Mean return of the policy trained on one instance (row) on every instance (column).",
        lambda scope, settings: scope.transfer,
        category="Generalization",
    ),
    Figure(
        "ranks",
        "gengap.report.figures.standings:ranks",
        "Rank on one drawn instance",
        "How often each agent takes each rank when a single instance is drawn from the family.",
        several_agents,
        category="Family",
    ),
    Figure(
        "distributions",
        "gengap.report.figures.standings:distributions",
        "Score distribution",
        "The family's probability at each score. The bar spans the middle half, the tick is the "
        "median and the ring is the nominal score.",
        category="Family",
    ),
    Figure(
        "profile",
        "gengap.report.figures.profiles:profile",
        "Performance profile",
        "Instances by falling probability p: bars for p, a dashed line for cumulative p, and per "
        "agent the running sum of p times the score, which ends at the overall score (under a "
        "budget with auto, near it).",
        category="Family",
    ),
    Figure(
        "threshold_profile",
        "gengap.report.figures.profiles:threshold_profile",
        "Threshold profile",
        "The probability that the score on a drawn instance exceeds a threshold.",
        category="Family",
    ),
    Figure(
        "risk",
        "gengap.report.figures.standings:risk",
        "Worst case and CVaR",
        "The score on the worst instance, the mean over the bad tail of the family (CVaR), and "
        "the overall score.",
        category="Family",
    ),
    Figure(
        "iqm",
        "gengap.report.figures.standings:iqm",
        "Interquartile mean",
        "The mean of the middle half of the scores of all seeds and instances, with a 95% "
        "stratified bootstrap interval.",
        category="Statistics",
    ),
    Figure(
        "improvement",
        "gengap.report.figures.standings:improvement",
        "Probability of improvement",
        "The probability that a run of the first agent beats a run of the second on a drawn "
        "instance, with a 95% stratified bootstrap interval.",
        several_agents,
        category="Statistics",
    ),
    Figure(
        "approximation",
        "gengap.report.figures.profiles:approximation",
        "Error against budget",
        "Root-mean-square error of the overall score, had only some of the instances been run, "
        "for each way of choosing them. It needs an agent that ran on every instance.",
        category="Budgets",
    ),
    Figure(
        CURVES,
        "gengap.report.figures.curves:learning_curves",
        "Learning curves",
        "Return of the training episodes: the mean over seeds, and their range.",
        lambda scope, settings: scope.curves,
        category="Training",
    ),
]

FIGURES = {figure.name: figure for figure in _ROWS}
