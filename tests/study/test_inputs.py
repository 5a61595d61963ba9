import shutil

import pytest

from nblib.params import Params
from nblib.study import Study
from nblib.study.inputs import inputs_digest


@pytest.fixture
def digest(tiny_folder, tmp_path):
    shutil.copytree(tiny_folder(), tmp_path / "model")
    rows = "".join(f"es,Pregunta {n},Respuesta {n}\n" for n in range(8))
    (tmp_path / "prompts.csv").write_text(f"language,prompt,answer\n{rows}")
    names = dict.fromkeys(("model", "fluency_model", "relevance_model"), str(tmp_path / "model"))
    values = names | {"prompts": str(tmp_path / "prompts.csv"), "languages": ["es"]}
    return lambda **more: inputs_digest(Study(Params(**values, **more)))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("prompts.csv", "Pregunta 3", "Otra pregunta"),
        ("prompts.csv", "Respuesta", "Otra respuesta"),
        ("model/chat_template.jinja", "Be of help", "Be brief"),
        ("model/config.json", "1024", "2048"),
    ],
)
def test_a_changed_file_changes_the_digest(digest, tmp_path, file, old, new):
    before, path = digest(), tmp_path / file
    assert digest() == before
    path.write_text(path.read_text().replace(old, new))
    assert digest() != before


def test_other_weights_or_an_emptied_cache_change_it(digest, tmp_path, tiny_folder, cache_folder):
    seen = {digest()}
    shutil.copy(tiny_folder(seed=1) / "model.safetensors", tmp_path / "model")
    seen.add(digest())
    shutil.rmtree(cache_folder)
    assert len(seen | {digest()}) == 3


def test_nothing_is_known_of_a_hosted_model(digest):
    assert digest(judge="judge@http://127.0.0.1:9/v1") is None
