"""The published tables follow from the published scores."""

from itertools import product

import pandas as pd
import yaml
from workspace import ROOT

from gengap.analysis.tables import Analysis
from gengap.ingest.scores import read_scores
from gengap.model.settings import AnalysisSettings

DATA = ROOT / "docs/data/paper-ten.csv"


def test_the_data_has_every_run_of_the_study():
    study = yaml.safe_load((ROOT / "config/paper-ten.yaml").read_text(encoding="utf-8"))
    scores = pd.read_csv(DATA, index_col=["task", "agent", "seed", "instance"])["score"].dropna()
    assert sorted(scores.index) == sorted(
        product(study["tasks"], study["agents"], study["seeds"], range(1, 21))
    )


def test_the_page_shows_what_the_data_gives():
    analysis = Analysis(read_scores(DATA), AnalysisSettings())
    page = (ROOT / "docs/reproduction.md").read_text(encoding="utf-8")

    for task, rows in analysis.overall.groupby("task"):
        line = next(line for line in page.splitlines() if line.startswith(f"| {task} |"))
        ours = [cell.split("/")[0].strip() for cell in line.split("|")[2:-1]]
        overall = rows.set_index("agent")["overall"]
        assert ours == [f"{overall[agent]:.0f}" for agent in ("ppo", "sac", "ddpg")]
    for row in analysis.metrics.query("metric == 'ratio'").itertuples():
        start = f"| {row.task} | {row.agent.upper()} | {row.r0:.0f} |"
        line = next(line for line in page.splitlines() if line.startswith(start))
        assert f"| {row.mean:.2f} ± {row.std:.2f} |" in line
