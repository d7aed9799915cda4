# Each target first installs what it needs, and skips that when it is already done.

PYTHON3 ?= python3
VENV ?= .venv
TESTS ?= tests

PYTHON := $(VENV)/bin/python
INSTALL := $(PYTHON3) scripts/install.py
OLDEST := build/oldest
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: help setup demo lint test test-oldest flash-demo bench campaign system clean
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

setup: system $(VENV)/.test $(VENV)/.rust ## Install everything: compilers, simulators, a virtual environment

demo: $(VENV)/.demo ## Build and check firmware from the example sensor log; needs no root
	$(VENV)/bin/treegen build examples/sensors.csv -o build/sensors

lint: $(VENV)/.test ## Check style and types
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

test: setup lint ## Check style and types, then run the tests
	$(PYTHON) -m pytest -n 2 $(TESTS)

test-oldest: setup $(OLDEST)/.test ## Run the tests on the oldest library versions that pyproject.toml allows
	PATH="$(abspath $(OLDEST))/bin:$$PATH" $(OLDEST)/bin/python -m pytest -n 2 $(TESTS)

flash-demo: setup ## Flash simulated boards, and go from a recorded signal to its class
	$(PYTHON) -m tests.support.boards.demo

bench: setup $(VENV)/.bench ## Measure treegen beside other exporters
	$(PYTHON) benchmarks/run.py $(ARGS)

campaign: setup ## Send random models through every layout, language and chip; takes long
	$(PYTHON) -m tests.campaign $(ARGS)

clean: ## Remove the virtual environment and build/
	rm -rf .venv build

system:
	@$(INSTALL) system

$(VENV)/.demo: pyproject.toml
	$(INSTALL) python $(VENV) --extras emulator,compiler
	@touch $@

$(VENV)/.test $(VENV)/.bench: $(VENV)/.%: pyproject.toml
	$(INSTALL) python $(VENV) --extras all --group $*
	@touch $@ $(VENV)/.demo

$(OLDEST)/.test: pyproject.toml
	$(INSTALL) python $(OLDEST) --extras all --group test --oldest
	@touch $@

$(VENV)/.rust: treegen/chips/rust.py | system $(VENV)/.test
	$(PYTHON) scripts/prepare_rust.py
	@touch $@
