PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-install test-agents record-replies lint clean

run: .venv/installed  ## the real daemon, on an example library in a throwaway home
	@examples/demo.sh "$(CURDIR)/$(BIN)"

test: .venv/installed
	$(BIN)/pytest -n auto

test-install: .venv/installed
	$(BIN)/pytest -m install

test-agents: .venv/installed
	tests/real_agents/offline.sh $(BIN)/pytest -m agents

record-replies: .venv/installed
	tests/real_agents/offline.sh $(BIN)/python -m tests.real_agents.record

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

clean:
	rm -rf .venv .demo
