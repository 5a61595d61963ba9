"""On a GPU, each step must give what it gives on a CPU."""

import numpy as np
import pytest
import torch

from nblib import generate, learn_edit, load_model, top_neurons
from nblib.explain.lens import fit_lens, held_out_kl

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

SEQUENCES = torch.randint(3, 512, (12, 40), generator=torch.Generator().manual_seed(0)).tolist()


@pytest.fixture(params=["cuda", "auto"])
def on_gpu(request, tiny_folder):
    return load_model(tiny_folder(), dtype="float32", device=request.param)


def test_top_neurons(tiny, on_gpu):
    ours, theirs = (top_neurons(model, SEQUENCES[0], 17, 10) for model in (tiny, on_gpu))
    np.testing.assert_allclose(ours["score"], theirs["score"], atol=1e-3)


def test_the_lens(tiny, on_gpu):
    ours, theirs = (held_out_kl(fit_lens(m, SEQUENCES, 2), SEQUENCES)["kl"] for m in (tiny, on_gpu))
    np.testing.assert_allclose(ours, theirs, atol=0.05)


def test_a_learned_edit(tiny, on_gpu):
    edit, replies = learn_edit(on_gpu, "es", n_neurons=6, n_prompts=6), []
    for model in (tiny, on_gpu):
        with edit.applied(model):
            replies.append(generate(model, "Hola", 8)["completion_ids"][0])
    assert len(edit) and replies[0] == replies[1]
