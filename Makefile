PYTHON ?= python3
BIN := .venv/bin
STAMP := .venv/.installed

.PHONY: run test lint setup models

run: setup
	$(BIN)/bridgezone train speaker_listener --seeds 2

test: lint
	$(BIN)/pytest -n 2 --dist loadgroup

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

setup: $(STAMP)

# GPT-2, for the language vectorizer and its tests.
models: setup
	$(BIN)/python -c "from bridgezone.models.language import download; download('openai-community/gpt2')"

$(STAMP): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
