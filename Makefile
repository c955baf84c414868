PYTHON ?= python3
BIN := .venv/bin
TOOLS := .tools
# Every process that the tests start would otherwise compile Stopbox again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-stack test-corpus lint

demo: .venv/installed
	$(BIN)/stopbox demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

test-stack: .venv/installed-stack $(TOOLS)/installed
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m stack

# The corpora are other people's files, so they live outside the repository.
SHARED ?= ../shared
test-corpus: .venv/installed-dev
	STOPBOX_TEST_SHARED=$(SHARED) $(BIN)/pytest -q -n auto -m corpus

lint: .venv/installed-stack
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

.venv/installed-stack: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev,stack]'
	touch $@

$(TOOLS)/installed: tests/stack/install-tools.sh
	tests/stack/install-tools.sh $(TOOLS)
	touch $@
