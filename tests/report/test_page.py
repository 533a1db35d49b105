"""The page, in a real browser."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from made_up_results import HOSTILE, episodes, evidence, family
from PIL import Image
from playwright.sync_api import sync_playwright

from gengap.ingest.scores.instances import family_of
from gengap.model.outputs import FIGURES
from gengap.model.settings import AnalysisSettings
from gengap.report import outputs

QUIET = "gpu quic background-networking component-update sync"
TASKS = ['"></option><i>task</i>', "plain"]
TITLE = "</title><script>console.error(1)</script>"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    levels = dict(zip(HOSTILE, [100, 9, 20, np.nan], strict=True))
    returns = {agent: [[level, level]] for agent, level in levels.items()}
    results = evidence(
        pd.concat([episodes(returns, task) for task in TASKS]).assign(fault="<u>fault</u>"),
        {task: family_of(family(2, **{"<s>p</s>": [1, 2]}), 0) for task in TASKS},
    )
    (directory / "figures").mkdir()
    for name in FIGURES:
        Image.new("RGB", (7, 7)).save(directory / f"figures/{name}.png")
    outputs.write_page(results, AnalysisSettings(), directory, TITLE, {"<b>k</b>": "<i>"})
    shutil.rmtree(directory / "figures")
    return (directory / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())]
        yield playwright.chromium.launch(executable_path=chromium, args=flags, timeout=180_000)


@pytest.fixture
def page(browser, report):
    """Fails its test on any console error, or any request but for the file itself."""
    page, complaints = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: request.url != report and complaints.append(request.url))
    page.goto(report)
    yield page
    page.close()
    assert not complaints


def column(page, number):
    return page.locator(f"#overall tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_names_stay_text_and_figures_are_inside(page):
    assert page.title() == TITLE
    assert page.locator("b, i, s, u").count() == 0
    assert set(column(page, 2)) == set(HOSTILE)
    assert "<u>fault</u>" in page.inner_text("#findings")
    assert set(page.evaluate("[...document.images].map((image) => image.naturalWidth)")) == {7}


def test_numbers_sort_as_numbers_with_blanks_last(page):
    header = page.locator("#overall th").get_by_text("overall", exact=True)
    header.click()
    assert column(page, 4)[::2] == ["9", "20", "100", ""]
    header.click()
    assert column(page, 4)[::2] == ["100", "20", "9", ""]


def test_one_task_can_be_picked(page):
    page.select_option("#task", TASKS[0])
    assert column(page, 1) == [TASKS[0]] * 4
    assert page.locator(".task:visible").count() == 1
    page.select_option("#task", "")
    assert len(column(page, 1)) == 8
