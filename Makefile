PYTHON ?= python3
BIN := .venv/bin
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

# Without bytecode, every command and worker would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help run test lint format openapi lock bench

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-8s %s\n", $$1, $$2}' Makefile

run: .venv/.runtime ## Install, build the demonstration models and serve them
	@$(BIN)/caregauge demo $(ARGS)

test: .venv/.development ## Install, and run the tests
	$(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: .venv/.development ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.development ## Format the code
	$(BIN)/ruff check --fix --exit-zero --quiet .
	$(BIN)/ruff format .

openapi: .venv/.runtime ## Generate openapi.yaml from the schemas
	$(BIN)/python -m caregauge.api.openapi > openapi.yaml

lock: $(BIN)/uv ## Pin the dependencies that pyproject.toml names
	$(LOCK) --extra dev --output-file requirements-dev.lock
	$(LOCK) --constraint requirements-dev.lock --output-file requirements.lock

bench: .venv/.development .venv-mlserver/.installed ## Measure against MLServer, and time training
	$(BIN)/python -m benchmarks.serving $(ARGS)
	$(BIN)/python -m benchmarks.naive_bayes_speed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "CareGauge needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.0

.venv/.runtime: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.lock --editable .
	@touch $@

.venv/.development: requirements-dev.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements-dev.lock --editable .
	@touch $@ .venv/.runtime

.venv-mlserver/.installed: benchmarks/mlserver.lock | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-mlserver
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-mlserver/bin/python --requirement benchmarks/mlserver.lock
	@touch $@
