PYTHON ?= python3
PARAMS ?= laptop
BENCH ?= generation attribution lens rebuild
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt

.PHONY: book read refresh lab test test-quick bench

book: .venv/.has-book
	$(BIN)/nblib build --params "$(PARAMS)"

read: .venv/.has-book
	$(BIN)/nblib read

refresh: .venv/.has-book
	$(BIN)/nblib refresh

lab: .venv/.has-lab
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab book

test: .venv/.has-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest

test-quick: .venv/.has-test
	$(BIN)/pytest -m "not slow"

bench: .venv/.has-test
	for name in $(BENCH); do $(BIN)/python benchmarks/$$name.py $(ARGS) || exit; done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# Each stamp records one set of installed packages.
.venv/.has-book: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.has-%: .venv/.has-book
	$(INSTALL) -e ".[$*]"
	touch $@
