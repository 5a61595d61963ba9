import pytest

from nblib import NblibError
from nblib.params import Params, load_params
from nblib.resources import resource


@pytest.mark.parametrize("name", ["smoke", "laptop", "reference", "llama3", "mistral"])
def test_each_profile_loads_and_only_laptop_is_the_default(name):
    assert (load_params(name) == Params()) == (name == "laptop")


@pytest.mark.parametrize("value", ["es,no", "[es, no]", ["Spanish", False], ["ES-mx", "no", "es"]])
def test_languages_as_people_type_them(value):
    assert Params.checked({"languages": value}).languages == ["es", "no"]


def test_strings_from_a_command_line_take_their_types():
    params = load_params("smoke", {"chat_template": "false", "n_test": "3", "neuron_counts": "7"})
    assert (params.chat_template, params.n_test, params.neuron_counts) == (False, 3, [7])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"n_neuron": 5}, "Did you mean `n_neurons`"),
        ({"zzz": 5}, "They are: model"),
        ({"n_test": "many"}, "`n_test` cannot be 'many'"),
        ({"n_test": True}, "`n_test` cannot be True"),
        ({"n_neurons": 0}, "`n_neurons` cannot be 0"),
        ({"languages": "en"}, "other than English"),
        ({"languages": "Elvish"}, "`languages`"),
        ({"lens_languages": "fr"}, "add them to `languages`"),
    ],
)
def test_mistakes_are_explained(values, message):
    with pytest.raises(NblibError, match=message):
        Params.checked(values)


@pytest.mark.parametrize(
    ("text", "message"), [("n_test: [", "not valid YAML"), ("- 1", "key: value"), (None, "smoke")]
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    if text:
        (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(NblibError, match=message):
        load_params(tmp_path / "mine.yaml")


def test_a_notebook_refuses_a_name_that_papermill_injected():
    cells = ["", "# Parameters\nn_test = 48", "# Parameters\nn_tests = 4", "set_up()"]
    with pytest.raises(NblibError, match="Did you mean `n_test`"):
        Params.from_notebook({"In": cells, "n_test": 48, "n_tests": 4})


def test_a_notebook_may_run_its_set_up_again_after_other_cells():
    cells = ["", "# Parameters\nn_test = 4", "set_up()", "table = 1", "set_up()"]
    assert Params.from_notebook({"In": cells, "n_test": 4, "table": 1}).n_test == 4


def test_the_manual_lists_every_parameter():
    manual = resource("docs/parameters.md").read_text()
    assert [name for name in Params.model_fields if f"| `{name}` |" not in manual] == []
