PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WITH_AGENTS := tools/offline.sh skilld-test-agents tests/real_agents/package.json
# The quick tier keeps its homes in memory, if programs may run from there. It then never waits for the disk.
QUICK_TMP ?= $(if $(shell grep -s '^tmpfs /dev/shm ' /proc/mounts | grep -v noexec),/dev/shm,$(TMPDIR))

.PHONY: run test test-slow test-all test-install test-agents record-replies bench soak man lint clean

run: $(VENV)/installed  ## the real daemon, on an example library in a throwaway home
	@examples/demo.sh "$(CURDIR)/$(BIN)"

test: $(VENV)/installed  ## the quick tier
	TMPDIR=$(QUICK_TMP) $(BIN)/pytest -n auto --dist worksteal -m 'not slow and not install and not agents'

test-slow: $(VENV)/installed
	$(BIN)/pytest -n auto --dist worksteal -m 'slow and not install and not agents'

test-all: test test-slow

test-install: $(VENV)/installed
	$(BIN)/pytest -m install

test-agents: $(VENV)/installed
	$(WITH_AGENTS) $(BIN)/pytest -m agents -n 2

record-replies: $(VENV)/installed
	$(WITH_AGENTS) $(BIN)/python -m tests.real_agents.record

bench: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	PYTHON=$(PYTHON) benchmarks/install.sh .bench
	tools/offline.sh skilld-bench-peers benchmarks/package.json $(BIN)/python -m benchmarks .bench $(ARGS)

soak: $(VENV)/installed
	SOAK=full $(BIN)/pytest -v -rP --durations=0 tests/soak $(ARGS)

man: $(VENV)/installed
	COLUMNS=999 $(BIN)/argparse-manpage --module skilld.cli.parser --function for_man_page --output man/skilld.1 \
		--project-name skilld --version "$$($(BIN)/skilld --version | cut -d' ' -f2)" --manual-title 'User Commands' \
		--description "keeps every AI coding agent's skills folder right" --format single-commands-section

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

clean:
	rm -rf .venv .demo .bench
