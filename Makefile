PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo quick test lint requirements

demo: $(READY)  ## Learn CartPole from built-in demonstrations, and score the policy.
	@run=runs/demo-$$(date +%Y%m%d-%H%M%S); $(BIN)/gail train --out $$run && $(BIN)/gail evaluate $$run

test: $(READY)
	$(BIN)/pytest -n 2

quick: $(READY)  ## The mathematics, the data and the policy.
	$(BIN)/pytest -n 2 tests/data tests/formats tests/spaces tests/policy tests/evaluation tests/runs \
		tests/agents/test_mathematics.py tests/agents/test_stopping.py -k "not random_env"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

requirements: $(READY)  ## Pin the versions again, after a change to pyproject.toml.
	$(BIN)/pip install uv
	$(BIN)/uv pip compile pyproject.toml --extra all --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.txt

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r requirements.txt
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@
