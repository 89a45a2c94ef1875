PYTHON ?= python3
BIN := .venv/bin
WITH_AGENTS := tools/offline.sh skilld-test-agents tests/real_agents/package.json

.PHONY: run test test-install test-agents record-replies bench soak lint clean

run: .venv/installed  ## the real daemon, on an example library in a throwaway home
	@examples/demo.sh "$(CURDIR)/$(BIN)"

test: .venv/installed
	$(BIN)/pytest -n auto

test-install: .venv/installed
	$(BIN)/pytest -m install

test-agents: .venv/installed
	$(WITH_AGENTS) $(BIN)/pytest -m agents -n 2

record-replies: .venv/installed
	$(WITH_AGENTS) $(BIN)/python -m tests.real_agents.record

bench: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	PYTHON=$(PYTHON) benchmarks/install.sh .bench
	tools/offline.sh skilld-bench-peers benchmarks/package.json $(BIN)/python -m benchmarks .bench $(ARGS)

soak: .venv/installed
	SOAK=full $(BIN)/pytest -v -rP --durations=0 tests/soak $(ARGS)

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
	rm -rf .venv .demo .bench
