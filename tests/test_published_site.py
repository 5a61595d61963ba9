"""What surrounds the chapters on the site: the manual, the glossary, search, and publishing."""

import re

import pytest
import yaml

import nblib
from nblib.builder.book import read
from nblib.resources import resource
from tests.site_checks import offline_phone


def load(name):
    return yaml.safe_load(resource(name).read_bytes())


def test_the_contents_list_every_page_of_prose():
    listed = [entry["file"] for part in load("_toc.yml")["parts"] for entry in part["chapters"]]
    pages = [*resource("docs").glob("*.md"), *resource("book").glob("*.md")]
    assert {f"{path.parent.name}/{path.stem}" for path in pages} - set(listed) == set()


def test_every_term_of_the_glossary_leads_to_a_chapter():
    entries = resource("book/glossary.md").read_text("utf-8").split(":sorted:")[1].split("\n\n")
    entries = [entry for entry in entries if entry.strip("`\n")]
    assert entries
    assert [entry for entry in entries if "{ref}`ch-" not in entry] == []


def test_the_job_that_runs_our_code_cannot_publish():
    workflow = load(".github/workflows/pages.yml")
    render, deploy = workflow["jobs"]["render"], workflow["jobs"]["deploy"]
    assert workflow["permissions"] == {}
    assert render["permissions"] == {"contents": "read"}
    assert not any("run" in step for step in deploy["steps"])


def test_the_citation_file_credits_the_paper_and_the_benchmark_as_the_book_does():
    cited = " ".join(reference["title"] for reference in load("CITATION.cff")["references"])
    bibliography = resource("book/references.bib").read_text("utf-8")
    for key in ("nie2025mechanistic", "marchisio2024understanding"):
        assert re.search(rf"(?s){key},.*?title = \{{\{{(.*?)\}}", bibliography)[1] in cited


@pytest.mark.slow
def test_search_from_disk_finds_the_glossary_and_the_api_reference(tmp_path):
    read(resource(), tmp_path)
    site = tmp_path / "html"
    with offline_phone() as page:
        for words, anchor, text in [
            ("tuned lens", "term-Tuned-lens", "remaining blocks"),
            ("WPR", "term-WPR", "no English word"),
            ("learn_edit", "nblib.learn_edit", "The most neurons to zero"),
        ]:
            page.goto(f"{(site / 'search.html').as_uri()}?q={words}")
            page.get_by_text("Search finished").wait_for()
            page.locator(f"ul.search a[href$='#{anchor}']").first.click(timeout=30_000)
            assert text in page.locator(":target ~ dd").first.inner_text()
        documented = page.eval_on_selector_all("dt.sig", "all => all.map(entry => entry.id)")
    assert {f"nblib.{name}" for name in nblib.__all__} <= set(documented)
