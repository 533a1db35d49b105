import numpy as np
import pandas as pd
import pytest
from made_up_results import analyse, episodes, evidence, family, family_of, one_task

from gengap.errors import GengapError
from gengap.report.findings import answer, caveats, requirements
from gengap.report.view import View
from gengap.report.words import number, percent
from gengap.spec.style import Look, Naming, Style

NOISE = np.array([[-1], [0], [1]])
LINE = family(4, scale=[0.5, 0.8, 1, 2])
BRITTLE, STEADY = np.add(NOISE, [100, 850, 900, 200]), np.add(NOISE, [700, 700, 700, 650])


def task(results, style=None, **settings):
    return View(analyse(results, **settings), style).tasks[0]


def test_the_answer_says_what_the_numbers_do():
    results = one_task({"brittle": BRITTLE, "steady": STEADY}, LINE, nominal=2)
    naming = {"task": {"scale": Naming(label="load", unit="kg")}}
    style = Style(agents={"steady": Look(label="Ours")}, parameters=naming)
    found = answer(task(results, style, requirements={"min_ratio": 0.95}))
    assert found.headline.startswith("Prefer Ours")
    assert "They differ in load, 0.5 to 2 kg (nominal 1 kg)." in found.topics["What was tested"][0]
    assert found.topics["Which to prefer"] == [
        "Over the family, Ours has a mean return of 688 (interval 201 to 1175), against 512 for "
        "brittle. Its three seeds score 686 to 688. It is ahead in all three seeds, and its lead "
        "of 175 (interval 50.5 to 783) is beyond noise, judged over training seeds.",
        "At nominal: brittle 900 and Ours 700. So the nominal instance alone would wrongly favour "
        "brittle.",
    ]
    assert found.topics["Where it breaks"][1] == (  # at the requirement's 95%: 850 is only 94%
        "brittle keeps 95% of its nominal return for load 1 kg only. "
        "At worst its return goes from 900 to 100, at load 0.5 kg."
    )
    assert found.topics["Requirements"][0] == "2 of 2 checks of the requirements failed."


@pytest.mark.parametrize(
    ("other", "headline"),
    [
        (STEADY - 0.5, "No clear winner: a and b are within noise of each other."),
        (
            STEADY[:1] - 90,
            "a scores best over the family, but one seed cannot tell that from noise.",
        ),
        (
            STEADY[:2] - 90,
            "a is ahead in all three seeds, but that is too few to tell from noise: three seeds of "
            "each agent would settle a plain lead.",
        ),
        (STEADY - [0, 0, 15, 400], "Prefer a: level to within 3% at nominal, but clearly better"),
        (STEADY - 90, "Prefer a: it is clearly best over the family"),
        (STEADY - 7, "a is best over the family: beyond noise, but by only 1%."),
    ],
)
def test_a_claim_is_as_strong_as_its_evidence(other, headline):
    results = one_task({"a": STEADY, "b": other}, LINE, nominal=2)
    assert answer(task(results)).headline.startswith(headline)


@pytest.mark.parametrize(
    ("seeds", "ending"),
    [
        (6, ", beyond noise."),
        (2, " in every seed or episode, but those are too few for a verdict."),
    ],
)
def test_the_answer_reads_the_pairs_without_the_leader_too(seeds, ending):
    level = np.c_[np.linspace(-9, 9, seeds)] + STEADY[1]
    returns = {"x": level + 0.2, "y": level[::-1] + 0.1, "z": level, "plain": level - 300}
    found = answer(task(one_task(returns, LINE, nominal=2)))
    assert f"plain is behind x, y and z{ending}" in found.topics["Which to prefer"]
    assert found.headline.endswith("But x, y and z beat plain.") == (seeds == 6)


def test_a_failed_requirement_names_its_values():
    line = family(7, x=range(7))
    results = one_task({"a": [[1, 1, 9, 9, 1, 9, 1]]}, line, nominal=3)
    said = answer(task(results, requirements={"min_ratio": 0.9})).topics["Requirements"]
    assert said[2].startswith("a: fails at x 0 to 1, 4 and 6; holds on 43%")
    grid = family(4, x=[0, 0, 1, 1], y=[0, 1, 0, 1])
    results = one_task({"a": [[9, 3, 9, 1]]}, grid)
    said = answer(task(results, requirements={"min_ratio": 0.9})).topics["Requirements"]
    assert said[2].startswith("a: fails at (x 1, y 1) and (x 0, y 1);")


def test_a_lead_that_passes_alone_can_be_noise_among_many():
    def study(count):  # p is 0.012 on the first task, and the others are level
        a = STEADY[1] + 25 * np.c_[[-1, -1, 0, 1, 1]]
        tables = [episodes({"a": a, "b": a - 51 * (n == 0)}, f"t{n}") for n in range(count)]
        families = {f"t{n}": family_of(LINE, 2) for n in range(count)}
        return answer(View(analyse(evidence(pd.concat(tables), families)))).headline

    assert study(2) == "a is clearly best on 1 of the 2 tasks."
    assert study(5) == "No agent is clearly best on any of the 5 tasks."


def test_tasks_that_were_not_learned_are_neither_counted_in_silence_nor_the_worst_case():
    returns = {"none": [0, 0, 0, 0], "little": [0, 20, 20, 20], "well": [400, 900, 900, 900]}
    tables = [episodes({"a": [row]}, name) for name, row in returns.items()]
    families = dict.fromkeys(returns, family_of(LINE, 2, lowest_return=0, highest_return=1000))
    found = answer(View(analyse(evidence(pd.concat(tables), families))))
    assert found.headline.endswith("somewhere on 2 of the 2 tasks that could be judged.")
    (breaks,) = found.topics["Where it breaks"]
    assert breaks.startswith("Every task that could be judged has")
    assert "The worst among what was learned is well at" in breaks


