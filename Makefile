PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/python -m pytest $(PYTEST_OPTIONS)
# Each process starts its own Dask and Spark, so more processes gain little.
IN_TWO_PROCESSES := --numprocesses 2 --dist loadfile
HAS_JAVA := $(shell "$(if $(JAVA_HOME),$(JAVA_HOME)/bin/)java" -version >/dev/null 2>&1 && echo yes)

ifdef HAS_JAVA
ENGINES := dask,spark
else
ENGINES := serial,dask
endif

.PHONY: demo test test-slow test-all lint

# The main job, then the engines side by side.
demo: .venv/installed-$(if $(HAS_JAVA),spark,core)
	$(BIN)/perfsuite transitions data_samples/borg --engine dask
	$(BIN)/perfsuite compare transitions data_samples/borg --engines $(ENGINES) --repeat 10
ifndef HAS_JAVA
	@echo "Spark was left out, because Java was not found. To add it, install Java 17 or later"
	@echo "(apt install openjdk-17-jre-headless, or brew install openjdk@17), then run make demo again."
endif

test: .venv/installed-dev
	$(PYTEST) $(IN_TWO_PROCESSES) -m "not slow and not timed"
	@echo "Those were the quick tests. make test-all adds the slow ones."

# xdist would run the files with the fewest tests last, and those take longest.
test-slow: .venv/installed-dev
	$(PYTEST) $(IN_TWO_PROCESSES) --no-loadscope-reorder -m "slow and not timed"
	$(PYTEST) -m timed

test-all: test
	$(MAKE) test-slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".$(if $(filter core,$*),,[$*])"
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "perfsuite needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
