# Each target makes its own virtual environment, with only what it needs.
PYTHON ?= python3
# The authors' ppt_data_cvct.RData, if you have it: make leaderboard DATA=path
DATA ?=
WITH_DATA = $(if $(DATA),--data "$(DATA)")

# INSTALLER=uv fetches the libraries side by side, which is several times as fast. It does not read pip's settings.
INSTALLER ?= pip
INSTALL_pip = pip install --no-compile
INSTALL_uv = uv pip install

EXTRAS_demo =
EXTRAS_dev = [dev]
EXTRAS_benchmark = [benchmark]

.PHONY: demo test lint docs pictures leaderboard benchmark
.PRECIOUS: .venv-%/ready

demo: .venv-demo/ready
	.venv-demo/bin/ouagents compare

test: .venv-dev/ready
	.venv-dev/bin/pytest -n auto --maxprocesses 4

lint: .venv-dev/ready
	.venv-dev/bin/ruff check
	.venv-dev/bin/ruff format --check
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports

docs: .venv-dev/ready
	.venv-dev/bin/python docs/make_task_pages.py
	.venv-dev/bin/python docs/make_site.py

pictures: .venv-dev/ready
	.venv-dev/bin/python docs/make_pictures.py

leaderboard: .venv-dev/ready
	.venv-dev/bin/python docs/make_leaderboard.py $(WITH_DATA)

benchmark: .venv-benchmark/ready
	.venv-benchmark/bin/python benchmarks/run.py --write $(WITH_DATA)

.venv-%/ready: pyproject.toml .python-version
	$(PYTHON) -m venv .venv-$*
	$(if $(filter uv,$(INSTALLER)),.venv-$*/bin/python -m pip install --quiet uv)
	.venv-$*/bin/python -m $(INSTALL_$(INSTALLER)) --quiet --editable ".$(EXTRAS_$*)"
	touch $@
