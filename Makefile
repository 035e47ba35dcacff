# Each target makes the environment that it needs. Python 3.11 or later: make demo PYTHON=python3.12
PYTHON ?= python3
N ?= 1000

.PHONY: demo test lint

# The main job, in an environment without torch.
demo: .venv/installed
	.venv/bin/echonlos-sim render --object mannequin --n $(N) --out out/demo-$(N)
	.venv/bin/echonlos-sim show out/demo-$(N) --out out/demo.png

test: .venv-dev/installed
	.venv-dev/bin/pytest --numprocesses auto --maxprocesses 8 --dist loadfile

lint: .venv-dev/installed
	.venv-dev/bin/ruff check
	.venv-dev/bin/ruff format --check
	.venv-dev/bin/mypy src

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install --quiet --editable '.[dev]'
	touch $@
