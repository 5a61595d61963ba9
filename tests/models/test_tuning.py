import pandas as pd
import pytest
import torch

from nblib import Edit, NblibError
from nblib.models.likelihood import sequence_losses
from nblib.models.tuning import check_counterpart, tune_counterpart
from tests.tiny_models import save_tiny_model, tiny_tokenizer

EXAMPLES = pd.DataFrame({"prompt": [f"Pregunta {n}" for n in range(24)], "answer": "Es un río."})


def test_tuning_teaches_the_answer_to_a_copy_with_the_same_embeddings(each_tiny):
    prompt = each_tiny.encode("Pregunta nueva")
    example = [prompt + each_tiny.tokenizer.encode("Es un río.")], [len(prompt)]
    tuned = tune_counterpart(each_tiny, EXAMPLES, learning_rate=1e-2)
    before, after = (sequence_losses(model, *example)["loss"][0] for model in (each_tiny, tuned))
    assert after < 0.8 * before
    assert torch.equal(tuned.hf.lm_head.weight, each_tiny.hf.lm_head.weight)
    assert each_tiny.cache_key() is not None


def test_a_counterpart_is_kept_by_its_examples_and_settings_whatever_edit_is_on(tiny):
    first = tune_counterpart(tiny, EXAMPLES)
    with Edit.of(tiny, [(0, 1)]).applied(tiny):
        assert tune_counterpart(tiny, EXAMPLES).folder == first.folder
    assert tune_counterpart(tiny, EXAMPLES.assign(answer="No.")).fingerprint != first.fingerprint
    assert tune_counterpart(tiny, EXAMPLES, learning_rate=1e-3).fingerprint != first.fingerprint


def test_prompts_without_answers_are_refused(tiny):
    with pytest.raises(NblibError, match="needs answers"):
        tune_counterpart(tiny, EXAMPLES.assign(answer=""))


def test_only_a_counterpart_of_the_same_shape_and_vocabulary_passes(tiny_folder, tmp_path):
    original = str(tiny_folder())
    check_counterpart(original, str(tiny_folder(seed=1)))
    with pytest.raises(NblibError, match="intermediate_size is 64, not 48"):
        check_counterpart(original, str(tiny_folder(intermediate_size=64)))
    save_tiny_model(tmp_path, tokenizer=tiny_tokenizer(("zh",)))
    with pytest.raises(NblibError, match="another vocabulary"):
        check_counterpart(original, str(tmp_path))
