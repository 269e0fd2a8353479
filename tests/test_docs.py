"""The manual's examples run, and its generated page is current."""

import re
import runpy
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from sumlab.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
# The README's commands, on a model that trains in a second.
TINY_OVERRIDES = [
    "model={name: scratch, scratch: {vocabulary: 600, width: 16, layers: 1}}",
    "decoding.max_length=10",
    "likelihood.epochs=1",
    "contrastive.rounds=2",
]


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)


def test_the_readme_runs(tmp_path, monkeypatch, sample):
    from tests.sumlab.runs.test_pipeline import write_csv

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sumlab.runtime.process.configure_process", lambda: None)
    for number, name in enumerate(["train", "dev", "test", "new"]):
        write_csv(f"{name}.csv", sample[4 * number : 4 * number + 4])
    [config] = find_code_blocks("yaml")
    Path("mine.yaml").write_text(config)

    commands = [shlex.split(line, comments=True) for block in find_code_blocks("sh") for line in block.splitlines()]
    assert {arguments[0] for arguments in commands} >= {"sumlab", "scripts/quickstart.sh", "scripts/test.sh"}
    for program, *arguments in commands:
        if program == "sumlab":
            assert main(arguments + TINY_OVERRIDES * (arguments[0] == "run")) == 0
        elif program.startswith("scripts/"):
            assert (ROOT / program).stat().st_mode & 0o100
    [example] = find_code_blocks("python")
    exec(example, names := {})
    assert names["loss"].isfinite()


def test_the_config_reference_is_current():
    reference = runpy.run_path(str(ROOT / "scripts/config_reference.py"))
    assert reference["PAGE"].read_text(encoding="utf-8") == reference["format_page"]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_link_anchors_exist(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text(encoding="utf-8")):
        text = (page.parent / (name or page.name)).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", ["gecsum_losses", "sentmask_attention"])
def test_a_notebook_runs(name):
    notebook = NotebookClient(nbformat.read(ROOT / f"notebooks/{name}.ipynb", as_version=4), timeout=600).execute()
    assert notebook.cells[-1].outputs
