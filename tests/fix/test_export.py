import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from nblib import Edit, NblibError, load_model
from nblib.fix.export import export_model
from tests.snapshots import read_tree

IDS = torch.tensor([[5, 9, 200, 31]])
NEURONS = [(0, 3), (2, 7), (2, 40)]


def test_plain_transformers_gives_the_hooked_logits(each_tiny, tmp_path):
    edit = Edit.of(each_tiny, NEURONS)
    folder = export_model(each_tiny, edit, tmp_path / "model")
    with edit.applied(each_tiny):
        hooked = each_tiny.hf(IDS).logits
    torch.testing.assert_close(AutoModelForCausalLM.from_pretrained(folder)(IDS).logits, hooked)
    assert not torch.allclose(each_tiny.hf(IDS).logits, hooked, atol=1e-2)
    assert AutoTokenizer.from_pretrained(folder).chat_template == each_tiny.tokenizer.chat_template


def test_a_sharded_bfloat16_model_changes_in_those_columns_only(tiny_folder, tmp_path):
    source = load_model(tiny_folder(dtype="bfloat16"), dtype="bfloat16")
    source.hf.save_pretrained(tmp_path / "source", max_shard_size="40KB")
    (tmp_path / "source" / "notes.txt").write_text("private")
    model = load_model(tmp_path / "source", dtype="float32")
    folder = export_model(model, Edit.of(model, NEURONS), tmp_path / "model")
    changed = 0
    for shard in folder.glob("*.safetensors"):
        before = load_file(model.folder / shard.name)
        for name, tensor in load_file(shard).items():
            assert tensor.dtype == torch.bfloat16
            changed += int((tensor != before[name]).sum())
    assert changed == len(NEURONS) * model.config.hidden_size
    assert not (folder / "notes.txt").exists()


def test_only_what_loading_needs_is_exported(tiny, tmp_path):
    source = shutil.copytree(tiny.folder, tmp_path / "source")
    (source / "additional_chat_templates").mkdir()
    for name in ("LICENSE", "additional_chat_templates/tools.jinja"):
        (source / name).write_text("public")
    expected = read_tree(source).keys()
    for name in ("tokenizer_keys.json", "vocab.private", "additional_chat_templates/notes.txt"):
        (source / name).write_text("private")
    model = load_model(source)
    assert read_tree(export_model(model, Edit.of(model, []), tmp_path / "out")).keys() == expected
    assert model.cache_key()["settings"][0] == tiny.cache_key()["settings"][0]


def test_an_existing_directory_is_refused(tiny, tmp_path):
    with pytest.raises(NblibError, match="already exists"):
        export_model(tiny, Edit.of(tiny, []), tmp_path)
