"""The shipped example from the command line, and the pages that a job writes."""

import json
import runpy
import shutil
from datetime import date, timedelta
from itertools import pairwise

import polars as pl
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix
from typer.testing import CliRunner

import clusterreport as cr
from clusterreport.cli.commands import app
from clusterreport.report.index import index_page
from clusterreport.result.run import RunRecord
from tests.jobs.sites import FOLLOW, LABELS, ROOT, gate
from tests.report.test_browser import ILLEGIBLE, UNFOLD, browser, opened  # noqa: F401

EXAMPLE = ROOT / "sample_data/weekly"
WEEKS = sorted(path.stem for path in (EXAMPLE / "exports").iterdir())


def export(week):
    return pl.read_parquet(EXAMPLE / f"exports/{week}.parquet")


def assert_legible(page):
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(ILLEGIBLE) == []


@pytest.fixture(scope="module")
def weekly(tmp_path_factory):
    """The example's folder after all its runs, and how each ended."""
    folder = tmp_path_factory.mktemp("weekly")
    shutil.copy(EXAMPLE / "job.toml", folder)
    shutil.copytree(EXAMPLE / "exports", folder / "exports")
    words = ["run", str(folder / "job.toml"), "--as-of"]
    return folder, [CliRunner().invoke(app, [*words, week]) for week in WEEKS]


def test_the_exports_are_what_the_generator_writes():
    made = runpy.run_path(str(EXAMPLE / "build.py"))["exports"]()
    assert list(map(str, made)) == WEEKS
    assert all(frame.equals(export(week)) for week, frame in made.items())


@pytest.mark.slow
def test_the_example_has_a_renaming_a_split_and_a_drift_that_fails(weekly):
    folder, ended = weekly
    assert [end.exit_code for end in ended] == [0, 0, 0, 0, 3]
    assert "There is no earlier run" in " ".join(ended[0].stdout.split())
    found = []
    for before, after in pairwise(WEEKS):
        stored = json.loads((folder / f"history/{after}/result.json").read_text("utf-8"))
        change = stored["run"]["previous"]["comparison"]
        both = export(before).join(export(after), on="customer_id")
        table = contingency_matrix(both["segment"], both["segment_right"])
        moved = both.height - table[linear_sum_assignment(-table)].sum()
        assert change["membership"]["moved"] == moved
        found.append((round(moved / both.height, 2), change["event_counts"]["split"]))
    assert found == [(0, 0), (0.01, 0), (0.06, 1), (0.31, 0)]


@pytest.mark.slow
def test_a_failed_run_writes_everything_and_its_result_renders_alone(weekly):
    folder, _ = weekly
    last = folder / "history" / WEEKS[-1]
    page = (last / "report.html").read_text("utf-8")
    assert cr.load(last / "result.json").to_html() == page
    assert (folder / "reports/latest.html").read_text("utf-8") == page
    assert (folder / f"reports/mapping-{WEEKS[-1]}.csv").exists()
    assert page.index("observed <b>0.312</b>, limit <b>0.1</b>") < page.index('class="answer"')


@pytest.mark.slow
def test_the_report_tells_of_the_change_and_the_trend(weekly):
    folder, ended = weekly
    page = (folder / "reports/latest.html").read_text("utf-8")
    for text in ("as of 2026-02-02", "Since the baseline of 2026-01-05", "1 of 5 runs failed"):
        assert text in page
    assert "2026-01-26, since the previous run: 5.9%" in page
    for text in (page, ended[-1].stdout, (folder / "reports/latest.md").read_text("utf-8")):
        assert "31% of ids changed cluster" in text
    assert "trends" in cr.load(folder / "history" / WEEKS[-1] / "result.json").charts


@pytest.mark.slow
@pytest.mark.parametrize("name", ["index.html", *(f"{WEEKS[i]}/report.html" for i in (0, -1))])
def test_pages_are_legible_at_any_width(weekly, opened, name):  # noqa: F811
    with opened((weekly[0] / "history" / name).read_text("utf-8")) as page:
        page.evaluate(UNFOLD)
        assert_legible(page)


@pytest.mark.slow
def test_years_of_runs_with_many_clusterings_and_gaps_stay_legible(opened):  # noqa: F811
    names = [f"a_clustering_with_a_long_name_{number}" for number in range(7)]
    records = [
        RunRecord(
            as_of=date(2023, 1, 2) + timedelta(weeks=week),
            rows=50_000_000 + week**3,
            scores={
                name: {"ari": None if week % 40 == 7 else 0.9 - rank / 9 - week % 5 / 99}
                | {"calinski_harabasz": 2e6 * (rank + 1)}
                for rank, name in enumerate(names)
            },
            watched=("ari", "calinski_harabasz"),
            gates=1,
            failed=("ari>=0.5",) * (week % 40 == 7),
        )
        for week in range(150)
    ]
    with opened(index_page("Years", records, [date(2022, 1, 3)], "report.html")) as page:
        assert page.locator("tbody a").count() == 150
        assert "4 of 150 runs failed" in page.locator("#runs h2").inner_text()
        assert_legible(page)


@pytest.mark.slow
def test_the_index_links_every_run_latest_first(weekly, opened):  # noqa: F811
    history = weekly[0] / "history"
    with opened((history / "index.html").read_text("utf-8")) as page:
        links = [link.get_attribute("href") for link in page.locator("tbody a").all()]
        assert page.locator("tbody .tag").all_text_contents() == ["failed", *["passed"] * 4]
    assert links == [f"{week}/report.html" for week in reversed(WEEKS)]
    assert all((history / link).is_file() for link in links)


@pytest.mark.slow
def test_users_text_stays_text(site):
    name = "<img src=x>"
    text = f"[evaluate]\ntitle = '{name}'\ntruth = 'id'\npred = ['segment', '{name}']\n"
    site.job(text + FOLLOW.replace("segment", name) + gate(metric="ari", min=1, clustering=name))
    for number in (1, 2):
        site.run(number, LABELS, **{name: [f"{name}{label}" for label in LABELS]})
    for page in ("index.html", "2026-01-02/report.html"):
        written = (site.history / page).read_text("utf-8")
        assert "<img" not in written
        assert "&lt;img src=x&gt;" in written


def test_a_date_that_is_not_one(site):
    ended = CliRunner().invoke(app, ["run", str(site.file), "--as-of", "01/02/2026"])
    assert isinstance(ended.exception, cr.InputError)
    assert not site.history.exists()
