PYTHON ?= python3
BIN := .venv/bin
VENV := .venv/installed

.PHONY: test lint test-slow demo

test: lint  ## Everything that CI runs
	$(BIN)/pytest -q -n 2

lint: $(VENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-slow: $(VENV)  ## Checks that take minutes
	$(BIN)/pytest -q -m slow

$(VENV): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.txt
	$(BIN)/pip install -q --no-deps -e .
	touch $@
