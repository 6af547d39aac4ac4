PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)

.PHONY: play test test-all test-lowest test-sb3 lint bench race clean

play: $(VENV)/.for-play
	@$(BIN)/bitboard2048 play $(ARGS)

test: $(VENV)/.for-work
	$(BIN)/python -m pytest -n auto --dist worksteal -m "not slow" $(ARGS)

test-all: $(VENV)/.for-work
	$(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

test-lowest: $(VENV)/.for-work
	@mkdir -p build
	$(BIN)/python tools/lowest_versions.py >build/lowest.txt
	$(MAKE) test VENV=build/lowest CONSTRAINTS=build/lowest.txt

# Stable-Baselines3 needs PyTorch, so it gets an environment of its own. Most builds of PyTorch take
# gigabytes: TORCH can name a CPU build, with any options of pip.
test-sb3: build/sb3/.for-sb3
	build/sb3/$(SCRIPTS)/python -m pytest tests/env/with_sb3.py tests/env/test_for_libraries.py $(ARGS)

lint: $(VENV)/.for-work
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.for-work
	$(BIN)/python -m pytest bench $(ARGS)

race: $(VENV)/.for-work
	$(BIN)/python bench/race.py $(ARGS)

clean:
	rm -rf $(VENV) build dist

# Setting up writes to standard error, so that a piped game's output is boards alone.
$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("bitboard2048 needs Python 3.11 or later: try make PYTHON=python3.11")'
	@echo "Setting up $(VENV); this happens once." >&2
	@$(PYTHON) -m venv $(VENV) >&2 </dev/null
	@touch $@

$(VENV)/.for-play: pyproject.toml | $(VENV)/.created
	@$(BIN)/python -m pip install --quiet -e . >&2 </dev/null
	@touch $@

$(VENV)/.for-work: pyproject.toml | $(VENV)/.created
	@$(BIN)/python -m pip install --quiet -e ".[dev]" $(CONSTRAINTS:%=-c %) >&2 </dev/null
	@touch $@ $(VENV)/.for-play

build/sb3/.for-sb3: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/$(SCRIPTS)/python -m pip install --quiet $(TORCH)
	$(@D)/$(SCRIPTS)/python -m pip install --quiet -e ".[sb3]" sb3-contrib hypothesis pytest
	@touch $@