def test_where_seeds_are_too_few_it_says_what_was_seen_and_how_many_would_settle_it():
    tables = [episodes({"a": STEADY, "b": STEADY - 90}, f"t{n}") for n in range(2)]
    families = {f"t{n}": family_of(LINE, 2) for n in range(2)}
    assert answer(View(analyse(evidence(pd.concat(tables), families)))).topics[
        "Which to prefer"
    ] == [
        "On every task, there are too few seeds to tell the best agent's lead from noise: four "
        "seeds of each agent would settle a plain lead.",
        "a is ahead in all three seeds on t0 and t1.",
    ]


@pytest.mark.parametrize("highest", [1000, None])
def test_an_interval_is_called_95_percent_only_in_a_known_range(highest):
    view = task(one_task({"a": STEADY, "b": BRITTLE}, LINE, highest_return=highest))
    assert ("95% interval" in str(answer(view))) == bool(highest)
    assert ("not at 95%" in " ".join(caveats.limits(view))) != bool(highest)


@pytest.mark.parametrize(("ends", "unseen"), [((0.5, 2), False), ((0.5, 1), True)])
def test_it_says_when_a_randomised_agent_met_nothing_new(ends, unseen):
    results = evidence(
        episodes({"a": BRITTLE, "b": STEADY}),
        {"task": family_of(LINE, 2)},
        train_on={"a": "nominal", "b": "random"},
        ranges={"b": {"task": {"scale": ends}}},
    )
    said = answer(task(results)).topics["What was tested"]
    assert ("No instance lies outside the training ranges of b." not in said) == unseen


def test_an_oracle_is_marked_and_not_recommended():
    scores = {"a": BRITTLE, "b": STEADY, "told": STEADY + 99}
    table = episodes({agent: each[[0, 1, 1, 2]] for agent, each in scores.items()})
    found = answer(task(evidence(table, {"task": family_of(LINE, 2)}, oracles=["told"])))
    assert found.headline.startswith("Prefer b")
    assert "told (oracle) reaches 786" in str(found)
    assert str(found).count("told (oracle)") == str(found).count("told") - 1  # "is told the true"


def test_a_cost_is_called_one_and_its_worst_is_the_highest():
    results = one_task({"a": [[10, 10.5, 30]]}, lower_is_better=True)
    text = str(answer(task(results, requirements={"max_ratio": 1.2, "mass": 0.9})))
    assert "a stays at or below 120% of its nominal cost on 67% of the family." in text
    assert "goes from 10 to 30, at instance 2" in text and "return" not in text


def test_a_built_in_task_is_told_in_its_own_quantity():
    table = episodes({"a": BRITTLE}, "walker-walk")
    asked = {"min_ratio": 0.9, "range": {"scale": [0.5, 1]}}
    view = task(evidence(table, {"walker-walk": family_of(LINE, 2)}), requirements=asked)
    assert requirements.failures(view) == {
        "Keeps 90% of its nominal return for hip motor gear 50 to 100 N·m": {
            "a": "fails at hip motor gear 50 N·m; holds on 50% of the family, around nominal for "
            "hip motor gear 80 to 100 N·m"
        }
    }


def test_only_an_outside_policy_at_the_floor_is_suspected_of_a_mismatch():
    table = episodes({"lost": [[8] * 4], "fine": [[800] * 4], "weak": [[8] * 4]})
    outside = dict.fromkeys(["lost", "fine"], "unknown")
    results = evidence(table, {"task": family_of(LINE, 2)}, train_on=outside, floors={"task": 131})
    assert answer(task(results)).doubts == [
        "lost does no better than doing nothing on task: its nominal return is 8, and that of "
        "zero or random actions 131.",
        caveats.MISMATCH,
    ]


def test_a_task_is_not_mistaken_for_the_rows_that_pool_the_tasks():
    names = ["all tasks", "other"]
    table = pd.concat(episodes({"a": STEADY}, name) for name in names)
    with pytest.raises(GengapError, match="'all tasks' is kept"):
        analyse(evidence(table, dict.fromkeys(names, family_of(LINE, 2))))


def test_what_the_data_cannot_give_is_said():
    bare = one_task({"a": [[-3, -1, -2]]}, nominal=None, missing=[("a", 9)])
    said = " ".join(caveats.limits(task(bare)))
    for part in (
        "No nominal instance",
        "one seed only",
        "No parameter varies",
        "nothing is divided",
    ):
        assert part in said
    assert list(caveats.absences(task(bare))) == ["a on task: seed 9 missing."]
    bounded = one_task({"a": [[-100, -150]]}, lowest_return=-3000)
    assert "count from the lowest return, -3000." in " ".join(caveats.limits(task(bounded)))


@pytest.mark.parametrize(
    ("value", "size", "text"),
    [(-1.389e-06, 1000, "0"), (999.6, 0, "1000"), (0.00003, 0, "0.00003"), (123456, 0, "123,456")],
)
def test_numbers_are_for_people(value, size, text):
    assert number(value, size=size) == text


def test_a_share_is_all_or_nothing_only_if_it_is():
    assert [percent(x) for x in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "0.1%", "50%", "99.9%", "100%"]
