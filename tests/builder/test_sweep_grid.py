import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nblib.builder.sweep_grid import combinations, folder_name, parse_axis
from nblib.errors import NblibError
from nblib.params import load_params


def runs_of(*over, limit=100, **settings):
    return combinations("laptop", settings, over, limit)


@pytest.mark.parametrize(
    ("option", "values"),
    [
        ("seed=1", ["1"]),
        (" seed = 1 , 2 ", ["1", "2"]),
        ("languages=es,zh", ["es", "zh"]),
        ("languages=[es,zh], [pt, fr],de", ["[es,zh]", "[pt, fr]", "de"]),
        ("further_models=[],a/b@http://127.0.0.1:1/v1", ["[]", "a/b@http://127.0.0.1:1/v1"]),
        (
            """system_prompt="","Hi, you",'Say "no"',It's a=b""",
            ["", "Hi, you", 'Say "no"', "It's a=b"],
        ),
        ('system_prompt="[a]"', ["[a]"]),
    ],
)
def test_commas_separate_values_except_in_brackets_and_quotes(option, values):
    assert parse_axis(option)[1] == values


def test_every_combination_comes_in_order_on_top_of_the_settings():
    runs = runs_of("seed=2,1", "languages=[es,zh],pt", n_test="5")
    assert [(run.params.seed, run.params.languages, run.name) for run in runs] == [
        (2, ["es", "zh"], "languages=es+zh,seed=2"),
        (2, ["pt"], "languages=pt,seed=2"),
        (1, ["es", "zh"], "languages=es+zh,seed=1"),
        (1, ["pt"], "languages=pt,seed=1"),
    ]
    assert {run.params.n_test for run in runs} == {5}
    assert list(runs[0].swept.items()) == [("seed", "2"), ("languages", "es,zh")]


def test_the_values_in_a_table_repeat_their_run_through_set():
    over = ["chat_template=no,true", "neuron_counts=[],[1,2]", "tune_learning_rate=1e-5"]
    for run in runs_of(*over):
        assert load_params("laptop", run.swept) == run.params


def test_two_spellings_of_a_value_make_one_run(capsys):
    runs = runs_of("temperature=0,0.0,0.5", "languages=es,[es,es]")
    assert [run.params.temperature for run in runs] == [0, 0.5]
    assert "6 combinations make 2 runs" in capsys.readouterr().err


def test_all_bad_combinations_are_explained_at_once_and_each_mistake_once():
    with pytest.raises(NblibError) as error:
        runs_of("languages=es,zh,en", "seed=0,1", lens_languages="es")
    message = str(error.value)
    assert "With languages=zh seed=0; languages=zh seed=1:" in message
    assert message.count("`lens_languages` has ['es']") == 1
    assert message.count("other than English") == 1
    assert "languages=es" not in message


def test_the_limit_is_checked_before_the_combinations_are_made():
    values = ",".join(map(str, range(1, 1001)))
    with pytest.raises(NblibError, match="1,000,000,000 combinations"):
        runs_of(f"seed={values}", f"top_k={values}", f"n_test={values}")
    assert len(runs_of("seed=1,2", limit=2)) == 2


def test_a_password_in_a_url_is_refused_without_being_repeated():
    with pytest.raises(NblibError, match="no user name") as error:
        runs_of("seed=-1", "further_models=[a,m@http://me:secret@127.0.0.1/v1]")
    assert "secret" not in str(error.value)


VALUES = st.text("aA/.-+,= é", max_size=4) | st.lists(st.text("aA/+", max_size=3), max_size=2)


@given(VALUES, VALUES)
@example("org/model", "org-model")
@example("Model", "model")
@example("../..", "..")
@example(["a+a"], ["a", "a"])
@example([""], [])
@example("a" * 300, "a" * 301)
def test_folder_names_are_safe_and_differ_even_where_case_does_not_count(one, other):
    names = [folder_name({"model": value}) for value in (one, other)]
    assert all(re.fullmatch(r"model=[\w.+@-]{0,120}(?<!\.)", name, re.ASCII) for name in names)
    if type(one) is type(other):
        assert (names[0].lower() == names[1].lower()) == (one == other)
