PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps

# Tests and fault runs start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-long chaos lint bench lock

demo: .venv/runtime
	@$(BIN)/dialpay demo --data-dir .demo $(ARGS)

test: .venv/dev
	$(BIN)/python -m pytest -n 2 --dist worksteal -rs $(ARGS)

test-long: .venv/dev
	$(BIN)/python -m pytest -m long --timeout 3600 $(ARGS)

chaos: .venv/runtime
	for seed in $$(seq 20); do \
		$(BIN)/dialpay chaos --seed $$seed --payments 5000 $(ARGS) || exit; done

lint: .venv/dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python -m benchmarks $(ARGS)

# Needs uv.
lock:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml -o requirements.lock
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra dev -c requirements.lock -o requirements-dev.lock

.venv/runtime: requirements.lock pyproject.toml
	@echo "Installing into .venv"
	@$(PYTHON) -m venv .venv
	@$(PIP) -r requirements.lock -e .
	@touch $@

.venv/dev: .venv/runtime requirements-dev.lock
	@$(PIP) -r requirements-dev.lock
	@touch $@
