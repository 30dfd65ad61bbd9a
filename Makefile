PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint requirements/pins.txt
HAS_CHIMERAX := import sys, sysconfig; sys.exit((sys.version_info[:2], sysconfig.get_platform()) != ((3, 11), 'linux-x86_64'))

.PHONY: demo install install-cuda plugins test test-chimerax lint benchmark benchmark-gpu check-gpu pins
.SECONDARY:

demo: install
	@rm -rf build/demo
	$(BIN)/foldstates sample examples/4ake.pdb --engine modes --compare examples/1ake.pdb --out build/demo
	@echo
	@echo "That bent open adenylate kinase (4AKE) along its elastic modes, and scored it against"
	@echo "the closed crystal structure (1AKE). For Cfold, with an alignment from ColabFold's server:"
	@echo "  $(BIN)/foldstates sample examples/4ake.pdb --msa server --compare examples/1ake.pdb --out adk-cfold"

install: .venv/installed

install-cuda: .venv/cuda

plugins:
	@PYTHONPATH=client $(PYTHON) tools/build_plugins.py dist

# ChimeraX's library is published for one platform, and needs an environment of its own.
test: .venv/development
	$(BIN)/python -m pytest
	@if $(BIN)/python -c "$(HAS_CHIMERAX)"; then $(MAKE) --no-print-directory test-chimerax; \
	else echo "Skipped the ChimeraX tests, which need Python 3.11 on Linux x86-64."; fi

test-chimerax: .venv/chimerax/installed
	PYTHONPATH=client .venv/chimerax/bin/python -m pytest -o addopts=-ra tests/viewers

# A plugin is checked as it is shipped, with its copy of the client inside.
lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint
	for plugin in pymol chimerax; do mkdir -p build/lint && cp -R plugin_$$plugin build/lint/ && \
		cp -R client/foldstates_client build/lint/plugin_$$plugin/client; done
	$(BIN)/mypy backend/foldstates client/foldstates_client weights/foldstates_weights tools build/lint/*

benchmark: .venv/installed .venv/colabfold-newest/installed
	$(BIN)/python -m benchmarks.against_colabfold $(SIZES)

# Once its environments are there, it needs no network.
benchmark-gpu: .venv/cuda .venv/colabfold-newest/cuda .venv/colabfold-1.6.3/cuda
	$(BIN)/python -m benchmarks.gpu_table

# It needs no GPU. Its environment is apart, since CUDA's libraries take 6 GB.
check-gpu: .venv/check-gpu/installed
	.venv/check-gpu/bin/python -m benchmarks.described_cards

pins: install
	$(PIP) uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --fork-strategy fewest --no-annotate \
		--custom-compile-command "make pins" --extra cuda pyproject.toml requirements/development.txt \
		--output-file requirements/pins.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-deps \
		--custom-compile-command "make pins" --constraint requirements/pins.txt pyproject.toml \
		--output-file requirements/backend.txt

.venv/installed: pyproject.toml requirements/pins.txt
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('FoldStates needs Python 3.11 or later: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	@touch $@

.venv/development: .venv/installed requirements/development.txt
	$(PIP) --requirement requirements/development.txt
	@touch $@

.venv/chimerax/installed: .venv/installed requirements/chimerax.txt
	$(BIN)/python -m venv --clear .venv/chimerax
	.venv/chimerax/bin/pip install --quiet --requirement requirements/chimerax.txt
	.venv/chimerax/bin/pip install --quiet --no-deps chimerax==0.1.71
	@touch $@

.venv/cuda: .venv/installed
	$(PIP) --editable ".[cuda]"
	@touch $@

.venv/check-gpu/installed: .venv/installed
	$(BIN)/python -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --constraint requirements/pins.txt --editable ".[cuda]"
	@touch $@

.venv/colabfold-%/installed: .venv/installed requirements/colabfold-%.txt
	$(BIN)/python -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement requirements/colabfold-$*.txt
	@touch $@

.venv/colabfold-%/cuda: .venv/colabfold-%/installed
	$(@D)/bin/pip install --quiet "jax[cuda12]<0.12"
	@touch $@
