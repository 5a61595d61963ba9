from importlib.metadata import version

import pytest

from nblib.params import Params
from nblib.study import Study, provenance


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("some-lab/some-model", "some-lab/some-model"),
        ("/home/ana/models/mine", "mine"),
        ("~/models/mine", "mine"),
        ("big@http://127.0.0.1:8000/v1", "big"),
        ("", ""),
    ],
)
def test_a_name_loses_its_path_or_its_host(name, shown):
    assert provenance.public_name(name) == shown


def test_every_parameter_is_listed_and_changes_are_marked():
    files = {"prompts": "/home/ana/prompts.csv", "fit_prompts": "/home/ana/fit.csv"}
    params = Params(**files, system_prompt="/no_think")
    listed = provenance.parameters(params).set_index("parameter")
    assert list(listed.index) == list(Params.model_fields)
    changed = listed.loc[listed["changed"], "value"].to_dict()
    assert changed == {
        "prompts": "prompts.csv",
        "fit_prompts": "fit.csv",
        "system_prompt": "/no_think",
    }


def test_versions_are_those_installed():
    listed = provenance.versions().set_index("package")["version"]
    assert listed["torch"] == version("torch")
    assert "pytest" not in listed


@pytest.mark.slow
def test_models_are_told_apart_by_their_weights_and_no_path_shows(tiny_folder):
    first, second = str(tiny_folder()), str(tiny_folder(seed=1))
    names = {"model": first, "counterpart": second, "fluency_model": first}
    study = Study(Params(**names, relevance_model=first, judge="big@http://127.0.0.1:8000/v1"))
    listed = provenance.models(study).set_index("role")
    prints = listed["fingerprint"]
    assert prints["under study"] == prints["fluency"] != prints["counterpart"]
    assert study.model.fingerprint.startswith(prints["under study"])
    tables = (listed, provenance.hardware(study), provenance.data(study))
    assert not any("/" in table.to_csv() for table in tables)
