PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-quick lint

demo: .venv/.installed
	@$(BIN)/memtend demo

test: .venv/.installed-dev
	$(PYTEST)

test-quick: .venv/.installed-dev
	MEMTEND_TEST_TOOLS= $(PYTEST) --quick -rfE

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "memtend needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv

# CI installs with uv, which takes seconds where pip takes minutes.
$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

.venv/.installed: pyproject.toml setup.py | $(BIN)/python
	$(INSTALL) --quiet --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml setup.py | $(BIN)/python
	$(INSTALL) --quiet --editable '.[dev]'
	@touch $@ .venv/.installed
