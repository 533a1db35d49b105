"""Which tables and figures a study gets. Every dry run loads this: keep its imports light."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self


@dataclass(frozen=True)
class TaskOutline:
    parameters: tuple[str, ...] = ()
    """Those that vary over the family."""
    has_nominal: bool = True
    budgeted: bool = False
    lower_is_better: bool = False

    @property
    def has_sigma_axis(self) -> bool:
        return self.has_nominal and self.parameters == ("scale",)


@dataclass(frozen=True)
class Outline:
    """The facts, known before any run, that decide which files there will be."""

    tasks: Mapping[str, TaskOutline]
    agents: Mapping[str, str]
    """Each agent's `train_on`."""
    curves: bool = False
    transfer: bool = False
    requirements: bool = False

    def plain(self) -> dict[str, Any]:
        """Built-in values, for a rule's params."""
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        tasks = {
            name: TaskOutline(**{**task, "parameters": tuple(task["parameters"])})
            for name, task in plain["tasks"].items()
        }
        return cls(**{**plain, "tasks": tasks})


Condition = Callable[[Outline], bool]


def _any_task(test: Callable[[TaskOutline], bool]) -> Condition:
    return lambda outline: any(map(test, outline.tasks.values()))


def _always(outline: Outline) -> bool:
    return True


def _compared(outline: Outline) -> bool:
    return len(outline.agents) > 1


_nominal = _any_task(lambda task: task.has_nominal)

TABLES: dict[str, Condition] = {
    "runs.csv": _always,
    "instances.csv": _always,
    "screening.csv": _always,
    "metrics.csv": _nominal,
    "metrics_wide.csv": _nominal,
    "metrics.tex": _nominal,
    "overall.csv": _always,
    "overall.tex": _always,
    "comparisons.csv": _compared,
    "ranks.csv": _compared,
    "risk.csv": _always,
    "profile.csv": _always,
    "threshold_profile.csv": _always,
    "iqm.csv": _always,
    "improvement.csv": _compared,
    "regimes.csv": lambda outline: "random" in outline.agents.values(),
    "transfer.csv": lambda outline: outline.transfer,
    "plan.csv": _any_task(lambda task: task.budgeted),
    "approximation.csv": _always,
    "requirements.csv": lambda outline: outline.requirements,
}


@dataclass(frozen=True)
class Entry:
    title: str
    category: str
    caption: str
    wanted: Condition = _always


CURVES = "learning_curves"
"""The one figure that is drawn from training alone."""

_RELATIVE = (
    "R is a policy's mean return on an instance and R0 its mean return on the nominal one. "
    "Each panel gives R0, because failure generalizes perfectly."
)

FIGURES: dict[str, Entry] = {
    "overall": Entry(
        "Nominal and overall score",
        "Family",
        "The score on the nominal instance (hollow) and the weighted mean over the family "
        "(filled), with its 95% interval. The labels give the rank at nominal, then over the "
        "family.",
    ),
    "returns": Entry(
        "Return per instance",
        "Generalization",
        "Mean return on each instance, with its range over seeds. The dotted line marks the "
        "nominal instance. For randomised training, hollow markers are extrapolation.",
    ),
    "difference": Entry(
        "Difference", "Generalization", f"The generalization gap R0 - R. {_RELATIVE}", _nominal
    ),
    "ratio": Entry("Ratio", "Generalization", f"The ratio R / R0. {_RELATIVE}", _nominal),
    "decibel": Entry(
        "Decibel",
        "Generalization",
        f"The ratio in decibels, stopped at -30. {_RELATIVE}",
        _nominal,
    ),
    "sigma": Entry(
        "The sigma axis",
        "Generalization",
        "Decibels with the scale read as a normal variable: 0 to 2 is -5 to +5 standard "
        "deviations. The shades mark 1, 2 and 3 of them.",
        _any_task(lambda task: task.has_sigma_axis),
    ),
    "heatmaps": Entry(
        "Score over two parameters",
        "Generalization",
        "Weighted mean score over pairs of parameters, averaged over any others. The ring marks "
        "the nominal instance, and grey cells have no score.",
        _any_task(lambda task: len(task.parameters) > 1),
    ),
    "transfer": Entry(
        "Transfer matrix",
        "Generalization",
        "Mean return of the policy trained on one instance (row) on every instance (column).",
        lambda outline: outline.transfer,
    ),
    "ranks": Entry(
        "Rank on one drawn instance",
        "Family",
        "How often each agent takes each rank when a single instance is drawn from the family.",
        _compared,
    ),
    "distributions": Entry(
        "Score distribution",
        "Family",
        "The family's probability at each score. The bar spans the middle half, the tick is the "
        "median and the ring is the nominal score.",
    ),
    "profile": Entry(
        "Performance profile",
        "Family",
        "Instances by falling probability p: bars for p, a dashed line for cumulative p, and per "
        "agent the running sum of p times the score, which ends at the overall score (under a "
        "budget with auto, near it).",
    ),
    "threshold_profile": Entry(
        "Threshold profile",
        "Family",
        "The probability that the score on a drawn instance exceeds a threshold.",
    ),
    "risk": Entry(
        "Worst case and CVaR",
        "Family",
        "The score on the worst instance, the mean over the bad tail of the family (CVaR), and "
        "the overall score.",
    ),
    "iqm": Entry(
        "Interquartile mean",
        "Statistics",
        "The mean of the middle half of the scores of all seeds and instances, with a 95% "
        "stratified bootstrap interval.",
    ),
    "improvement": Entry(
        "Probability of improvement",
        "Statistics",
        "The probability that a run of the first agent beats a run of the second on a drawn "
        "instance, with a 95% stratified bootstrap interval.",
        _compared,
    ),
    "approximation": Entry(
        "Error against budget",
        "Budgets",
        "Root-mean-square error of the overall score, had only some of the instances been run, "
        "for each way of choosing them. It needs an agent that ran on every instance.",
    ),
    CURVES: Entry(
        "Learning curves",
        "Training",
        "Return of the training episodes: the mean over seeds, and their range.",
        lambda outline: outline.curves,
    ),
}


def table_files(outline: Outline) -> list[str]:
    """The files under `tables/`."""
    return [name for name, wanted in TABLES.items() if wanted(outline)]


def figure_names(outline: Outline) -> list[str]:
    """Each is written as `figures/<name>.png` and `.pdf`."""
    return [name for name, entry in FIGURES.items() if entry.wanted(outline)]
