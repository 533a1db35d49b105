"""What a reader must know before trusting the numbers."""

from collections.abc import Iterator

import pandas as pd

from gengap.analysis.core.shortfall import BEST, LAST, shortfalls
from gengap.analysis.tables.screening import FAULTY, NOT_LEARNED, UNSTABLE
from gengap.errors import name_seeds
from gengap.report.view import View
from gengap.report.words import counted, listed, number
from gengap.spec.scope import UNKNOWN

MISMATCH = (
    "A policy that works in its own library is then probably not being played as it was trained. "
    "Check the order of the observations (Shimmy sorts dm_control's by name), their normalisation "
    "(a missing VecNormalize file), the action repeat, the bounds of the actions, and that this is "
    "the task it was trained on."
)
_WHY_BELOW = {
    LAST: (
        "It may need the noise with which it was trained (try `evaluation: {actions: sampled}`), "
        "or its last updates may have spoiled it."
    ),
    BEST: "The training lost what it had learned: `snapshots` scores its earlier policies.",
}


def no_better_than_nothing(view: View) -> Iterator[tuple[str, str]]:
    """Policies from elsewhere that do not beat zero or random actions at nominal, by agent."""
    for row in view.rows("screening").dropna(subset="floor").itertuples():
        outside = view.scope.train_on[row.agent] == UNKNOWN
        if outside and row.verdict == NOT_LEARNED:
            lead = view.family.sign * (row.mean - row.floor)
            text = (
                f"{view.agent(row.agent)} does {'hardly' if lead > 0 else 'no'} better than doing "
                f"nothing on {view.task}: its nominal {view.measure} is {view.returned(row.mean)}, "
                f"and that of zero or random actions {view.returned(row.floor)}."
            )
            yield row.agent, text


def absences(view: View) -> Iterator[str]:
    """Runs, instances and episodes that are missing or went wrong."""
    field = view.analysis.by_task[view.task]
    for runs in sorted(field, key=lambda runs: view.agents.index(runs.agent)):
        if runs.problems:
            causes = listed(dict.fromkeys(runs.faults.causes.values()), 3)
            cause = f" (cause: {causes})" * bool(causes)
            yield f"{view.agent(runs.agent)} on {view.task}: {'; '.join(runs.problems)}{cause}."


def screening(view: View) -> Iterator[str]:
    rows = view.rows("screening")
    for verdict, text in (
        (NOT_LEARNED, "did not learn the task. Keeping a share of a failure's score says little."),
        (UNSTABLE, "varied greatly from seed to seed."),
        (FAULTY, "had faults in the episodes that show whether it learned."),
    ):
        if len(agents := rows.loc[rows["verdict"] == verdict, "agent"]):
            yield f"{listed(map(view.agent, agents))} {text}"
    yield from below_training(view)


def below_training(view: View) -> Iterator[str]:
    """Policies whose score understates what their method reached in training."""
    found, rows = view.analysis.once(shortfalls), view.rows("runs")
    for (agent, below), some in rows.groupby(["agent", "below_training"], sort=False):
        seed, *others = some["seed"]
        _, trained, evaluated = found[view.task, agent, seed]
        yield (
            f"{view.agent(agent)}, {name_seeds([seed, *others])}: the policy scores far below its "
            f"{below} training episodes ({f'seed {seed}: ' * bool(others)}a return of "
            f"{number(evaluated)} against {number(trained)}). {_WHY_BELOW[below]}"
        )


def screening_over_tasks(study: View) -> Iterator[str]:
    rows = study.tables["screening"]
    for verdict, text in (
        (NOT_LEARNED, "Did not learn"),
        (UNSTABLE, "Varied greatly over seeds"),
        (FAULTY, "Had faults"),
    ):
        flagged = rows[rows["verdict"] == verdict].groupby("agent", sort=False)["task"]
        if pairs := [f"{study.agent(agent)} on {listed(tasks, 6)}" for agent, tasks in flagged]:
            yield f"{text}: {'; '.join(pairs)}."
    fallen = study.tables["runs"].dropna(subset="below_training").drop_duplicates(["task", "agent"])
    flagged = fallen.groupby("agent", sort=False)["task"]
    if pairs := [f"{study.agent(agent)} on {listed(tasks, 6)}" for agent, tasks in flagged]:
        yield f"Had a policy that scores far below its training episodes: {'; '.join(pairs)}."


