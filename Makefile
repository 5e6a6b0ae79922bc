# Each target sets up what it needs in .env: a conda environment with R where conda, mamba or
# micromamba is installed, and a plain virtual environment otherwise.
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
export PATH := $(CURDIR)/.env/bin:$(PATH)
PYTHON := .env/bin/python

.PHONY: demo docs test lint setup

demo: setup
	$(PYTHON) examples/demo.py

docs: setup
	$(PYTHON) -m sphinx --fail-on-warning docs build/manual

test: lint
	$(PYTHON) -m pytest -n 2 --dist worksteal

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
	python3 -m venv .env
endif
	touch $@

.env/installed: .env/created pyproject.toml
	$(PYTHON) -m pip install --quiet --editable ".[test]"
	touch $@
