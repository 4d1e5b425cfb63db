PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-oldest

demo: .venv/workstation
	$(BIN)/roomseer demo

# Many tests wait for a broker or a sensor. Many start the command, which must not compile itself each time.
test: .venv/dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 5

# The tests, with every library at its floor in pyproject.toml: make test-oldest PYTHON=python3.10
test-oldest:
	$(PYTHON) -m venv --clear build/oldest
	sed -nE 's/.*"([a-z][^">]*)>=([0-9.]+).*/\1==\2/p' pyproject.toml >build/oldest/floors.txt
	build/oldest/bin/python -m pip install --quiet --editable ".[dev,speech]" --requirement build/oldest/floors.txt
	build/oldest/bin/pytest --numprocesses 5

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each stamp stands for one extra of pyproject.toml. Without python3-venv, Debian leaves a venv that has no pip.
.venv/workstation .venv/dev: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$(@F)]"
	touch $@
