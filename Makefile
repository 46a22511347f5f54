PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
# Unpinned, torch is a CUDA build of several GB: take it from pip's local wheels if there are any, else ask
# for the CPU build.
TORCH := $(if $(PIP_FIND_LINKS),--find-links "$(PIP_FIND_LINKS)",--torch-backend cpu)
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

# Without bytecode, each process that the tests start would parse torch, SciPy and numba again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint regress paper bench bench-peers

demo: .venv/base
	$(BIN)/chromagym run demo --out out/demo --link out/demo-question
	$(BIN)/chromagym run demo-question --out out/demo-question --link out/demo

test: .venv/extras
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

lint: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

regress: .venv/base
	$(BIN)/chromagym regress --junit out/regress.xml --summary out/regress.md

paper: .venv/base
	$(BIN)/chromagym paper --out out/paper

bench: .venv/base
	$(BIN)/python benchmarks/interfaces.py

bench-peers: .venv-peers/installed
	.venv-peers/bin/python benchmarks/peers.py

.venv-peers/installed: benchmarks/peers.txt pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-peers
	$(BIN)/uv pip install --quiet --python .venv-peers/bin/python --constraint constraints.txt --editable . -r $<
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/extras: .venv/base
	$(INSTALL) $(TORCH) --editable ".[train,cluster,dev]"
	touch $@
