# For a machine with no ROS installation: everything, ROS included, goes into .venv.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

# Nothing started from here may find a real cell.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST

.PHONY: setup demo test lint bench

setup: $(READY)

.venv/installed: setup.cfg requirements.lock
	@test -z "$$ROS_DISTRO" || { echo "ROS $$ROS_DISTRO is sourced: build with colcon (docs/install.md), or use a clean shell."; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint requirements.lock --editable ".[cad,camera,plots,sim,train,ros,dev]"
	touch $@

$(READY): .venv/installed tools/build_interfaces.py $(wildcard msg/* srv/* standins/*/*/*)
	$(BIN)/python tools/build_interfaces.py
	touch $@

demo: $(READY)
	$(BIN)/jenga demo --out out

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

DATA ?= ../shared
# The peers' OpenCV cannot share an environment with ours.
.venv/peers: $(READY)
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet open3d-cpu small_gicp opencv-contrib-python-headless

bench: .venv/peers
	$(BIN)/python benchmarks/run.py $(DATA)
