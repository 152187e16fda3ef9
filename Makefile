# Each target makes the environment that it needs, so a fresh clone wants only Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin

# The libraries of the tests are installed without bytecode, which Python then writes for the few modules that are used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test kernels lint docs dist check-install bench

demo: .venv/.base
	$(BIN)/sepset query asia tub lung bronc --given asia=yes --given xray=yes --given dysp=yes

serve: .venv/.base
	$(BIN)/sepset serve

# The tests write thousands of small files, which is much quicker in memory, if there are 2 GB free for them.
IN_MEMORY = $(shell df -Pk /dev/shm 2>/dev/null | awk '$$4 + 0 > 2e6 { print "TMPDIR=/dev/shm" }')

# The workers fill the cores, so BLAS gets one thread.
test:
	$(MAKE) --no-print-directory --jobs 2 .venv/.test kernels
	$(IN_MEMORY) OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q -o tmp_path_retention_count=1 \
		-n auto --maxprocesses 6 --dist loadgroup --no-loadscope-reorder

# Otherwise the tests' many processes compile the same kernels at once. One that fails here fails its tests too.
kernels: .venv/.base
	-$(BIN)/python -m tests.support.compiling

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Open build/manual/index.html afterwards.
docs: .venv/.docs
	$(BIN)/mkdocs build

dist: .venv/.test
	$(BIN)/python -m build

check-install: .venv/.test
	$(BIN)/pytest -q .ci/test_install.py

# Needs R with bnlearn on the PATH, and Python 3.12 for compiled-knowledge. SUITES picks some suites.
bench: .venv/.peers
	$(BIN)/python -m benchmarks $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --prefer-binary --editable .
	$(BIN)/python -m compileall -q src
	touch $@

# Collecting the tests writes their bytecode once, where each worker would make its own.
.venv/.test .venv/.checks: .venv/.base
	$(BIN)/pip install --quiet --prefer-binary --no-compile --editable ".[$(EXTRAS)]"
	-$(BIN)/pytest --collect-only >/dev/null
	touch $(STAMPS) $@

.venv/.test: EXTRAS := test
.venv/.checks: EXTRAS := test,lint,docs
.venv/.checks: STAMPS := .venv/.test .venv/.lint .venv/.docs

.venv/.%: .venv/.base
	$(BIN)/pip install --quiet --prefer-binary --editable ".[test,$*]"
	touch $@
