PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/workstation
	$(BIN)/roomseer demo

test: .venv/dev
	$(BIN)/pytest --numprocesses 2

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each stamp stands for one extra of pyproject.toml.
.venv/workstation .venv/dev: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$(@F)]"
	touch $@
