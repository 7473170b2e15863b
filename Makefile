PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-live soak lint bench docs clean

demo: $(VENV)/.installed
	$(BIN)/harness demo --tests
	$(BIN)/harness demo --repair
	$(BIN)/harness demo

test: $(VENV)/.sandbox
	$(BIN)/pytest -n auto

test-live: $(VENV)/.sandbox
	$(BIN)/pytest -m live -s

soak: $(VENV)/.sandbox
	HARNESS_SOAK=1 $(BIN)/pytest -n auto -rP tests/soak tests/formats tests/policy tests/model/test_parsers.py tests/schedule/test_calendar.py
	$(BIN)/pytest -m week -rP

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Options go in ARGS: make bench ARGS="--peers --real-model"
bench: $(VENV)/.sandbox
	$(BIN)/python -m bench $(ARGS)

docs: $(VENV)/.dev
	$(BIN)/python -m tests.docs.reference > docs/reference.md

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[browser,dev,mcp]"
	touch $@

# Where the system has no bubblewrap, conda-forge's goes into the environment.
$(VENV)/.sandbox: $(VENV)/.dev
	command -v bwrap >/dev/null || $(BIN)/python -m tests.support.fetch_bwrap $(BIN)/bwrap
	touch $@
