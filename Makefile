PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint setup gpu qualify faults figures bench model hrrp-model ship-model constraints

demo: .venv/has-base
	$(BIN)/seastare warm
	$(BIN)/seastare demo

# Many tests wait on live runs, so it takes three to fill two cores. The long files go first.
test: .venv/has-dev
	$(BIN)/seastare warm
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

lint: .venv/has-train
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright

setup: .venv/has-all
	$(BIN)/seastare warm

# On a machine with an NVIDIA GPU. The first line fails without one, where the tests would skip.
gpu: .venv/has-all
	$(BIN)/seastare features calm --stop 2 --device cuda --out build/gpu.npz --overwrite
	$(BIN)/pytest -q -n 4 tests/unit/features tests/unit/classify -k "gpu or cuda or train"
	for device in cuda cpu; do \
		$(BIN)/seastare bench --cells 16384 --seconds 8 --live-seconds 0 --device $$device || exit; \
	done

# One table over radars, seas and nuisances: docs/qualifying.md. ROWS picks rows or groups.
qualify: .venv/has-base
	OMP_NUM_THREADS=1 $(BIN)/python -m seastare.tools.qualify --out build/qualify $(ROWS)

faults: .venv/has-dev
	$(BIN)/pytest -m '' -s -q tests/figures/test_faults_long.py tests/system/test_faults.py \
		tests/system/test_signal_faults.py tests/system/test_fuzz.py tests/system/test_hosts.py

# The long runs behind docs/figures.md.
figures: .venv/has-train
	$(BIN)/pytest -m figures -s -q

bench: .venv/has-base
	$(BIN)/seastare bench

model: .venv/has-base
	rm -f configs/models/detector-*.json
	for ghz in 1.3 3 5.6 9.39 22; do for seconds in 0.512 0.256; do \
		$(BIN)/seastare train --simulated --rf-ghz $$ghz --window-s $$seconds \
			--out configs/models || exit; \
	done; done
	$(BIN)/python -m seastare.stages.model.channels

hrrp-model: .venv/has-train
	$(BIN)/seastare hrrp simulate --hulls varied --count 58000 --out build/vessels.npz --overwrite
	$(BIN)/seastare hrrp train build/vessels.npz --config vessels \
		--out configs/models/hrrp.zip --overwrite

ship-model: .venv/has-train
	rm -rf build/chips
	$(BIN)/seastare ship simulate --hulls varied --count 13200 --out build/chips
	$(BIN)/seastare ship train build/chips --config vessels --out configs/models/ship.zip --overwrite

# NVIDIA's libraries are left free, since a CUDA build of torch pins its own.
constraints: .venv/has-all
	$(BIN)/python -m pip list --format=freeze --exclude-editable --exclude pip \
		| sed -E 's/\+.*//; /^(nvidia|cuda)-/d' > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "seastare needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

EXTRAS_dev := [dev,cluster]
EXTRAS_train := [dev,cluster,train]
EXTRAS_all := [dev,cluster,train,gpu]
INCLUDES_dev := base
INCLUDES_train := base dev
INCLUDES_all := base dev train
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.$(EXTRAS_$*)'
	$(BIN)/python -m compileall -q configs pipeline stages tools
	touch $@ $(INCLUDES_$*:%=.venv/has-%)
