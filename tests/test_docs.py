import re
import shlex
from pathlib import Path

import pytest

from clusterreport.options import EvaluateOptions
from tests.cli.running import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert all(f"docs/{page.name}" in PAGES[0].read_text() for page in PAGES[1:])


def test_usage_lists_every_option():
    usage = (ROOT / "docs" / "usage.md").read_text()
    assert [name for name in EvaluateOptions.model_fields if f"`{name}`" not in usage] == []


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
@pytest.mark.slow
def test_the_python_example_runs(page, checkout):
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], {})
    assert "agrees best" in (checkout / "report.html").read_text()


@pytest.mark.slow
def test_the_readmes_commands_run(checkout):
    text = PAGES[0].read_text().replace("\\\n", "")
    lines = re.findall(r"^clusterreport (?:evaluate|compare) .*", text, re.MULTILINE)
    assert [run(checkout, *shlex.split(line)[1:]).returncode for line in lines] == [0, 0]