def limits(view: View) -> Iterator[str]:
    """How to read the numbers, and what these data cannot give."""
    family, rows = view.family, view.rows("overall")

    def agents(chosen: pd.Series) -> str:
        return listed(map(view.agent, rows.loc[chosen, "agent"]))

    if rows["estimated"].any():
        yield (
            "Numbers marked as estimates come from a budget of the instances. One that was not run "
            "may be worse than any that was. The intervals include the budget's error."
        )
    if "95%" not in view.interval_name and rows["low"].notna().any():
        yield (
            f"The {view.score} has no known bound on one side or both, so a seed or an instance "
            "that was not run could score anything there. The intervals are therefore not at 95%: "
            "they take such a score to be at most twice those that were seen."
        )
    if family.nominal is None:
        yield "No nominal instance is named, so nothing is measured against nominal performance."
    if who := agents(rows["runs"] == 1):
        yield f"{who}: one seed only. That gives no interval over seeds, and no test against noise."
    if family.world.habits.one_start:
        yield (
            "In this simulator, every seed gives the same start. Unless a policy "
            "draws noise, its episodes on an instance are identical, and tell no more than one."
        )
    if not view.parameters:
        yield "No parameter varies, so instances are known only by their labels."
    if family.lowest_return is None and (view.rows("instances")["min"] < 0).any():
        yield (
            f"Some {view.measure}s are negative and the lowest possible one is not stated, so "
            "nothing is divided: there is no ratio, decibel or score relative to a baseline."
        )
    if (lowest := family.lowest_return or 0) < 0:
        yield f"Ratios, decibels and percentages count from the lowest {view.measure}, {lowest:g}."
    if family.lower_is_better:
        yield (
            "Lower is better. A ratio above 1, a positive decibel and a negative difference mean "
            "worse than nominal."
        )
    if who := agents(rows["train_on"] == "each"):
        yield (
            f"{who}: a policy was trained on each instance. The ratio shows how hard an instance "
            "is to learn, not how well a policy transfers."
        )
    if who := agents(rows["agent"].isin(view.scope.oracles)):
        yield f"{who} is told the true parameter values, which a deployed policy is not."
    if absent := [view.agent(agent) for agent in view.agents if agent not in set(rows["agent"])]:
        yield f"{listed(absent)} did not run on this task."
    if view.score != view.measure:
        yield f"Scores are the {view.score}. Nominal {view.measure}s and the three metrics are raw."


def methods(study: View) -> dict[str, str]:
    """How the whole study's figures were made, by topic."""
    settings, pairs = study.settings, len(study.tables.get("comparisons", ()))
    own = "the mean over its agent's seeds" if settings.pool_nominal else "each policy's own"
    said = {
        "Overall score": "The mean over a family's instances, each weighted by its probability.",
        "Intervals": (
            "At 95% where the range of scores is stated. They assume no shape of the scores, and "
            "allow for a kind of seed that was not seen, so few seeds give wide intervals."
        ),
        "Noise": (
            "Methods are compared over training seeds, and two fixed policies over their episodes. "
            "A lead is beyond noise if a permutation test and a t-test both find it at the 5% level"
            + f", after Bonferroni's correction for {counted(pairs, 'comparison')}" * (pairs > 1)
            + "."
        ),
        "Nominal": f"The unchanged task. Ratios and differences are against {own} result there.",
    }
    lacking = {"Noise": not pairs, "Nominal": "metrics" not in study.tables}
    kept = {name: text for name, text in said.items() if not lacking.get(name)}
    search = {
        "Search": (
            "The share that passes, the curves and the maps are fitted to the points played. The "
            "safe ranges and the safe box are confirmed by fresh episodes. Most points are chosen "
            "for being hard, so none enters an overall score."
        )
    }
    return (kept if study.scope.scored else {}) | (search if study.scope.search else {})
