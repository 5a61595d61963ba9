import subprocess
import sys

import pytest
from typer.testing import CliRunner

from nblib import Edit, NblibError, load_model
from nblib.cli import app
from nblib.fix import repair
from tests.snapshots import read_tree

QUICK = ["--language", "es", "--n-test", "4", "--max-new-tokens", "24", "--n-neurons", "30"]


def fix(*arguments):
    return CliRunner().invoke(app, ["fix", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.slow
def test_a_hopeless_model_gets_a_reasoned_refusal_and_no_checkpoint(tiny_folder, tmp_path):
    prompts = tmp_path / "mine.txt"
    prompts.write_text(
        "".join(f"¿Qué hace <script>{n}</script> en una página?\n" for n in range(12))
    )
    result = fix(tiny_folder("qwen2"), *QUICK, "--prompts", prompts, "--out", tmp_path / "out")
    assert result.exit_code == 1 and "No checkpoint was written" in result.stdout
    assert not (tmp_path / "out" / "model").exists()
    report = (tmp_path / "out" / "report.html").read_text()
    assert "No checkpoint was written" in report
    assert "<script" not in report and str(tmp_path) not in report


@pytest.mark.slow
def test_an_edit_that_passes_is_exported_for_plain_transformers(tiny_folder, tmp_path, monkeypatch):
    # No edit helps a random model, so the decision, which has tests of its own, is overruled.
    monkeypatch.setattr(repair, "little_confusion", lambda _: None)
    monkeypatch.setattr(repair, "objections", lambda _: [])
    folder = tiny_folder("mistral")
    assert fix(folder, *QUICK, "--out", tmp_path / "learned").exit_code == 0
    assert Edit.load(tmp_path / "learned/edit.json").method == "learned"
    assert (tmp_path / "learned/model/model.safetensors").is_file()
    # The best edit of a random model may be none, so the weights are checked with a given one.
    layer, neuron, given = 3, 7, tmp_path / "given.json"
    Edit.of(load_model(folder), [(layer, neuron)]).save(given)
    assert fix(folder, *QUICK, "--edit", given, "--out", tmp_path / "a").exit_code == 0
    script = f"""
import sys, transformers
model = transformers.AutoModelForCausalLM.from_pretrained({str(tmp_path / "a/model")!r})
assert not model.model.layers[{layer}].mlp.down_proj.weight[:, {neuron}].any()
assert "nblib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("verdict", ["little_confusion", "objections"])
def test_a_failed_recheck_keeps_the_given_edit_and_its_checkpoint(
    tiny, tmp_path, monkeypatch, verdict
):
    monkeypatch.setattr(repair, "little_confusion", lambda _: None)
    monkeypatch.setattr(repair, "objections", lambda _: [])
    Edit.of(tiny, [(3, 7)]).save(tmp_path / "edit.json")
    arguments = [tiny.folder, *QUICK, "--edit", tmp_path / "edit.json", "--out", tmp_path]
    assert fix(*arguments).exit_code == 0
    edit, checkpoint = (tmp_path / "edit.json").read_bytes(), read_tree(tmp_path / "model")
    monkeypatch.setattr(repair, verdict, lambda _: ["No."] if verdict == "objections" else "No.")
    result = fix(*arguments, "--overwrite")
    assert result.exit_code == 1 and f"Kept {tmp_path / 'model'}" in result.stdout
    assert (tmp_path / "edit.json").read_bytes() == edit
    assert read_tree(tmp_path / "model") == checkpoint and "model.safetensors" in checkpoint


def test_bad_input_is_refused_before_any_work(tiny, tiny_folder, tmp_path, cache_folder):
    Edit.of(load_model(tiny_folder(seed=1)), [(0, 0)]).save(tmp_path / "edit.json")
    out = ["--out", tmp_path / "out"]
    for arguments, message in [
        (["--out", tmp_path], "edit.json already exists"),
        (["--out", tmp_path / "edit.json" / "inside"], "not a writable directory"),
        ([*out, "--language", "Elvish"], "Elvish"),
        ([*out, "--language", "es", "--max-new-tokens", "5000"], "reads at most"),
        ([*out, "--language", "es", "--edit", tmp_path / "edit.json"], "other weights"),
    ]:
        with pytest.raises(NblibError, match=message):
            fix(tiny.folder, *arguments)
    assert not (tmp_path / "out").exists() and not (cache_folder / "replies").exists()
