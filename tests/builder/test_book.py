import json
import shutil
import sys

import nbformat
import pandas as pd
import papermill
import pytest

from nblib.builder.book import build, read, refresh
from nblib.builder.chapters import find_chapters
from nblib.errors import NblibError
from nblib.params import Params
from nblib.utils.output_policy import OutputPolicy
from tests.chapter_checks import output_faults
from tests.site_checks import offline_phone, site_faults
from tests.snapshots import read_tree

pytestmark = pytest.mark.slow

CHANGED = Params(n_neurons=600, seed=7)


def page_text(out, name):
    with offline_phone() as page:
        page.goto((out / "html" / "book" / f"{name}.html").as_uri())
        return page.inner_text("article")


@pytest.fixture(scope="module")
def built(make_root, tmp_path_factory):
    """A whole build, on a machine whose `python3` kernel belongs to another environment."""
    root, folder = make_root(), tmp_path_factory.mktemp("built")
    (folder / "kernels" / "python3").mkdir(parents=True)
    wrong = {"argv": ["false"], "display_name": "Other", "language": "python"}
    (folder / "kernels" / "python3" / "kernel.json").write_text(json.dumps(wrong))
    before, out = read_tree(root), folder / "out {1} é"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(folder))
        build(root, CHANGED, out)
    return root, out, before


def test_a_build_leaves_the_sources_alone_and_runs_in_this_python(built):
    root, out, before = built
    assert read_tree(root) == before
    assert pd.read_csv(out / "results" / "kernel.csv").python.item() == sys.executable


def test_parameters_reach_the_results_the_prose_and_the_cell_on_the_page(built):
    _, out, _ = built
    assert pd.read_csv(out / "results" / "counts.csv").column_0.item() == 1200
    text = page_text(out, "01_first")
    assert "n_neurons = 600  # how many" in text
    assert "seed = 7" in text
    assert "n_neurons = 100" not in text
    assert "Twice is 1,200, half is 300.0, and a tag is <b>x</b>" in text
    assert "$5 or $6" in text


def test_an_executed_notebook_stores_the_values_that_its_prose_quotes(built):
    cells = nbformat.read(built[1] / "notebooks" / "01_first.ipynb", 4).cells
    stored = [item for cell in cells for item in cell.metadata.get("user_expressions", [])]
    assert {item.expression: item.result.data["text/plain"] for item in stored} == {
        "say.doubled": "1,200",
        "say.half": "300.0",
        "say.tag": "<b>x</b>",
    }


def test_the_site_works_offline_on_a_phone(built):
    _, out, _ = built
    assert site_faults(out / "html") == {}
    assert output_faults(nbformat.read(out / "notebooks" / "01_first.ipynb", 4)) == []


def test_a_phone_reader_can_open_the_contents_and_search(built):
    _, out, _ = built
    with offline_phone() as page:
        page.goto((out / "html" / "index.html").as_uri())
        page.locator(".primary-toggle:visible").first.click()
        page.get_by_role("link", name="2. Title of 02_second").first.click()
        page.wait_for_url("**/02_second.html")
        page.goto((out / "html" / "search.html").as_uri() + "?q=twice")
        assert "01_first" in page.locator("ul.search li a").first.inner_text()


def test_the_check_of_a_site_finds_each_kind_of_fault(built, tmp_path):
    site = shutil.copytree(built[1] / "html", tmp_path / "html")
    faulty = (
        '<a href="gone.html">a</a><a href="index.html#gone">b</a><img src="gone.png" alt="x">'
        '<script src="https://cdn.invalid/x.js"></script><div class="cell_output"></div>'
        '<span class="math">\\(\\nosuchmacro\\)</span><p style="width:900px">wide</p></article>'
    )
    path = site / "book" / "01_first.html"
    path.write_text(path.read_text("utf-8").replace("</article>", faulty), "utf-8")
    kinds = [fault.split(":")[0] for fault in site_faults(site)["book/01_first.html"]]
    assert kinds.count("broken link") == kinds.count("failed to load") == 2
    assert {"missing image", "blank", "untypeset formula", "overflow"} <= set(kinds)


def test_only_announces_pages_made_under_other_parameters(built, tmp_path, capsys):
    root, earlier, _ = built
    out = shutil.copytree(earlier, tmp_path / "out")
    (out / "html" / "CNAME").write_text("mine")
    build(root, Params(n_neurons=600, seed=8), out, only=["2"])
    assert "01_first last ran under other parameters" in capsys.readouterr().err
    assert "under other parameters than this one: seed = 7." in page_text(out, "01_first")
    fresh = page_text(out, "02_second")
    assert "seed is 8" in fresh
    assert "other parameters" not in fresh
    assert (out / "html" / "CNAME").read_text() == "mine"


@pytest.mark.parametrize(
    "name", ["notebooks/01_first.ipynb", "results/counts.csv", "html/index.html"]
)
def test_a_changed_output_is_refused_before_any_work(built, tmp_path, name):
    out = shutil.copytree(built[1], tmp_path / "out")
    (out / name).write_text("mine")
    before = read_tree(out)
    with pytest.raises(NblibError, match=f"{name} has changed.*--overwrite"):
        build(built[0], CHANGED, out, check=pytest.fail)
    assert read_tree(out) == before


def test_only_in_a_new_folder_has_no_broken_reference(built, tmp_path):
    build(built[0], CHANGED, tmp_path, only=["index"])
    assert site_faults(tmp_path / "html") == {}
    assert "has not been executed" in page_text(tmp_path, "01_first")
    assert [path.name for path in (tmp_path / "notebooks").iterdir()] == ["index.ipynb"]


def test_failures_name_their_cells_and_finished_work_is_kept(make_root, chapter_writer, tmp_path):
    root = make_root()
    chapter_writer(root, "02_second", "\n# %%\nratio = 1 / 0\n")
    chapter_writer(root, "index", "\n# %%\nimport os\nos._exit(1)\n")
    with pytest.raises(NblibError) as error:
        build(root, Params(), tmp_path)
    message = str(error.value)
    assert "02_second failed in code cell 3:\n    ratio = 1 / 0\nZeroDivisionError" in message
    assert (
        "index failed in code cell 3:\n    import os\n    os._exit(1)\nThe kernel died" in message
    )
    assert "--only 02_second --only index" in message
    assert "ZeroDivisionError" in (tmp_path / "notebooks" / "02_second.failed.ipynb").read_text()
    assert "Twice is 200" in page_text(tmp_path, "01_first")
    assert "This chapter failed" in page_text(tmp_path, "02_second")


def test_warnings_are_errors_and_stop_a_refresh(make_root, chapter_writer, tmp_path):
    root = make_root()
    body = (
        "\n# %%\nimport warnings\n\nwarnings.warn('too ' + 'loud')\n"
        "\n# %%\nimport pandas\nfrom nblib.show.page import keep\n"
        "keep('counts', pandas.DataFrame())\n"
        "\n# %% [markdown]\n# {ref}`nowhere` {eval}`say.unsaid`\n"
    )
    chapter_writer(root, "02_second", body)
    with pytest.raises(NblibError) as error:
        refresh(root, tmp_path)
    for expected in (
        "02_second warned in code cell 3",
        "too loud",
        "nowhere",
        "unsaid",
        "both keep",
    ):
        assert expected in str(error.value)
    assert "too loud" not in page_text(tmp_path, "02_second")
    assert list(root.glob("book/*.ipynb")) == []


def test_refreshed_notebooks_can_be_read_and_run_by_papermill(make_root, tmp_path):
    root = make_root()
    refresh(root, tmp_path / "laptop")
    assert all(chapter.published() for chapter in find_chapters(root))
    assert 'papermill"' not in (root / "book" / "01_first.ipynb").read_text("utf-8")
    read(root, tmp_path / "read")
    assert "Twice is 200" in page_text(tmp_path / "read", "01_first")

    before = read_tree(root)
    refresh(root, tmp_path / "laptop", only=["first"])
    assert read_tree(root) == before

    second = root / "book" / "02_second.ipynb"
    annotated = nbformat.read(second, 4)
    annotated.cells.append(nbformat.v4.new_markdown_cell("A note that the source lacks."))
    nbformat.write(annotated, second)
    with pytest.raises(NblibError, match="02_second.ipynb has changed"):
        refresh(root, tmp_path / "laptop", check=pytest.fail)
    refresh(root, tmp_path / "laptop", only=["second"], policy=OutputPolicy(overwrite=True))
    assert read_tree(root) == before

    executed = papermill.execute_notebook(second, None, {"seed": 3}, progress_bar=False)
    assert executed.cells[-1].outputs[0].text == "seed is 3\n"
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean `seed`"):
        papermill.execute_notebook(second, None, {"sead": 3}, progress_bar=False)


def test_a_failed_check_comes_before_any_chapter(make_root, tmp_path):
    def check():
        raise NblibError("gated")

    with pytest.raises(NblibError, match="^gated$"):
        build(make_root(), Params(), tmp_path, check=check)
    assert not (tmp_path / "notebooks").exists()


@pytest.mark.slow
def test_a_chapter_runs_again_unless_all_that_shapes_it_is_as_it_was(
    make_root, chapter_writer, tmp_path, monkeypatch
):
    root, log, out = make_root(), tmp_path / "runs.txt", tmp_path / "out"
    chapter_writer(root, "02_second", f"\n# %%\nprint(file=open({str(log)!r}, 'a'), flush=True)\n")
    monkeypatch.setattr("nblib.builder.book.render", lambda *_: [])

    def runs(inputs, **values):
        log.write_text("")
        build(root, Params(**values), out, ["2"], inputs=lambda: inputs)
        return bool(log.read_text())

    assert runs("a") and runs("a")  # it is not the published chapter
    shutil.copy(out / "notebooks/02_second.ipynb", root / "book")
    assert not runs("a")
    assert runs("b") and runs(None) and runs(None)
    assert runs("b") and runs("b", seed=1)
