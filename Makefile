PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint check-install models bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	@$(BIN)/forewarn demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install: install
	$(BIN)/python scripts/check_install.py $(FROM)

models: install
	$(BIN)/python scripts/make_models.py

# The peers need a C++ compiler. Quix Streams pins an older confluent-kafka, so it gets a venv of its own.
bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,bench]'
	$(BIN)/pip install --quiet --no-build-isolation pycspade==0.6.6
	$(PYTHON) -m venv .venv/quix
	.venv/quix/bin/pip install --quiet quixstreams==3.28.1
	$(BIN)/python -m benchmarks $(ONLY)
