PYTHON ?= python3
NAME ?= demo
PORT ?= 5001
BIN := .venv/bin

export PATH := $(CURDIR)/$(BIN):$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: run install pins test coverage test-services test-installs lint ui serve bench

run: install
	$(BIN)/mlflow run . --env-manager local --experiment-name demo

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--constraints requirements.txt --editable '.[dev,cluster]'
	touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Name Python 3.11 or later: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# The versions that `make install` uses, as pyproject.toml allows them today.
pins: install
	$(BIN)/uv pip compile pyproject.toml --quiet --upgrade --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make pins" --output-file requirements.txt

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(PYTEST_OPTIONS)

coverage: override PYTEST_OPTIONS += --cov
coverage: test

# Needs PostgreSQL's server programs and SeaweedFS. Starts them, a tracking server and a Dask cluster on loopback.
test-services: install
	$(BIN)/pytest -m services

# Installs the last commit in fresh environments, on Python 3.11 and 3.13, and trains and serves there.
test-installs: install
	$(BIN)/pytest -m installs

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# By default the UI starts a dozen processes that browsing runs does not need.
ui: install
	-@runs=$$($(BIN)/stagewise runs "$(NAME)") && echo "The runs: $$runs" && \
		{ (sleep 6; $(BIN)/python -m webbrowser "$$runs") >/dev/null 2>&1 & }
	MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false $(BIN)/mlflow ui --host 127.0.0.1 --workers 1

# Any command lets a store that was moved find its own files, and `runs` is the cheapest.
serve: install
	@$(BIN)/stagewise runs "$(NAME)" >/dev/null
	$(BIN)/mlflow models serve --model-uri "models:/$(NAME)@champion" --env-manager local --host 127.0.0.1 --port $(PORT)

bench: install
	$(BIN)/python benchmarks/run.py $(DATA) $(BENCH_OPTIONS)
