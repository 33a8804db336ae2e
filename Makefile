PYTHON ?= python3
BIN := .venv/bin
STAMP := .venv/.installed

.PHONY: run test pytest lint setup models peers

run: setup
	$(BIN)/bridgezone train speaker_listener --seeds 2

test: lint pytest

pytest: setup
	$(BIN)/pytest -n 2 --dist loadgroup --durations 10

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

setup: $(STAMP)

# The default text and vision models, which the tests need.
models: setup
	$(BIN)/python -m bridgezone.models.hub

# BenchMARL and JaxMARL, for benchmarks/training_speed.py.
peers:
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet --requirement benchmarks/peers.txt

$(STAMP): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q bridgezone
	touch $@
