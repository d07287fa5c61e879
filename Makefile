PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP ?= $(BIN)/python -m pip
INSTALL := $(PIP) install --quiet --constraint requirements.lock

.PHONY: demo test lint wheel bench lock

demo: .venv/product
	$(BIN)/omop-pheno demo

test: .venv/tools
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel:
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist .

# `make bench ONLY="notes slsl"` runs some of them.
bench: .venv/tools
	$(BIN)/python -m benchmarks $(ONLY)

# Record the versions that are installed now.
lock: .venv/tools
	$(PIP) freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/tools: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable '.[dev,atlas,spark]'
	touch .venv/product $@
