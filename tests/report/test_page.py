"""The page in a real browser: one with everything, one with ten tasks, and one of a search."""

import io
import os
import re
import shutil
import warnings
from contextlib import chdir
from dataclasses import replace
from types import SimpleNamespace
from urllib.request import urlopen

import landscapes
import numpy as np
import pandas as pd
import pytest
from made_up_results import HOSTILE, analyse, episodes, evidence, family, family_of
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from studies import design_of

from gengap.analysis.catalog import TABLES
from gengap.analysis.searched.policies import answers_in
from gengap.pipeline.plan.runs import StoredStudy
from gengap.pipeline.results.evidence import finished_evidence
from gengap.report import outputs
from gengap.report.figures.catalog import FIGURES
from gengap.report.latex import table_files
from gengap.report.view import View
from gengap.spec.scope import UNKNOWN
from gengap.spec.style import FigureSettings, Look, Style

QUIET = "gpu quic background-networking component-update sync"
TITLE = "</title><script>console.error(1)</script>"
EACH, OURS, OUTSIDE = HOSTILE[1], "<i>Ours</i>", HOSTILE[3]
UNFOLD = "document.querySelectorAll('details').forEach((each) => { each.open = true; })"
PATIENCE = 120_000
LIKE_OURS = "mass level flow verdict note rank lead status regime thigh".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def folder(everything, tmp_path_factory):
    directory = tmp_path_factory.mktemp("results")
    looks = {HOSTILE[2]: Look(label=OURS, color="#c00")}
    style = Style(figures=FigureSettings(dpi=50), agents=looks)
    with warnings.catch_warnings(action="error"):
        outputs.write_all(everything(), style, directory, TITLE, {"Command": "gengap <b>x</b>"})
    return directory


def page_of(analysis, directory, style=None, videos=None):
    """Without the files of the figures, which are most of the time."""
    study = View(analysis, style)
    outputs.write_tables(analysis, directory)
    outputs.write_latex(study, directory)
    (directory / "figures").mkdir()
    for name in outputs.figure_names(study.scope, study.settings):
        (directory / f"figures/{name}.pdf").touch()
    outputs.write_page(study, directory, "study", {}, videos or {})
    return directory / "report.html"


@pytest.fixture(scope="module")
def ten_tasks(tmp_path_factory):
    """Each has a parameter that is named like a column of ours. Two agents never learn."""
    noise = np.c_[[-1, 0, 1]]
    levels = {"good": [300, 900, 880, 500], "fair": [200, 800, 600, 100]}
    returns = {a: noise + x for a, x in (levels | {"lost": [9] * 4, "astray": [8] * 4}).items()}
    families = {f"t{n}": family(4, **{x: [0.5, 1, 1.5, 2]}) for n, x in enumerate(LIKE_OURS)}
    results = evidence(
        pd.concat(episodes(returns, task) for task in families),
        {
            task: family_of(x, 1, lowest_return=0, highest_return=1000)
            for task, x in families.items()
        },
        train_on={"lost": UNKNOWN, "astray": UNKNOWN},
        steps={"good": 300_000, "fair": 120_000},
        floors=dict.fromkeys(families, 30),
    )
    analysis = analyse(results, requirements={"min_ratio": 0.9, "agents": "good"})
    return page_of(analysis, tmp_path_factory.mktemp("ten"))


