PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# The tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: study lab test pytest lint

study: .venv/has-base
	$(BIN)/workbench run unigram $(OPTIONS)

lab: .venv/has-lab
	$(BIN)/workbench lab

test: lint pytest

pytest: .venv/has-dev
	PYTHONHASHSEED=0 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(OPTIONS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Without Debian's python3-venv, `venv` fails after it has made $(BIN)/python. So pip is the target.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { echo "$(PYTHON) cannot make a virtual environment (Debian: apt install python3-venv)." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/has-base: EXTRAS :=
.venv/has-lab: EXTRAS := [lab]
.venv/has-dev: EXTRAS := [lab,serve,dev]
.venv/has-base .venv/has-lab .venv/has-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.$(EXTRAS)'
	@touch $@
