import linecache
import random
import textwrap

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nblib.errors import NblibError
from nblib.exercises import check
from nblib.exercises.answers import same
from nblib.exercises.catalogue import EXERCISES
from nblib.exercises.solutions import solution_source
from tests.exercise_cells import WRITTEN
from tests.exercises.attempts import RIGHT, WRONG

each_exercise = pytest.mark.parametrize("name", EXERCISES)
LIBRARIES = {"np": np, "pd": pd, "torch": torch, "stats": stats, "random": random}


def run_cell(source, namespace):
    """As a kernel does, which keeps each cell's lines for tracebacks."""
    file = f"cell-{hash(source)}"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), namespace)
    return namespace


def with_body(name, body):
    """A notebook in which a student has put this under the stub's first line."""
    source = (
        f"{WRITTEN[name].stub.splitlines()[0]}\n{textwrap.indent(textwrap.dedent(body), '    ')}"
    )
    return run_cell(source, WRITTEN[name].namespace() | LIBRARIES)


def feedback(name, namespace):
    return eval(WRITTEN[name].check, namespace).markup


def test_the_chapters_and_the_catalogue_have_the_same_exercises():
    assert set(WRITTEN) == set(EXERCISES) == set(RIGHT) == set(WRONG)


@each_exercise
def test_the_solution_passes_and_is_named_as_the_books(name):
    namespace = run_cell(WRITTEN[name].solution, WRITTEN[name].namespace())
    assert "solution passes" in feedback(name, namespace)
    assert solution_source(name) == WRITTEN[name].solution


@each_exercise
def test_the_stub_fails_and_borrows_a_solution_that_never_passes_for_it(name):
    namespace = run_cell(WRITTEN[name].stub, WRITTEN[name].namespace())
    for _ in range(2):
        said = feedback(name, namespace)
        assert "Not written yet" in said and "on loan" in said and "✓" not in said
        assert EXERCISES[name].mark(namespace[name]) is None


@each_exercise
def test_another_right_answer_passes_and_later_cells_get_the_form_that_they_expect(name):
    namespace = with_body(name, RIGHT[name])
    said = feedback(name, namespace)
    assert "Correct" in said and "on loan" not in said, said

    books = run_cell(WRITTEN[name].solution, WRITTEN[name].namespace())[name]
    case, untouched = EXERCISES[name].cases()[0], EXERCISES[name].cases()[0]
    result = namespace[name](*case.arguments.values())
    for before, after in zip(untouched.arguments.values(), case.arguments.values(), strict=True):
        is_table = isinstance(before, pd.DataFrame)
        assert before.equals(after) if is_table else callable(before) or same(before, after, 0)
    assert isinstance(books(*untouched.arguments.values()), type(result))


@each_exercise
def test_each_common_mistake_gets_its_own_explanation(name):
    explained = []
    for words, slips in WRONG[name].items():
        source = WRITTEN[name].solution.partition("\n")[2]
        for old, new in zip(slips[::2], slips[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        namespace = run_cell(source, WRITTEN[name].namespace() | LIBRARIES)
        miss = EXERCISES[name].mark(namespace[name])
        assert miss and words in miss.explanation, (words, miss)
        assert "The likely cause" in feedback(name, namespace)
        explained.append(miss.explanation)
    assert sorted(explained) == sorted(EXERCISES[name].mistakes)


@each_exercise
@pytest.mark.parametrize("body", ["pass", "return 'x'", "return 7", "return [[1], 2]", "1 / 0"])
def test_nonsense_gets_feedback_and_no_exception(name, body):
    assert "✗ Not yet" in feedback(name, with_body(name, body))


def test_a_wrong_solution_in_the_book_is_an_error():
    wrong = WRITTEN["neuron_terms"].solution.replace("* v", "+ v")
    with pytest.raises(NblibError, match="book's solution for neuron_terms fails"):
        check("neuron_terms", run_cell(wrong, {}))


def test_a_student_who_writes_the_books_very_code_gets_the_credit():
    assert "Correct" in feedback("neuron_terms", with_body("neuron_terms", "return m[:, None] * v"))


def test_an_attempt_cannot_pass_by_calling_the_loan():
    namespace = with_body("neuron_terms", "return neuron_terms(m, v)")
    assert all("RecursionError" in feedback("neuron_terms", namespace) for _ in range(2))


def test_mending_the_function_after_a_loan_passes():
    namespace = with_body("neuron_terms", "return v")
    assert "on loan" in feedback("neuron_terms", namespace)
    run_cell("def neuron_terms(m, v): return (v.T * m).T", namespace)
    assert all("Correct" in feedback("neuron_terms", namespace) for _ in range(2))


def test_a_deleted_stub_is_borrowed_for_and_an_unknown_exercise_is_refused():
    namespace = {}
    assert "no function" in check("outcome", namespace).markup
    assert namespace["outcome"](False, True, False, False) == "echo"
    with pytest.raises(NblibError, match="no exercise 'outcomes'"):
        check("outcomes", namespace)


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("raise ValueError('<script>')", "ValueError: &lt;script&gt;"),
        ("return '<script>'", "Yours: &#x27;&lt;script&gt;"),
        ("return ['<script>']", "another kind of thing"),
        ("return missing_name", "Line 2: return missing_name"),
        ("raise SystemExit", "SystemExit"),
        ("'<script>'", "Is a <code>return</code> missing?"),
    ],
)
def test_feedback_says_what_happened_and_keeps_the_students_text_as_text(body, shown):
    said = feedback("outcome", with_body("outcome", body))
    assert shown in said and "<script>" not in said


@given(st.lists(st.floats(-1, 2), min_size=1, max_size=8), st.integers(1, 4))
def test_the_budgets_solution_and_its_check_agree_beyond_the_checks_cases(closures, budget):
    books = run_cell(WRITTEN["within_budget"].solution, {})["within_budget"]
    closures = torch.tensor(closures)
    assert same(books(closures, budget), EXERCISES["within_budget"].right(closures, budget), 0.002)