@pytest.fixture(scope="module")
def slope(tmp_path_factory):
    """A real search of the return 100 - 60 a - 30 b, which passes from 55. Nominal is a = b = 0.3.

    It is told as a robot that falls wherever it misses that, and it has a video.
    """
    parameters = {
        "a": {"range": [0, 1], "label": "</script><b>load", "unit": "kg"},
        "b": {"range": [0.01, 1], "log": True},
        "floor": {"values": ["wood", "<s>ice"]},
    }
    hill = landscapes.family("slope", parameters=parameters, instances={"sobol": 8})
    search = {"threshold": 55, "budget": 30, "episodes": 1}
    study = {"name": "s", "tasks": "hill", "families": {"hill": hill}, "explore": search}
    study |= {"agents": {"mine": {"policy": "landscapes:still"}}, "evaluation": {"episodes": 1}}
    with chdir(directory := tmp_path_factory.mktemp("slope")):
        stored = StoredStudy(design := design_of(study))
        for stage in (stored[design.runs[0]].episodes, stored[design.runs[0]].search):
            stage.complete()
        results = finished_evidence(StoredStudy(design))
    hill = results.scope.families["hill"]
    robot = hill.model_copy(update={"world": hill.world.model_copy(update={"kind": "robot"})})
    scope = results.scope.model_copy(update={"families": {"hill": robot}})
    played = results.episodes.assign(terminated=results.episodes["return"] < 55)
    analysis = analyse(replace(results, scope=scope, episodes=played))
    frames = [Image.new("RGB", (64, 32), color) for color in ("red", "blue")]
    frames[0].save(directory / "a.gif", save_all=True, append_images=frames[1:], duration=40)
    path = page_of(analysis, directory, design.study.style(), {("hill", "mine"): "a.gif"})
    (found,) = analysis.once(answers_in).values()
    return SimpleNamespace(path=path, found=found, instances=played.query("weight > 0"))


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Opens a page away from its folder. A console error or any request fails the module."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    address = tmp_path_factory.mktemp("alone") / "report.html"
    flags, complaints = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags, timeout=180_000)
        page = browser.new_page()
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
        page.on("pageerror", lambda error: complaints.append(error))
        own = (address.as_uri(), "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or complaints.append(sent))

        def visit(path, place=""):
            shutil.copy(path, address)
            page.goto("about:blank")
            page.emulate_media(media="null")
            page.set_viewport_size({"width": 1200, "height": 900})
            page.goto(address.as_uri() + place)
            return page

        yield visit
    assert not complaints


@pytest.fixture
def page(visit, folder):
    return visit(folder / "report.html")


def question(page, heading):
    return page.locator(".question", has=page.get_by_role("heading", name=heading, exact=True))


def all_text(page):
    """What a reader can see once everything is unfolded, the figures' words included."""
    page.evaluate(UNFOLD)
    return page.inner_text("main")


def column(page, table, heading):
    number = page.locator(f"#{table} th").all_inner_texts().index(heading) + 1
    return page.locator(f"#{table} tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_every_file_of_the_catalogue_is_written_and_names_stay_text(folder):
    expected = {file for each in TABLES.values() for file in table_files(each)}
    expected |= {file for each in FIGURES.values() for file in each.files}
    assert {str(path.relative_to(folder)) for path in folder.glob("*/*")} == expected
    assert b"/Type3" not in (folder / "figures/ratio.pdf").read_bytes()
    for path in folder.glob("tables/*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).stack().dropna()
        assert len(cells) and not cells.str.startswith("=").any(), path
    for path in folder.glob("tables/*.tex"):
        for escaped in (r"\$x\textasciicircum{}\$", r"\textless{}i\textgreater{}Ours"):
            assert escaped in path.read_text()


def test_names_stay_text(page):
    assert page.title() == TITLE
    assert page.locator("b, i, s, u").count() == 0
    assert column(page, "overall", "Agent") == [OURS, EACH, OUTSIDE] * 2
    assert "gengap <b>x</b>" in page.inner_text("#provenance")


def test_it_opens_with_the_headline_and_the_warnings_and_has_one_picture_per_question(page):
    assert page.locator(".headline:visible").inner_text().startswith(f"{OURS} is clearly best on")
    first, second = page.locator(".warning:visible").all_inner_texts()
    assert first.startswith(f"{OUTSIDE} does no better than doing nothing on walker-walk")
    assert "order of the observations" in first
    assert f"{EACH} on walker-walk: seed 7 missing." in second
    for task in ("", "walker-walk"):
        page.select_option("#task", task)
        counts = [x.locator("figure:visible").count() for x in page.locator(".question").all()]
        assert max(counts) == 1 and sum(counts) >= 4
    names = page.locator("figure[id]").evaluate_all("(all) => all.map((each) => each.id)")
    assert len(set(names)) == len(names) and "figure-decibel" not in names


def test_many_warnings_are_grouped_by_agent(visit, ten_tasks):
    page = visit(ten_tasks)
    assert page.locator(".warning strong:visible").all_inner_texts() == [
        f"{agent} does little or no better than doing nothing on 10 of 10 tasks."
        for agent in ("lost", "astray")
    ]
    page.select_option("#task", "t3")
    assert page.locator(".warning:visible").inner_text().count("nothing on t3") == 2


def test_what_a_comparison_rests_on_comes_first(visit, ten_tasks):
    page = visit(ten_tasks, "#task=t0")
    tested = question(page, "What was tested")
    expect(tested).to_be_in_viewport(ratio=1)
    assert "unequal: 300,000 steps for good; 120,000 steps for fair." in tested.inner_text()
    assert "has a return of 30." in tested.inner_text()
    assert "lost is behind good and fair in every" in question(page, "Which to prefer").inner_text()
    assert "good: fails at mass 0.5 and 2;" in question(page, "Requirements").inner_text()


def test_a_parameter_may_be_named_like_a_column_of_ours(visit, ten_tasks):
    page = visit(ten_tasks)
    page.evaluate(UNFOLD)
    headings = page.locator("#instances th").all_inner_texts()
    assert headings.count("Share of the family") == 1 and not {"Level", "Rank"} & set(headings)
    assert set(column(page, "instances", "Share of the family")) == {"25%"}
    assert column(page, "instances", "Instance")[::16] == [f"{name} 0.5" for name in LIKE_OURS]
    assert set(column(page, "overall", "Rank")) == {"1", "2", "3", "4"}
    assert set(column(page, "limits", "Level")) == {"90%"}
    assert set(column(page, "screening", "Verdict")) == {"ok", "did not learn"}


def test_quantities_headings_and_numbers_are_for_people(page):
    text = all_text(page)
    assert "hip motor gear, 50 to 200 N·m (nominal 100 N·m)" in text
    assert "hip motor gear (N·m)" in page.inner_text("#figure-returns")
    assert "hip motor gear 50 N·m" in column(page, "risk", "Worst instance")
    assert not re.findall(r"\b(?:scale|mass|R0|nan|None)\b|\de-\d", text)
    headings = page.locator("th").all_inner_texts()
    assert [each for each in headings if not re.fullmatch(r"[A-Z9][^_]{2,}", each)] == []
    assert "keeps 95%" in text and "90%" not in page.inner_text("#findings")


def test_failed_requirements_are_counted_and_none_is_hidden(page, folder):
    rows, said = pd.read_csv(folder / "tables/requirements.csv"), question(page, "Requirements")
    failed = (rows["verdict"] == "fail").sum()
    assert f"{failed} of {len(rows)} checks of the requirements failed" in said.inner_text()
    reasons = re.findall(
        r"^(?:=1\+1|<i>Ours</i>|\$x\^\$|grown|few): ", said.inner_text(), re.MULTILINE
    )
    assert len(reasons) == (~rows["passed"]).sum() > 0


def test_a_chosen_task_is_shown_alone_and_survives_reload_and_back(page):
    def shows(chosen, *hidden):
        expect(page.locator("#task")).to_have_value(chosen)
        expect(page.locator("body.alone")).to_have_count(int(bool(chosen)))
        text = all_text(page)
        assert chosen in text and not any(name in text.replace("gengap <b>", "") for name in hidden)

    page.select_option("#task", "walker-walk")
    shows("walker-walk", HOSTILE[0], "(estimate)")
    page.reload()
    shows("walker-walk", HOSTILE[0])
    page.select_option("#task", HOSTILE[0])
    page.get_by_role("link", name="Detail").click()
    page.reload()
    shows(HOSTILE[0], "walker-walk", "Adaptive ranges\n")
    page.go_back()
    page.go_back()
    shows("walker-walk", HOSTILE[0])
    page.go_back()
    shows("")
    assert len(column(page, "overall", "Task")) == 6


def test_pointing_at_a_mark_gives_its_values(page):
    panel = page.locator("#figure-returns svg[role=img]").first
    panel.scroll_into_view_if_needed()
    marks = panel.locator("use").evaluate_all(
        """(all) => all.filter((each) => getComputedStyle(each).fill === "rgb(204, 0, 0)")
                       .map((each) => each.getBoundingClientRect())
                       .filter((box) => box.width < 20)
                       .map((box) => [box.x + box.width / 2, box.y + box.height / 2])"""
    )
    page.mouse.move(*marks[3])
    expect(page.locator("#tip")).to_have_text(
        f"{OURS}: 701 at hip motor gear 200 N·m (seeds 700 to 703)"
    )
    ring = page.locator("#ring").bounding_box()
    assert [ring["x"] + 8, ring["y"] + 8] == pytest.approx(marks[3], abs=1.5)


def test_a_figures_files_are_a_click_away_and_its_csv_has_ids_and_labels(page, folder):
    def download(link):
        with page.expect_download() as file:
            page.locator("#figure-returns").get_by_role("link", name=link).click()
        return file.value.path().read_bytes()

    assert download("PDF") == (folder / "figures/returns.pdf").read_bytes()
    table, plain = map(
        pd.read_csv, (io.BytesIO(download("CSV")), folder / "tables/by_parameter.csv")
    )
    assert table[list(plain)].equals(plain)
    row = table[(table["agent"] == HOSTILE[2]) & (table["parameter"] == "scale")].iloc[0]
    labels = row[["value", "agent_label", "parameter_label", "value_label"]]
    assert list(labels) == ["0.5", OURS, "hip motor gear", "50 N·m"]
    assert not table["agent_label"].str.startswith("=").any()


def test_a_link_of_the_navigation_works_twice_and_back_finds_the_place(page):
    def is_at(y):
        page.wait_for_function("(y) => Math.abs(scrollY - y) < 2", arg=y)

    link = page.get_by_role("link", name="Evidence").bounding_box()
    page.evaluate("scrollTo(0, 333)")
    page.mouse.click(link["x"] + 5, link["y"] + 5)  # Playwright's own click would scroll first.
    expect(page.locator("#evidence > h2")).to_be_in_viewport()
    there = page.evaluate("scrollY")
    page.evaluate("scrollTo(0, 777)")
    page.mouse.click(link["x"] + 5, link["y"] + 5)
    is_at(there)
    for y in (777, 333):
        page.go_back()
        is_at(y)


def test_a_mistyped_task_is_pointed_out(visit, folder):
    page = visit(folder / "report.html", "#task=walker-wlak<b>&at=detail")
    said = "This report has no task named “walker-wlak<b>”, so it shows all tasks."
    assert page.get_by_role("alert").inner_text() == said
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.select_option("#task", "walker-walk")
    assert not page.locator("#no-task").is_visible()


def ask(page, *values):
    """The title of each agent's verdict."""
    for field, value in zip(
        page.locator("#ask form label > :last-child").all(), values, strict=True
    ):
        field.select_option(value) if isinstance(value, str) else field.fill(str(value))
    return page.locator(".verdict h3").all_inner_texts()


def test_without_a_search_only_what_was_played_is_answered(visit, ten_tasks):
    page, passed, failed = visit(ten_tasks, "#task=t1"), "Played, and passed", "Played, and failed"
    assert ask(page, 1.5) == [passed, failed, "Played", "Played"]  # The last two never learned.
    assert "mean return 880, 97.78% of nominal" in page.locator(".verdict").first.inner_text()
    assert ask(page, 1.4) == ["Not tested"] * 4
    nearest = page.locator(".verdict").first.locator("li").all_inner_texts()
    assert [x.split(":")[0] for x in nearest] == [
        "Passed with level 1.5",
        "Passed with level 1",
        "Failed with level 2",
    ]
    page.locator("#ask [type=range]").press("End")
    assert page.locator("#ask [type=number]").input_value() == "2"
    assert page.locator(".verdict h3").first.inner_text() == failed


def test_a_condition_is_called_safe_only_inside_what_was_confirmed(visit, slope):
    page, safe = visit(slope.path), slope.found.safe_ranges
    a, b = (float(safe["joint_high"][name]) for name in "ab")
    assert 100 - 60 * a - 30 * b >= 55
    assert ask(page, a, b, "<s>ice") == ["Inside the confirmed safe box"]
    assert "at most 1% of episodes fail" in page.inner_text(".verdict")
    for beyond in ((a + 0.0021, b - 0.001), (a - 0.001, b * 0.999 + 0.0021)):
        assert ask(page, *beyond, "wood")[0].startswith(("Not confirmed", "Not tested"))
    assert a + 0.0021 < safe["high"]["a"]
    assert ask(page, a + 0.0021, 0.3, "wood") == [
        "Inside the range that is safe for </script><b>load alone"
    ]
    assert ask(page, 1.01, 0.3, "wood") == ask(page, 0.3, 0.005, "wood") == ["Not tested"]
    assert ask(page, 0.93, 0.77, "wood")[0].endswith("chance of passing is under 1%")
    page.locator(".verdict li a").first.click()
    assert page.inner_text(".verdict h3") == "Played, and failed"
    at = [float(field.input_value()) for field in page.locator("#ask [type=number]").all()]
    mean = float(re.search(r"mean return ([\d.]+)", page.inner_text(".verdict"))[1])
    assert mean == pytest.approx(100 - 60 * at[0] - 30 * at[1], abs=0.01)
    neighbours = page.locator(".verdict li").all_inner_texts()
    for field, value in zip(page.locator("#ask [type=number]").all(), at, strict=True):
        field.fill(f"{value:.4g}")  # This is the value as the page shows it.
    assert page.inner_text(".verdict h3") == "Played, and failed"
    outcomes = page.locator(".verdict li").all_inner_texts()
    assert [x.split(":")[-1] for x in outcomes] == [x.split(":")[-1] for x in neighbours]
    assert page.locator("b, s").count() == 0


def test_a_played_point_is_found_by_the_values_that_the_page_shows(visit, slope):
    found = visit(slope.path).evaluate(
        """() => {
            const values = [[0.824371, 10001, 10000], ["a", "a", "a"]];
            const policy = { means: [0, 0, 0], values };
            return [0.8244, 0.824, 10000, 10002].map((value) => playedAt(policy, [value, "a"]));
        }"""
    )
    assert found == [0, -1, 2, -1]


def test_the_pages_estimate_is_that_of_the_search(visit, slope):
    draws = np.random.default_rng(0).random((3, 2000))
    points = pd.DataFrame({"a": draws[0], "b": 0.01 ** draws[1]})
    points["floor"] = np.where(draws[2] < 0.5, "wood", "<s>ice")
    chances = visit(slope.path).evaluate(
        """(points) => points.map((values) => {
            const [{ parameters, agents }] = askable;
            const at = values.map((value, i) => placeOf(parameters[i], value));
            return chanceOfPassing(agents[0].policies[0].fit, parameters, at);
        })""",
        points.to_numpy().tolist(),
    )
    expected = slope.found.probability(points)
    assert ((expected > 0.05) & (expected < 0.95)).sum() > 10
    assert chances == pytest.approx(expected, abs=0.002)


def test_the_limits_the_falls_and_the_threshold_can_be_read_off(visit, slope):
    page, safe = visit(slope.path), slope.found.safe_ranges.loc["a"]
    headline = r"mine has a mean return of at least 55 in about (\d+)% of all conditions"
    share = int(re.match(headline, page.inner_text(".headline"))[1])
    assert share == pytest.approx(64.3, abs=3)  # 0.75 - 0.5 times the mean of b, which is 0.215
    falls = f"{round(100 * slope.instances['terminated'].mean())}%"
    assert page.locator(".key-figures strong").all_inner_texts()[::3] == ["At most 1%", falls]
    expect(page.locator(".key-figures")).to_be_in_viewport(ratio=1)
    words = page.locator("#figure-safe_ranges text").all_text_contents()
    assert f"</script><b>load: 0 to {safe['joint_high']:g} kg" in words
    assert f"alone: 0 to {safe['high']:g} kg" in words and "floor: wood or <s>ice" in words
    words = (
        page.locator("#figure-responses svg[role=img]").first.locator("text").all_text_contents()
    )
    assert "55" in words and sum(word.replace(".", "").isdigit() for word in words) > 8
    assert "The two shares differ because" in question(page, "What passes").inner_text()
    assert all_text(page).count("budget was too small") == 1


def test_the_worst_case_is_shown_as_a_video_and_printed_as_its_last_frame(visit, slope):
    page = visit(slope.path)
    picture = question(page, "The worst case").locator("img:visible")
    assert picture.evaluate("(image) => image.decode().then(() => image.naturalWidth)") == 64
    assert Image.open(urlopen(picture.get_attribute("src"))).n_frames == 2
    page.emulate_media(media="print")
    red, _, blue = Image.open(urlopen(picture.get_attribute("src"))).getpixel((9, 9))
    assert red < 20 and blue > 235


def test_numbers_sort_as_numbers(page):
    heading = page.locator("#overall th").get_by_text("At nominal", exact=True)
    heading.click()
    assert column(page, "overall", "At nominal")[::2] == ["21", "891", "901"]
    heading.click()
    assert column(page, "overall", "At nominal")[::2] == ["901", "891", "21"]


SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll(".panels text")]
    .filter((each) => each.checkVisibility())
    .map((x) => parseFloat(getComputedStyle(x).fontSize) * x.ownerSVGElement.getScreenCTM().a))"""


RIGHT_EDGES = "(all) => all.map((each) => each.getBoundingClientRect().right)"


def test_a_phone_gets_one_panel_across_and_every_column(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    widths = page.locator(".panels svg:visible").evaluate_all(
        "(all) => all.map((x) => x.clientWidth)"
    )
    assert min(widths) > 340 and page.evaluate(SMALLEST_TEXT) >= 8
    assert 0 < max(page.locator("td").evaluate_all(RIGHT_EDGES)) <= 390
    heading = "(cell) => getComputedStyle(cell, '::before').content"
    assert page.locator("#overall td").nth(3).evaluate(heading) == '"Over the family"'


def test_a4_cuts_no_column_and_keeps_every_task(page):
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    rights = page.locator("table, .panels svg").evaluate_all(RIGHT_EDGES)
    assert 600 < max(rights) <= 689
    assert page.locator(".tasks dd:visible").count() == 2
    assert page.evaluate(SMALLEST_TEXT) >= 6  # 4.5 points


MARK_WITH_LINKS = """() => document.querySelectorAll("table").forEach((table, number) => {
    const mark = (element, kind) => element.insertAdjacentHTML(
        "afterbegin", `<a href="mark:${number}/${kind}">.</a>`);
    mark(table.closest("[data-group]").querySelector("h3, summary"), "title");
    mark(table.querySelector("th"), "header");
    for (const row of table.tBodies[0].rows) mark(row.cells[0], "row");
})"""


def test_on_paper_a_title_stays_with_its_table_whose_header_repeats(visit, ten_tasks):
    """A PDF lists each page's links in plain text, which shows where their elements fell."""
    page = visit(ten_tasks)
    page.evaluate(UNFOLD)
    page.evaluate(MARK_WITH_LINKS)
    objects = dict(
        re.findall(rb"(\d+) 0 obj\n(.*?)endobj", page.pdf(prefer_css_page_size=True), re.S)
    )
    sheets = [
        {
            mark
            for number in re.findall(rb"(\d+) 0 R", annotations)
            for mark in re.findall(rb"mark:(\d+)/(\w+)", objects[number])
        }
        for annotations in re.findall(rb"/Annots \[(.*?)\]", b"".join(objects.values()), re.S)
    ]
    titles = sum(kind == b"title" for sheet in sheets for _, kind in sheet)
    assert sum(kind == b"row" for sheet in sheets for _, kind in sheet) > titles + 5 > 10
    for sheet in sheets:
        assert all({(table, b"header"), (table, b"row")} <= sheet for table, _ in sheet)
