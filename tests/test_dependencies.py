"""pyproject.toml, the lock and the code must agree."""

import ast
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from nblib.resources import resource

PYPROJECT = tomllib.loads(resource("pyproject.toml").read_text())
DEPENDENCIES = PYPROJECT["project"]["dependencies"]
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
ALL_REQUIREMENTS = [*DEPENDENCIES, *(line for lines in EXTRAS.values() for line in lines)]


def get_names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def read_lock():
    lines = resource("constraints.txt").read_text().splitlines()
    pins = [Requirement(text) for line in lines if (text := line.partition("#")[0].strip())]
    return {canonicalize_name(pin.name): pin for pin in pins}


def list_imported_modules(directory):
    modules = set()
    for path in resource(directory).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    local = {"nblib", "tests", *(path.stem for path in resource(directory).glob("*.py"))}
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - local


@pytest.mark.parametrize(
    ("directory", "requirements"),
    [
        ("book", DEPENDENCIES),
        ("nblib", [*DEPENDENCIES, *EXTRAS["cluster"]]),
        ("tests", ALL_REQUIREMENTS),
        ("benchmarks", ALL_REQUIREMENTS),
    ],
)
def test_every_imported_package_is_declared(directory, requirements):
    distributions, declared = metadata.packages_distributions(), get_names(requirements)
    modules = list_imported_modules(directory)
    assert "torch" in modules
    assert [name for name in modules if not get_names(distributions[name]) & declared] == []


def test_the_read_group_is_a_subset_of_the_dependencies():
    assert get_names(PYPROJECT["dependency-groups"]["read"]) < get_names(DEPENDENCIES)


def test_the_lock_pins_every_requirement_and_what_it_requires():
    lock = read_lock()
    pending, seen = [(line, "") for line in ALL_REQUIREMENTS], set()
    while pending:
        line, extra = pending.pop()
        requirement = Requirement(line)
        name = canonicalize_name(requirement.name)
        marker = requirement.marker
        if name == "nblib" or (marker and not marker.evaluate({"extra": extra})):
            continue
        [pin] = lock[name].specifier
        assert pin.operator == "==" and requirement.specifier.contains(pin.version, True), line
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                pending += [(line, extra) for line in metadata.requires(name) or []]


def test_the_lock_covers_other_platforms_and_has_no_url():
    assert {"appnope", "pywinpty", "triton"} <= read_lock().keys()
    assert "://" not in resource("constraints.txt").read_text()


def test_every_file_names_the_same_python():
    version = resource(".python-version").read_text().strip()
    supported = SpecifierSet(PYPROJECT["project"]["requires-python"])
    assert list(supported.filter(f"3.{minor}" for minor in range(30))) == [version]
    assert f"- python={version}\n" in resource("environment.yml").read_text()
