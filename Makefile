# Each target sets up what it needs in .env: a conda environment with R where conda, mamba or
# micromamba is installed, and a plain virtual environment otherwise.
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
export PATH := $(CURDIR)/.env/bin:$(PATH)
PYTHON := .env/bin/python
# The interpreter for a plain virtual environment.
PYTHON3 ?= python3
# For test-versions: the folder of its own two environments, and pytest's arguments.
ENVS ?= build/versions
PYTEST_ARGS ?= -n 2 --dist worksteal

.PHONY: demo docs test test-versions test-oldest test-newest lint setup

demo: setup
	$(PYTHON) examples/demo.py

docs: setup
	$(PYTHON) -m sphinx --fail-on-warning docs build/manual

test: lint
	$(PYTHON) -m pytest -n 2 --dist worksteal

test-versions: test-oldest test-newest

test-oldest test-newest:
	.ci/versions $(@:test-%=%) "$(ENVS)" $(PYTEST_ARGS)

lint: setup
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	.env/bin/lint-imports

setup: .env/installed

.env/created: environment.yml
	rm -rf .env
ifdef CONDA
	$(CONDA) env create --yes --quiet --prefix $(CURDIR)/.env --file environment.yml
else
	@$(PYTHON3) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "pybartcausal needs Python 3.11 or later, as in: make PYTHON3=python3.13" >&2; exit 1; }
	$(PYTHON3) -m venv .env
endif
	touch $@

.env/installed: .env/created pyproject.toml
	$(PYTHON) -m pip install --quiet --editable ".[test]"
	touch $@
