import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from safetensors.torch import load_file, save_file

from nblib import NblibError, load_model
from nblib.models import model as model_module
from nblib.models.linear import project


def test_the_fingerprint_ignores_path_sharding_and_dtype(tiny_folder, tmp_path):
    half = load_model(tiny_folder(dtype="bfloat16", tie_word_embeddings=True), dtype="bfloat16")
    half.load_copy(torch.float32).save_pretrained(tmp_path, max_shard_size="40KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    assert load_model(tmp_path).fingerprint == half.fingerprint
    assert load_model(tiny_folder(seed=1)).fingerprint != half.fingerprint


@pytest.fixture
def copied(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder(), tmp_path / "model")


def test_pickled_weights_are_not_opened(copied):
    (copied / "model.safetensors").rename(copied / "pytorch_model.bin")
    with pytest.raises(NblibError, match="Pickled"):
        load_model(copied)


def test_a_models_own_code_is_not_run(copied):
    config = {"model_type": "novel", "auto_map": {"AutoConfig": "novel.Config"}}
    (copied / "config.json").write_text(json.dumps(config))
    (copied / "novel.py").write_text(f"open({str(copied / 'ran')!r}, 'w')")
    with pytest.raises(NblibError, match="never run"):
        load_model(copied)
    assert not (copied / "ran").exists()


def test_damaged_weights_are_named(copied):
    os.truncate(copied / "model.safetensors", 5000)
    with pytest.raises(NblibError, match="damaged"):
        load_model(copied)


def test_missing_weights_are_not_made_up(copied):
    tensors = load_file(copied / "model.safetensors")
    del tensors["model.layers.1.mlp.up_proj.weight"]
    save_file({name: t.clone() for name, t in tensors.items()}, copied / "model.safetensors")
    with pytest.raises(NblibError, match="lacks weights"):
        _ = load_model(copied).hf


@pytest.mark.parametrize("option", [{"dtype": "int4"}, {"device": "cuda:99"}])
def test_a_bad_option_is_refused(tiny_folder, option):
    with pytest.raises(NblibError, match="auto"):
        load_model(tiny_folder(), **option)


def test_one_large_model_is_resident_unless_a_user_changed_it(tiny_folder, monkeypatch):
    monkeypatch.setattr(model_module, "_LARGE_BYTES", 1)
    first, second = load_model(tiny_folder()), load_model(tiny_folder(seed=1))
    _ = first.hf
    second.hf.lm_head.weight.data[0] = 7
    assert first._hf is None
    _ = first.hf
    assert (second.hf.lm_head.weight[0] == 7).all()


@pytest.mark.parametrize("rows", [1, 5, 400])
def test_the_quick_linear_layer_has_the_usual_values_and_gradients(rows):
    inputs, weight = (torch.randn(shape, requires_grad=True) for shape in ((1, rows, 8), (6, 8)))
    outputs = [f(inputs, weight) for f in (project, torch.nn.functional.linear)]
    gradients = [torch.autograd.grad(out.square().sum(), [inputs, weight]) for out in outputs]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


class FaultyHub(BaseHTTPRequestHandler):
    def do_GET(self):
        faults = {"gated": (403, "GatedRepo"), "absent": (404, "RepoNotFound")}
        status, code = next((f for name, f in faults.items() if name in self.path), (403, ""))
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_GET


@pytest.mark.slow
def test_gated_absent_and_unreachable_downloads_are_explained(tmp_path):
    script = """
import nblib, sys
def attempt(name):
    try: nblib.load_model(name)
    except nblib.NblibError as error: print(error, flush=True)
for name in ("a/gated", "a/absent", "./no/such/folder"): attempt(name)
sys.stdin.read()
attempt("a/unreachable")
"""
    with HTTPServer(("127.0.0.1", 0), FaultyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen([sys.executable, "-c", script], env=env, **pipes)
        gated, absent, folder = (process.stdout.readline() for _ in range(3))
        hub.shutdown()
    assert "is gated" in gated and "hf auth login" in gated
    assert "Check the spelling" in absent and "is no folder" in folder
    assert "could not be downloaded" in process.communicate("")[0]
