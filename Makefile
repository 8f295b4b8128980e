PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs peers

demo: .venv/.base
	$(BIN)/rlsuite demo

# The second run repeats the core's and the contract tests with every array index checked.
test: .venv/.dev
	$(BIN)/pytest -q -n auto
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n auto tests/test_contracts.py tests/core/test_mdp.py

lint: .venv/.dev build/typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p rlsuite

docs: .venv/.dev
	$(BIN)/python docs/generate.py

# The peers of experiments/speed conflict with our pins and with each other.
peers:
	for file in experiments/speed/peers/*.txt; do \
		venv=.peers/$$(basename $$file .txt); \
		$(PYTHON) -m venv $$venv && $$venv/bin/pip install -q -r $$file || exit 1; \
	done
	npm install --prefix .peers/rapid rapid-draughts@1.0.6

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.base requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@

# The package as it is installed, for type checkers: envs/ and agents/ inside rlsuite/.
.PHONY: build/typing
build/typing:
	mkdir -p $@/rlsuite
	ln -sfn $(CURDIR)/rlsuite/*.py* $(CURDIR)/rlsuite/[a-z]*/ $(CURDIR)/envs $(CURDIR)/agents $@/rlsuite/
