PYTHON ?= python3
PYTHONS ?= $(PYTHON)
BIN := .venv/bin
VENV := .venv/installed

.PHONY: test lint test-slow integrations test-install demo

test: lint  ## Everything that CI runs
	$(BIN)/pytest -q -n 2

lint: $(VENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-slow: $(VENV)  ## Checks that take minutes
	$(BIN)/pytest -q -m slow

.PHONY: test-bounds playthroughs docs pictures

# Numba doesn't add the checks to code that it has cached, so this run has a cache of its own.
test-bounds: $(VENV)  ## The rule and property tests, with every array index checked
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/numba-bounds $(BIN)/pytest -q tests/rules tests/engine/test_batch.py tests/test_editions.py

docs: $(VENV)  ## Write the tables of the game pages from the code
	$(BIN)/python docs/generate.py

pictures: $(VENV)  ## Draw the README's GIF and the docs' pictures of the games again
	$(BIN)/python docs/images/draw.py

playthroughs: $(VENV)  ## Store each game's playthrough again, after a deliberate change
	PYTHONPATH=tests:$$PYTHONPATH $(BIN)/python tests/rules/test_playthroughs.py

integrations: $(VENV)  ## Every example, with each framework in its own .venv-NAME
	$(BIN)/pytest -q tests/integrations/check_examples.py

test-install: $(VENV)  ## The built package, installed elsewhere on each of PYTHONS
	PYTHONS="$(PYTHONS)" $(BIN)/pytest -q tests/integrations/check_install.py

.PHONY: leaderboard

leaderboard: $(VENV)  ## Play the shipped policies and write docs/leaderboard.md
	$(BIN)/python benchmarks/leaderboard.py

$(VENV): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.txt
	$(BIN)/pip install -q --no-deps -e .
	touch $@
