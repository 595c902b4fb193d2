PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint clean

demo: .venv/demo
	$(BIN)/agents-sim run --out runs/demo --overwrite

test: .venv/test
	$(BIN)/pytest -n 2

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	find agents_sim -name '*.nb[ic]' -delete

EXTRAS_test := [test,cluster,viz]
EXTRAS_lint := [lint,cluster,viz]

.venv/demo .venv/test .venv/lint: .venv/%: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.$(EXTRAS_$*)'
	touch $@
