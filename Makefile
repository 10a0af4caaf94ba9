PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint lint-js docs examples oldest wheel-check release-check reseeded firefox-check windows-check platform-check torch peers lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock -e .
	$(BIN)/python -m compileall -q src
	touch $@

demo: install
	$(BIN)/bnnmix demo

test: install
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

# Another processor turns a seed into another chain, so the sampler's test gets a new one each day.
reseeded: install
	export BNNMIX_TEST_SEED=$$(date +%Y%m%d) && echo "BNNMIX_TEST_SEED=$$BNNMIX_TEST_SEED" && \
		$(BIN)/pytest tests/inference/test_samplers.py -k "mclmc_matches"

# Later versions of Playwright send commands that Firefox does not know yet.
firefox-check: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target .venv/for-firefox playwright==1.58.0
	BNNMIX_BROWSER=firefox PYTHONPATH=.venv/for-firefox $(BIN)/pytest \
		tests/report/test_controls.py tests/report/test_profiler.py

windows-check: install
	.ci/windows-check

platform-check: install
	.ci/platform-check

# Every dependency at the lower bound that pyproject.toml gives it.
OLDEST := --quiet --compile-bytecode --python .venv-oldest/bin/python
oldest: install
	$(PYTHON) -m venv --clear --without-pip .venv-oldest
	$(BIN)/uv pip install $(OLDEST) --resolution lowest-direct -e ".[dask,parquet]"
	$(BIN)/uv pip install $(OLDEST) --group test
	.venv-oldest/bin/pytest --numprocesses logical --maxprocesses 4 --dist worksteal @.ci/quick-tests

lint: install lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The report's script and styles. This needs Node.js.
lint-js:
	npx --yes @biomejs/biome@2.6.11 ci --error-on-warnings

docs: install
	$(BIN)/mkdocs build --strict --quiet

examples: torch
	PATH="$(CURDIR)/$(BIN):$$PATH" MPLBACKEND=Agg python .ci/refresh_examples.py \
		README.md docs/audit.md docs/tutorial-*.md docs/guides/*.md

wheel-check: install
	.ci/wheel-check

# The programs of the last release's manual, on today's code. After a release, renew the copy with
# `.venv/bin/python .ci/copy_release.py COMMIT`.
release-check: install
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/release-check

# For the tests that compare with PyTorch and laplace-torch, which are otherwise skipped. laplace-torch
# brings torchvision but does not use it, and its wheel does not load beside PyTorch's CPU build.
torch: install
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --group torch
	$(BIN)/python -m pip uninstall --quiet --yes torchvision

# The libraries behind benchmarks/shared/peers. Some pin older dependencies, so they live apart.
peers: torch
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet torch==2.13.0
	$(BIN)/uv pip install --quiet --python .venv-peers/bin/python --group pinned-peers

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml -o requirements.lock
