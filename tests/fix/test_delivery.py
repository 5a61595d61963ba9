import shutil

import pytest

from nblib import Edit, NblibError, load_model
from nblib.fix import export
from nblib.fix.delivery import MANIFEST, FixDirectory
from nblib.utils.output_policy import OutputPolicy
from tests.snapshots import read_tree


def run_fix(model, out, settings="first", *, passes=True, given=None, overwrite=False, during=None):
    """The steps of `nblib fix` that touch ``out``. The report holds ``settings``."""
    directory = FixDirectory(out, OutputPolicy(overwrite), settings, given)
    directory.check_files()
    with directory.lock():
        directory.check_model(model)
        if during:
            during()
        edit = given or Edit.of(model, [(0, 3), (2, 7)], method=settings)
        return directory.write_outputs(model, edit, settings, export=passes)


def test_only_the_same_run_replaces_its_results_without_overwrite(tiny, tiny_folder, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    run_fix(tiny, tmp_path)
    before = read_tree(tmp_path)
    assert run_fix(tiny, tmp_path) == [tmp_path / n for n in ("edit.json", "report.html", "model")]
    for model, settings in [(tiny, "second"), (load_model(tiny_folder(seed=1)), "first")]:
        with pytest.raises(NblibError, match="another run.*--overwrite"):
            run_fix(model, tmp_path, settings, during=pytest.fail)
    assert read_tree(tmp_path) == before
    run_fix(tiny, tmp_path, "second", passes=False, overwrite=True)
    assert {p.name for p in tmp_path.iterdir()} == {
        "mine.txt",
        "edit.json",
        "report.html",
        MANIFEST,
    }


def test_a_changed_checkpoint_stays_whole_until_it_is_replaced(tiny, tmp_path):
    run_fix(tiny, tmp_path)
    original = read_tree(tmp_path / "model")
    (tmp_path / "model" / "generation_config.json").write_text("{}")
    (tmp_path / "model" / "README.md").write_text("mine")
    changed = read_tree(tmp_path / "model")
    with pytest.raises(NblibError, match="generation_config.json has changed"):
        run_fix(tiny, tmp_path)
    run_fix(tiny, tmp_path, passes=False, overwrite=True)
    assert read_tree(tmp_path / "model") == changed
    run_fix(tiny, tmp_path, overwrite=True)
    assert read_tree(tmp_path / "model") == original | {"README.md": b"mine"}


@pytest.mark.parametrize("passes", [True, False])
@pytest.mark.parametrize("after_a_run", [True, False])
def test_an_unrelated_model_directory_is_never_replaced(tiny, tmp_path, passes, after_a_run):
    if after_a_run:
        run_fix(tiny, tmp_path)
    shutil.copytree(tiny.folder, tmp_path / "model", dirs_exist_ok=True)
    Edit.of(tiny, []).save(tmp_path / "edit.json")
    before = read_tree(tmp_path)
    with pytest.raises(NblibError, match="no record of writing"):
        run_fix(tiny, tmp_path, passes=passes, overwrite=True)
    assert read_tree(tmp_path) == before


def test_the_model_being_fixed_is_never_replaced(tiny, tmp_path):
    run_fix(tiny, tmp_path)
    with pytest.raises(NblibError, match="is the model being fixed"):
        run_fix(load_model(tmp_path / "model"), tmp_path, overwrite=True)


@pytest.mark.parametrize("name", ["report.html", "edit.json", "model/weights.bin"])
def test_a_file_created_during_the_run_is_not_replaced(tiny, tmp_path, name):
    def create_file():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")

    with pytest.raises(NblibError, match="Move it"):
        run_fix(tiny, tmp_path, during=create_file)
    assert read_tree(tmp_path) == {name: b"mine"}


def test_a_failed_write_leaves_the_earlier_results_whole(tiny, tmp_path, monkeypatch):
    run_fix(tiny, tmp_path)
    before = read_tree(tmp_path)

    def raise_disk_full(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(export, "save_file", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        run_fix(tiny, tmp_path, "second", overwrite=True)
    assert read_tree(tmp_path) == before
