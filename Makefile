PYTHON ?= python3
PYTHONS ?= $(PYTHON)
BIN := .venv/bin
VENV := .venv/installed
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)

# Left alone, these libraries report to their makers.
export ORT_DISABLE_TELEMETRY ?= 1
export HF_HUB_DISABLE_TELEMETRY ?= 1

.PHONY: test demo install lint test-slow test-bounds integrations test-install soak
.PHONY: site bench bench-jax boards leaderboard exact references docs pictures playthroughs

test: lint
	$(BIN)/pytest -q -n 2 --dist worksteal
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n 2 $(addprefix tests/rules/test_,bounds_checks.py \
		card_game_rules.py reunion_printed_rules.py reunion_rulings.py playthroughs.py)

demo: $(VENV)
	$(BIN)/addams train family_reunion --players 4 --opponents random --minutes 2 --out $(RUN)
	@for name in random heuristic $(RUN); do \
		$(BIN)/addams evaluate family_reunion $$name --against random --games 100000 --no-adjust-luck || exit; \
	done

install: $(VENV)

# Checks. docs/development.md describes every target.

lint: $(VENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-slow: $(VENV)
	$(BIN)/pytest -q -m slow

test-bounds: $(VENV)
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q \
		tests/rules tests/test_editions.py tests/test_boards.py tests/agents/test_policies.py \
		tests/agents/test_general_champion.py tests/agents/test_search.py \
		$(addprefix tests/engine/test_,batch.py large_batches.py playing_others.py) -k "not beats"

integrations: $(VENV)
	$(BIN)/pytest -q tests/integrations/check_examples.py

test-install: $(VENV)
	PYTHONS="$(PYTHONS)" $(BIN)/pytest -q tests/integrations/check_install.py

soak: $(VENV)
	$(BIN)/python benchmarks/soak.py

# Measurements and generated files.

bench: $(VENV) .venv-peers/installed
	$(BIN)/python -m benchmarks.speed .venv-peers/bin/python

bench-jax: $(VENV) .venv-peers/installed
	$(BIN)/python -m benchmarks.speed .venv-peers/bin/python jax

boards: $(VENV)
	$(BIN)/python benchmarks/boards.py

leaderboard: $(VENV)
	$(BIN)/python benchmarks/leaderboard.py

references: $(VENV)
	$(BIN)/python benchmarks/references.py $(ARGS)

exact: $(VENV)
	$(BIN)/python benchmarks/exact.py

docs: $(VENV)
	$(BIN)/python docs/generate.py

site: $(VENV) .venv-site/installed
	rm -rf build/site
	PYTHONPATH=.venv-site $(BIN)/python -m sphinx -q -W -E -c docs/site -d build/doctrees . build/site
	$(BIN)/pytest -q tests/check_site.py

pictures: $(VENV)
	$(BIN)/python docs/images/draw.py

playthroughs: $(VENV)
	PYTHONPATH=tests:$$PYTHONPATH $(BIN)/python tests/rules/test_playthroughs.py

# Environments.

$(VENV): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.txt
	$(BIN)/pip install -q --no-deps -e .
	touch $@

.venv-peers/installed: benchmarks/speed/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -q -r $<
	touch $@

# Sphinx imports the project to read its docstrings, so these packages lie on top of .venv's.
.venv-site/installed: docs/site/requirements.txt | $(VENV)
	rm -rf .venv-site
	$(BIN)/pip install -q --target .venv-site -c requirements.txt -r $<
	touch $@
