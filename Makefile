# Needs Python 3.11 or later and make. Each target installs what it lacks into .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint format bench lock

run: .venv/has-base  ## make run ARGS="--port 9000"
	$(BIN)/mle-service serve $(ARGS)

test: .venv/has-dev  ## make test ARGS="-k weibull"
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/has-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/has-bench  ## make bench ARGS=fit
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/has-%: requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $< --editable .
	touch $@

# Pins the ranges in pyproject.toml. Needs uv; add ARGS=--upgrade to move to newer releases.
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate $(ARGS)
lock:
	$(COMPILE) --output-file requirements/base.txt
	$(COMPILE) --output-file requirements/dev.txt --constraint requirements/base.txt --extra dev
	$(COMPILE) --output-file requirements/bench.txt --constraint requirements/base.txt --extra bench
