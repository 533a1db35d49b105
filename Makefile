# `make run` and `make test` each set up .venv first. ARGS goes to snakemake or pytest.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run setup test test-fast test-slurm lint format bench

# Without ARGS: the default study, with the live view and its finding in place of Snakemake's log.
run: setup
	$(if $(ARGS),snakemake $(ARGS),gengap run config/config.yaml)

setup: .venv/.requirements

test: .venv/.requirements-dev lint
	pytest --ignore tests/slurm --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# The unit tests, for use while working.
test-fast: .venv/.requirements-dev
	pytest @tests/fast.txt --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# Starts a two-node Slurm on this machine, which takes root and Debian's packages.
test-slurm: .venv/.requirements-dev
	pytest tests/slurm $(ARGS)

# SLURM_CONF keeps Snakemake from waiting on a test cluster that is starting or stopping.
lint: .venv/.requirements-dev
	ruff check .
	ruff format --check .
	mypy
	lint-imports
	snakefmt --check Snakefile workflow
	SLURM_CONF=/dev/null snakemake --lint

format: .venv/.requirements-dev
	ruff check --fix .
	ruff format .
	snakefmt Snakefile workflow

bench: export PYTHONPATH := $(CURDIR)/.peers
bench: .peers/.requirements
	python benchmarks/evaluation.py
	python benchmarks/stepping.py
	python benchmarks/robot.py
	python benchmarks/training.py
	python benchmarks/simba.py
	python benchmarks/rltools_peer.py
	python benchmarks/studies.py
	python benchmarks/analysis.py

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; v = sys.version_info[:2]; sys.exit(0 if v in [(3, 11), (3, 12)] else "gengap needs Python 3.11 or 3.12, not %d.%d: try make PYTHON=python3.12" % v)'
	$(PYTHON) -m venv $(@D)

.venv/.requirements: envs/requirements.txt pyproject.toml | .venv/pyvenv.cfg
	.venv/bin/python -m pip install --quiet --requirement $< --editable .
	@touch $@

.venv/.requirements-dev: envs/requirements-dev.txt .venv/.requirements
	.venv/bin/python -m pip install --quiet --requirement $<
	@touch $@

.peers/.requirements: benchmarks/requirements.txt .venv/.requirements
	.venv/bin/python -m pip install --quiet --no-deps --upgrade --target $(@D) --requirement $<
	@touch $@
