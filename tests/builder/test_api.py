import inspect
import re
import subprocess
import sys
from importlib import import_module

import pytest

from nblib.builder.api import reference
from nblib.resources import resource

MODULES = re.findall(r"api:: (\S+)", resource("docs/api.md").read_text("utf-8"))


def documented(text, kind):
    return set(re.findall(rf"\.\. py:(?:{kind}):: (\w+)", text))


def test_the_reference_is_made_without_importing_what_it_documents():
    script = (
        "import sys; from nblib.builder.api import reference\n"
        f"assert all(map(reference, {MODULES}))\n"
        "assert not {'torch', 'transformers', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", MODULES)
def test_each_signature_names_the_real_functions_parameters(name):
    text, module = reference(name), import_module(name)
    assert documented(text, "function|class")
    for function, arguments in re.findall(r"py:function:: (\w+)\((.*)\) ->", text):
        real = inspect.signature(getattr(module, function)).parameters
        assert re.findall(r"(?:^|, )\**(\w+):", arguments) == list(real)


def test_a_class_has_the_methods_that_it_inherits():
    from nblib.study import Study

    text = reference("nblib.study")
    assert documented(text, "method|property") == {n for n in dir(Study) if not n.startswith("_")}
    assert "py:class:: Study(params: Params)" in text
    assert text.index("A method's assessed replies") < text.index("As for the paper's methods")


def test_a_top_level_name_is_documented_once():
    assert "generate" in documented(reference("nblib"), "function")
    assert "generate" not in documented(reference("nblib.models.generation"), "function")


def test_a_record_shows_its_fields():
    assert "py:class:: Span(start: int, end: int," in reference("nblib.measure.spans")
