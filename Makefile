PYTHON ?= python3
# The version that the project is tested with. The package itself allows 2.11 and up.
TORCH ?= torch==2.13.0
BIN = .venv/bin

.PHONY: demo test

demo: .venv/demo-installed
	$(BIN)/terpy solve two_bit_adder --method gumbel
	$(BIN)/terpy demo maze

test: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

.venv/torch-installed:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(TORCH)
	touch $@

.venv/demo-installed: pyproject.toml | .venv/torch-installed
	$(BIN)/pip install --editable .
	touch $@

.venv/test-installed: pyproject.toml | .venv/torch-installed
	$(BIN)/pip install --editable ".[dev]"
	touch $@ .venv/demo-installed
