"""The profiles for large models, and single chapters, on tiny stand-ins."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from nblib.params import load_params
from nblib.resources import resource
from nblib.show import RESULTS_VARIABLE
from nblib.study import Study
from nblib.study.claims import findings

pytestmark = pytest.mark.slow

SMALL = {
    "languages": "es,zh",
    "lens_languages": "zh",
    "sweep_languages": "es",
    "n_test": 3,
    "n_selection": 3,
    "n_crosslingual": 2,
    "max_new_tokens": 12,
    "lens_paragraphs": 2,
    "lens_steps": 1,
    "top_k": 20,
    "n_neurons": 6,
    "neuron_counts": 3,
    "learned_counts": 3,
    "n_random": 1,
    "n_task_rows": 3,
    "n_paragraphs": 2,
    "n_unseen": 1,
    "n_baseline": 1,
}


@pytest.mark.parametrize(("profile", "family"), [("llama3", "llama"), ("mistral", "mistral")])
def test_a_large_profile_runs_on_lcb(profile, family, tiny_folder, public_data, fasttext_model):
    def stand_in(model_type, seed):
        return str(tiny_folder(model_type, seed=seed, max_position_embeddings=8192))

    stand_ins = {
        "model": stand_in(family, 0),
        "counterpart": stand_in(family, 1),
        "further_models": [stand_in(family, 2)],
        "fluency_model": stand_in("xglm", 0),
        "detector_model": str(fasttext_model),
    }
    study = Study(load_params(profile, SMALL | stand_ins))
    study.check()
    assert (study.model.dtype_name, study.detector.name) == ("bfloat16", "fasttext")
    assert findings(study)["verdict"].notna().all()
    replies = study.compare(["original", "counterpart", "comparative", "learned", "steering"])
    assert set(replies.groupby("method").size()) == {6}
    assert "okapi" in set(replies["source"])
    assert study.model.decode(replies["prompt_ids"][0]) == replies["prompt"][0]  # no template


def papermill(chapter, folder, model, *changes):
    """Run one published notebook as a user would, and return what it printed on failing."""
    command = [sys.executable, "-m", "papermill", resource(f"book/{chapter}.ipynb"), "out.ipynb"]
    command += ["-f", resource("params/smoke.yaml"), "-p", "model", model, *changes]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    environment = os.environ | {"PATH": path, RESULTS_VARIABLE: str(folder)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


def test_a_chapter_runs_alone_from_an_empty_cache_and_follows_its_parameters(tiny_folder, tmp_path):
    assert papermill("07_editing", tmp_path, tiny_folder(), "-p", "n_test", "3") == ""
    assert set(pd.read_csv(tmp_path / "editing_scores.csv")["n"]) == {3}


def test_papermill_refuses_a_mistyped_parameter(tiny_folder, tmp_path):
    problem = papermill("07_editing", tmp_path, tiny_folder(), "-p", "n_neuron", "3")
    assert "Did you mean `n_neurons`" in problem
