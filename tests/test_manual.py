"""The manual's links hold, and its Python examples run, a page at a time in an empty folder."""

import re
from pathlib import Path

import pytest
from workspace import ROOT

import gengap

ELSEWHERE = {"docs/rllib.md"}
"""Its example starts Ray, which a test may do only through gengap: see test_ddpg.py."""
EXAMPLES = {
    str(page.relative_to(ROOT)): blocks
    for page in [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


@pytest.mark.parametrize("page", sorted(EXAMPLES.keys() - ELSEWHERE))
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    """A block that begins with `# name.py` is that file.

    To save time, trainings are cut short, and a results folder gets no figures and no page.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    train = gengap.train

    def briefly(task, agent, *arguments, **keywords):
        return train(task, agent | {"steps": 64}, *arguments, **keywords)

    monkeypatch.setattr(gengap, "train", briefly)
    for name in ("write_figures", "write_page"):
        monkeypatch.setattr(f"gengap.report.outputs.{name}", lambda *arguments: None)
    names = {"gengap": gengap}
    for block in EXAMPLES[page]:
        if file := re.match(r"# (\w+\.py)\n", block):
            Path(file[1]).write_text(block, "utf-8")
        exec(compile(block, page, "exec"), names)


def test_no_install_command_names_gengap_itself():
    """The name is not published, so such a command would fail or fetch a stranger's package."""
    files = [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/**/*.md"),
        *ROOT.glob("config/**/*.yaml"),
        ROOT / "config/README.md",
    ]
    for file in [*files, *ROOT.glob("src/**/*.py")]:
        assert not re.search(r"pip install\W+gengap\b", file.read_text("utf-8")), file


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "config/README.md"]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []
