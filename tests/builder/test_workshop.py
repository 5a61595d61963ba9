import json
import os
import re
import shutil
import socket
import subprocess
import sys

import nbformat
import pytest

from nblib.builder import workshop_notebooks as notebooks
from nblib.builder.workshop import make_workshop
from nblib.builder.workshop_folder import opened
from nblib.builder.workshop_packing import for_laptops, own_files, used_files
from nblib.builder.workshop_prose import Resolver
from nblib.builder.workshop_recording import Use
from nblib.cli import main
from nblib.data.prompts import load_prompts
from nblib.errors import NblibError
from nblib.exercises.offline import RECORD, use_workshop_folder
from nblib.params import Params, load_params
from nblib.resources import resource
from nblib.utils.output_policy import OutputPolicy
from tests.exercise_cells import MAIN_CHAPTERS, WRITTEN, exercises_of, tags, telling_lines

COMMIT = "0123456789abcdef" * 2 + "01234567"


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def resolver():
    return Resolver(resource(), ["04_confusion_points"])


def notebook_pair(chapter, resolver):
    values = Params(device="cpu").model_dump(mode="json")
    teachers = notebooks.for_teacher(chapter, chapter.notebook(), values, resolver)
    return teachers, notebooks.for_students(teachers)


@pytest.mark.parametrize("chapter", MAIN_CHAPTERS, ids=lambda chapter: chapter.name)
def test_a_students_notebook_has_no_solution_and_needs_no_book_around_it(chapter, resolver):
    teachers, students = notebook_pair(chapter, resolver)
    nbformat.validate(students)
    text = "\n".join(cell.source for cell in students.cells)
    assert not [
        line for e in WRITTEN.values() for line in telling_lines(e.solution) if line in text
    ]
    for one in exercises_of(chapter):
        assert one.stub in text and one.check in text
        assert one.solution in [cell.source for cell in teachers.cells]
    assert set(re.findall(r"\{([\w:]+)\}`", text)) <= {"eval"}
    assert not re.search(r"(?m)^\(.+\)=$|^\$\$|\]\(\.\./", text)
    first, parameters = [cell for cell in students.cells if cell.cell_type == "code"][:2]
    assert "use_workshop_folder()" in first.source and 'device = "cpu"' in parameters.source
    for cell in (cell for cell in students.cells if "remove-cell" in tags(cell)):
        assert cell.metadata.jupyter.source_hidden and cell.source.startswith("# Works out")


def test_references_become_plain_text_or_links_to_the_notebooks_that_are_there(resolver):
    text = "\n".join(cell.source for cell in notebook_pair(MAIN_CHAPTERS[4], resolver)[1].cells)
    assert "[The token where it goes wrong](04_confusion_points.ipynb) traced" in text
    assert "*Neurons* (chapter 6) asks which parts" in text
    assert "Nie et al. (2025) give" in text and "(Belrose et al., 2023)" in text
    assert "\\tag{5.1}\n```" in text and "Equation (5.1)" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "judge=big@https://example.org/v1"], "cannot use a hosted model"),
        (["--set", "further_models=big@https://example.org/v1"], "cannot use a hosted model"),
        (["--set", "lens=someone/lens"], "cannot fetch the lens"),
        (["--set", "device=cuda"], "device=cpu"),
        (["--set", "n_nuerons=5"], "Did you mean `n_neurons`"),
        (["--only", "b_tables"], "no exercises in b_tables"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(
    arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(sys, "argv", ["nblib", "workshop", str(tmp_path / "new"), *arguments])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_someone_elses_folder_is_refused_and_left_alone(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for target, message in ((tmp_path, "neither empty"), (tmp_path / "README.md", "is a file")):
        with pytest.raises(NblibError, match=message):
            make_workshop(resource(), Params(), target, check=pytest.fail)
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]


def test_only_files_that_nobody_has_changed_are_replaced(tmp_path, capsys):
    with opened(tmp_path, {}) as folder:
        for name in ("untouched", "worked_on"):
            folder.write(name, "old")
    for name in ("worked_on", "a_students_own"):
        (tmp_path / name).write_text("an hour's work")
    with opened(tmp_path, {}) as folder:
        for name in ("untouched", "worked_on", "a_students_own"):
            folder.write(name, "new")
    assert (tmp_path / "untouched").read_text() == "new"
    assert {(tmp_path / n).read_text() for n in ("worked_on", "a_students_own")} == {
        "an hour's work"
    }
    assert capsys.readouterr().err.count("Kept") == 2
    with opened(tmp_path, {}, OutputPolicy(overwrite=True)) as folder:
        assert [folder.needs_writing(name) for name in ("untouched", "worked_on")] == [False, True]
        folder.write("worked_on", "new")
    assert (tmp_path / "worked_on").read_text() == "new"


def test_a_workshop_that_holds_files_that_are_no_longer_copied_still_opens(tmp_path):
    with opened(tmp_path, {"seed": 0, "offline/files/1/mine/notes.json": "0123"}) as folder:
        folder.finish("01_introduction", files=[])
    with opened(tmp_path, {"seed": 0}) as folder:
        assert list(folder.chapters) == ["01_introduction"]


def test_a_folder_refuses_a_second_run_other_parameters_and_a_model_that_has_moved(tmp_path):
    with opened(tmp_path, {"seed": 0}) as folder:
        with pytest.raises(NblibError, match="Another run"), opened(tmp_path, {"seed": 0}):
            pass
        folder.add({"refs/main": b"one"})
        with pytest.raises(NblibError, match="another commit"):
            folder.add({"refs/main": b"two"})
    with pytest.raises(NblibError, match="another seed"), opened(tmp_path, {"seed": 1}):
        pass
    (tmp_path / RECORD).write_text("[")
    with pytest.raises(NblibError, match="damaged"), opened(tmp_path, {"seed": 0}):
        pass


def test_a_teachers_own_files_are_named_from_the_folder(tiny_folder, tmp_path, monkeypatch):
    model = shutil.copytree(tiny_folder(), tmp_path / "mine")
    private = [model / name for name in ("training.log", "training_secrets.json", "keys.txt")]
    for path in (*private, tmp_path / "asked.txt", tmp_path / "starter"):
        path.write_text("¿Qué es un volcán?")
    monkeypatch.chdir(tmp_path)
    values = {"model": str(model), "further_models": ["mine", "a/b"], "fit_prompts": "asked.txt"}
    own = own_files(for_laptops(Params.checked(values)))
    assert own.values["further_models"] == [own.values["model"], "a/b"]
    assert (own.values["prompts"], own.values["device"]) == ("starter", "cpu")
    assert str(tmp_path) not in json.dumps(own.values)
    copies = {f"{own.values['model']}/{name}" for name in files_in(tiny_folder())}
    assert set(own.files) == {*copies, own.values["fit_prompts"]}


def test_public_data_is_laid_out_for_nblib_data(tmp_path):
    assert used_files([Use("data", str(tmp_path / "x"), "lcb/words")]) == {
        "offline/data/lcb/words": tmp_path / "x"
    }


def test_a_notebook_that_has_left_its_folder_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NblibError, match="whole folder"):
        use_workshop_folder()


def as_downloaded(model, hub):
    """Lay a model out as Hugging Face's cache does, with links to blobs."""
    repository = hub / "models--acme--tiny"
    shutil.copytree(model, repository / "blobs")
    (repository / "snapshots" / COMMIT).mkdir(parents=True)
    for name in files_in(model):
        (repository / "snapshots" / COMMIT / name).symlink_to(f"../../blobs/{name}")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)


@pytest.mark.slow
def test_a_copy_of_a_workshop_runs_offline_from_its_own_caches(
    tiny_folder, tmp_path, cache_folder, monkeypatch, capsys
):
    teacher, copy = tmp_path / "teacher", tmp_path / "a stick" / "copy"
    model = shutil.copytree(tiny_folder(), tmp_path / "model")
    (model / "private.json").write_text("{}")
    as_downloaded(model, teacher / "hub")
    monkeypatch.setenv("HF_HUB_CACHE", str(teacher / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    load_prompts("starter", "es", answers=True).to_csv(teacher / "asked.csv", index=False)
    (cache_folder / "replies").mkdir()
    (cache_folder / "replies" / "private.json").write_text("[1]")
    few = {"n_test": 3, "n_selection": 3, "prompts": str(teacher / "asked.csv")}
    params, out = load_params("smoke", {"model": "acme/tiny", **few}), teacher / "course"
    make_workshop(resource(), params, out, ["4"], rehearse=False)

    assert "\n  offline/files/1/asked.csv\n" in capsys.readouterr().err
    assert not any(path.is_symlink() or path.stem == "private" for path in out.rglob("*"))
    texts = [path.read_text() for path in (*out.rglob("*.ipynb"), out / RECORD, out / "README.md")]
    assert len(texts) == 4 and not any(str(tmp_path) in text for text in texts)
    make_workshop(resource(), params, out, ["4"], rehearse=False)
    assert "is there already" in capsys.readouterr().err

    shutil.copytree(out, copy, copy_function=shutil.copyfile)  # with new times
    for gone in (teacher, cache_folder, copy / "teacher"):
        shutil.rmtree(gone)
    students = nbformat.read(copy / "04_confusion_points.ipynb", 4)
    assert not any(cell.get("outputs") for cell in students.cells)
    assert any("user_expressions" in cell.metadata for cell in students.cells)
    before, home = files_in(copy), tmp_path / "home"
    home.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as hub:
        environment = {
            "HOME": str(home),
            "PATH": os.path.dirname(sys.executable),  # noqa: PTH120
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
        }
        command = [sys.executable, "-m", "papermill", "04_confusion_points.ipynb", "ran.ipynb"]
        done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):  # nobody has called
            hub.accept()
    assert done.returncode == 0, done.stderr
    assert (copy / "ran.ipynb").read_text().count("on loan") == 3
    assert {name for name in files_in(copy) - before if "fingerprints" not in name} == {"ran.ipynb"}
    assert not [name for name in files_in(home) if re.search("nblib|huggingface", name)]


EXERCISE = """
# %% [markdown] tags=["exercise"]
# An exercise.

# %%
import os

from nblib import cache

print(cache.remember("notes", params.seed, os.getpid))
assert {}
"""


@pytest.mark.slow
def test_a_failed_rehearsal_is_reported_and_a_second_run_finishes_the_job(
    make_root, chapter_writer, tmp_path, capsys
):
    def write(condition):
        chapter_writer(root, "01_first", EXERCISE.format(condition))
        source = root / "book" / "01_first.py"
        timed = "of 01_first\n# **Time:** about 5 minutes\n"
        source.write_text(source.read_text().replace("of 01_first\n", timed))

    root, out = make_root(), tmp_path / "course"
    write("not os.path.isdir('offline')")
    with pytest.raises(NblibError, match="01_first failed its rehearsal in code cell 4"):
        make_workshop(root, Params(), out)
    assert not list(out.rglob("*.ipynb"))

    write("True")
    make_workshop(root, Params(), out)
    assert "the slowest cell took" in capsys.readouterr().err
    assert "| Title of 01_first | 5 |" in (out / "README.md").read_text()
    assert len(files_in(out / "offline" / "cache")) == 1
