PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-install lint

demo: .venv/.package
	@$(BIN)/eventdiff causes examples/incidents.csv --by site --top 5 --format text
	@echo
	@$(BIN)/eventdiff causality examples/storm.txt --format text

test: .venv/.tests
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-install:
	PYTHON=$(PYTHON) tests/check_install.sh

lint: .venv/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.package: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) '.[pictures]'
	@touch $@

.venv/.tests: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) '.[test]'
	@touch $@ .venv/.package
