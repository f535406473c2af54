PYTHON ?= python3
VENV := $(CURDIR)/.venv
NAME ?= demo
# MLflow's home page leads to traces. This is the table of `make run`'s runs, sorted by cv_auc.
RUNS := http://127.0.0.1:5000/\#/experiments/0/runs?workflowType=machine_learning&viewStateShareKey=leaderboard

export PATH := $(VENV)/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: run install pins test test-services lint ui serve bench

run: install
	$(VENV)/bin/mlflow run . --env-manager local

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet uv
	$(VENV)/bin/uv pip install --quiet --compile-bytecode --python $(VENV)/bin/python \
		--constraints requirements.txt --editable '.[dev,cluster]'
	touch $@

# The versions that `make install` uses, as pyproject.toml allows them today.
pins: install
	$(VENV)/bin/uv pip compile pyproject.toml --quiet --upgrade --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make pins" --output-file requirements.txt

test: install
	$(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(PYTEST_OPTIONS)

# Needs PostgreSQL's server programs. Starts a database, a tracking server and a Dask cluster on loopback.
test-services: install
	$(VENV)/bin/pytest -m services

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# By default the UI starts a dozen processes that browsing runs does not need.
ui: install
	@echo "The runs: $(RUNS)"
	(sleep 6; $(VENV)/bin/python -m webbrowser "$(RUNS)") >/dev/null 2>&1 &
	MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false $(VENV)/bin/mlflow ui --host 127.0.0.1 --workers 1

serve: install
	$(VENV)/bin/mlflow models serve --model-uri models:/$(NAME)@champion --env-manager local --host 127.0.0.1 --port 5001

bench: install
	$(VENV)/bin/python benchmarks/run.py $(DATA) $(BENCH_OPTIONS)
