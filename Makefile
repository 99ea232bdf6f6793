# Needs only make and Python 3.11 or later. Everything is installed into .venv.

NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin

.PHONY: run test lint bench soak constraints

run: .venv/installed-all
	@exec $(BIN)/cospace serve $(ARGS)

test: lint
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

# Pins what .venv holds now, as after `.venv/bin/pip install --upgrade NAME`.
constraints:
	$(BIN)/python -m pip list --format freeze --exclude cospace --exclude pip > constraints.txt

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing cospace into .venv. This takes a minute, once."
	@$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@

$(BIN)/pip:
	$(if $(PYTHON),,$(error Python 3.11 or later was not found. Name one with PYTHON=/path/to/python))
	$(PYTHON) -m venv .venv
