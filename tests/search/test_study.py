"""The study key and the command, with their tables, sentences and figures."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from landscapes import Landscape, family
from made_up_results import analyse, evidence, family_of
from studies import design_of

from gengap.analysis.catalog import Tables
from gengap.analysis.core.analysis import Analysis
from gengap.cli import main
from gengap.errors import GengapError
from gengap.evaluation.table import empty_table
from gengap.pipeline.monitor.status import standing
from gengap.pipeline.plan.runs import StoredStudy
from gengap.pipeline.results.evidence import finished_evidence
from gengap.report.findings import answer
from gengap.report.view import View
from gengap.spec.search import SearchSettings

MINE = "import numpy as np\ndef act(x):\n    return np.full((len(x), 1), {})\n"
STUDY = {
    "name": "demo",
    "tasks": "hill",
    "families": {"hill": family("slope")},
    "agents": {"mine": {"policy": "searched:act"}},
    "evaluation": {"episodes": 1},
    "explore": {"threshold": 55, "budget": 9, "episodes": 1},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("searched.py").write_text(MINE.format(0))


def search(**keys):
    """Does what is due, and says how many episodes the searches played."""
    stored = StoredStudy(design := design_of(STUDY | keys))
    for run in design.runs:
        stored[run].episodes.complete()
    Landscape.played.clear()
    for run in design.searched_runs:
        stored[run].search.complete()
    return len(Landscape.played), StoredStudy(design)


def test_a_search_is_redone_only_for_what_decides_it_and_never_enters_the_score():
    larger = STUDY["explore"] | {"budget": 14}
    search()
    assert search()[0] == 0
    played, stored = search(explore=larger)
    episodes = stored[stored.design.runs[0]].search.read()
    assert 5 <= played <= len(episodes) - (4 + 8)  # the first nine points are not played again
    other = family("slope", instances={"sample": 3})
    other["parameters"]["a"]["label"] = "Slope"
    assert search(explore=larger, families={"hill": other})[0] == 0

    _, stored = search(explore=larger)
    (run,) = stored.design.runs
    analysis = Analysis(finished_evidence(stored), stored.design.study.analysis)
    tables = Tables(analysis)
    assert tables["overall"]["overall"][0] == pytest.approx(100 - 30 - 15)
    assert tables["worst_cases"][["a", "b", "return"]].to_numpy().tolist() == [[1, 1, 10]]
    assert not tables["searches"]["enough"][0] and "too small" in tables["sensitivity"]["note"][0]
    assert tables["searches"]["failure_bound"][0] == 0.01
    signed = "Inside this box, at most 1% of episodes fail, with 95% confidence."
    assert signed in answer(View(analysis)).topics["What is safe"]

    changed = StoredStudy(design_of(STUDY | {"explore": larger | {"threshold": 50}}))
    assert standing(stored, run).state == "done" != standing(changed, run).state
    Path("searched.py").write_text(MINE.format(0.5))
    assert StoredStudy(stored.design).why_lacking("explore", run) == "searched.py has changed"


@pytest.mark.parametrize(("own", "high"), [({}, 0.45), ({"score": "return"}, 1)])
def test_a_search_judges_by_the_studys_score_unless_it_names_its_own(own, high):
    _, stored = search(
        families={"hill": family("flat", "a")},
        evaluation={"episodes": 1, "record": {"is_success": "last"}},
        analysis={"score": "is_success"},
        explore={"min_ratio": 0.9, "budget": 25, "episodes": 1} | own,
    )
    tables = Tables(Analysis(finished_evidence(stored), stored.design.study.analysis))
    assert high - 0.03 < tables["safe_ranges"]["high"][0] <= high
    assert tables["searches"]["passing"][0] == pytest.approx(high, abs=0.02)


def test_a_policy_with_nothing_but_faults_does_not_stop_a_study():
    Path("broken.py").write_text(MINE.format("np.nan"))
    explore = {"min_ratio": 0.9, "budget": 12, "episodes": 1}
    _, stored = search(agents={"mine": {"policy": "broken:act"}}, explore=explore)
    analysis = Analysis(finished_evidence(stored), stored.design.study.analysis)
    assert Tables(analysis)["safe_ranges"]["low"].isna().all()
    assert "every nominal episode ended in a fault" in str(answer(View(analysis)))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"explore": {"budget": 50}}, "say what passes"),
        ({"explore": {"max_ratio": 1.1}}, "explore on hill: higher is better"),
        ({"explore": {"threshold": 1, "score": "luck"}}, "unknown recorded value 'luck'"),
        ({"agents": {"a": {"algorithm": "ppo", "steps": 9, "train_on": "each"}}}, "one policy"),
    ],
)
def test_a_study_whose_search_has_no_meaning_is_refused(keys, message):
    with pytest.raises(GengapError, match=message):
        design_of(STUDY | keys)


def test_a_parameter_may_be_named_like_a_column_of_the_tables():
    hill = family_of(pd.DataFrame({"faults": [0, 7], "weight": 0.5}), 0)
    played = {"instance": [1, 2, 2], "faults": [0, 7, 7], "return": [9.0, 1, 2]}
    searches = pd.DataFrame(played).assign(
        task="hill", agent="a", seed=0, terminated=False, chosen_for=["cover", "cover", "replay"]
    )
    about = {"train_on": {"a": "nominal"}, "search": SearchSettings(threshold=5), "scored": False}
    analysis = analyse(replace(evidence(empty_table(), {"hill": hill}, **about), searches=searches))
    columns = ["faults_parameter", "faults", "return"]
    assert analysis.worst_cases[columns].to_numpy().tolist() == [[7, 0, 2]]
    assert analysis.search_points[columns].to_numpy().tolist() == [[0, 0, 9], [7, 0, 1]]


def test_the_command_searches_without_playing_the_family_and_reports_in_its_words():
    hill = family("slope", parameters={x: {"range": [0, 1], "points": 1000} for x in "ab"})
    hill["parameters"]["a"] |= {"label": "Load <b>", "unit": "kg"}
    Path("study.yaml").write_text(yaml.dump({"families": {"hill": hill}}))
    options = "searched:act --task hill --families study.yaml --threshold 55 --budget 30 --out out"
    done = CliRunner().invoke(main, f"explore {options} --episodes 1 --workers 1".split())
    assert done.exit_code == 0, done.output or done.exception
    assert "Load <b> matters most" in done.output and "no runs" not in done.output
    assert "does worst at Load <b> 1 kg, b 1: a mean return of 10 on 4 fresh" in done.output
    high = re.search(r"at a time, policy passes for Load <b> 0 to ([\d.]+) kg", done.output)[1]
    assert float(high) == pytest.approx(0.6, abs=0.02)

    assert "Inside this box, at most 1% of episodes fail, with 95% confidence." in done.output
    assert pd.read_csv("out/tables/searches.csv")["failure_bound"][0] == 0.01

    shares = pd.read_csv("out/tables/sensitivity.csv")
    assert list(shares)[:5] == ["task", "agent", "parameter", "first_order", "total"]
    np.testing.assert_allclose(shares["total"], [0.8, 0.2], atol=0.03)
    assert not Path("out/tables/overall.csv").exists()
    figures = {path.stem for path in Path("out/figures").iterdir()}
    assert figures == {"sensitivity", "responses", "safe_ranges", "boundary"}
    page = Path("out/report.html").read_text()
    assert "Load &lt;b&gt; matters most" in page and "Load <b>" not in page
    compared = CliRunner().invoke(main, ["compare", "out", "out"])
    assert compared.exit_code == 2 and "a search gives none" in compared.output
