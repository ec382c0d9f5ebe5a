# Shortcuts over CMake. Each installs the Debian packages that it lacks.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FASHION ?= /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
MAKEFLAGS += --no-print-directory

BUILD_PACKAGES = $(basename $(notdir $(wildcard packages/core.txt packages/learn.txt packages/mpi.txt)))
TEST_PACKAGES = $(basename $(notdir $(wildcard packages/test*.txt)))
CTEST = ctest --output-on-failure --no-tests=error

.PHONY: all configure demo bench test test-long sanitize lint format clean

all: configure
	cmake --build $(BUILD) -j $(JOBS)

configure:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)

demo: configure
	@scripts/install-packages demo
	cmake --build $(BUILD) -j $(JOBS) --target covey-command
	$(BUILD)/bin/covey nmf $(FASHION) -k 16 -o $(BUILD)/fashion

bench: configure
	@scripts/install-packages bench
	bench/collectives/run.py --build $(BUILD) $(BENCH_FLAGS)

test: all
	cd $(BUILD) && $(CTEST) -LE long

test-long: all
	cd $(BUILD) && $(CTEST) -L long

sanitize:
	$(MAKE) all BUILD=$(BUILD)-thread CMAKE_FLAGS="$(CMAKE_FLAGS) -DCOVEY_SANITIZE=thread"
	cd $(BUILD)-thread && $(CTEST) -L sanitize
	$(MAKE) all BUILD=$(BUILD)-address CMAKE_FLAGS="$(CMAKE_FLAGS) -DCOVEY_SANITIZE=address,undefined"
	cd $(BUILD)-address && $(CTEST) -L sanitize

lint: configure
	@scripts/install-packages lint
	scripts/lint $(BUILD)

format:
	git ls-files '*.c' '*.h' '*.cc' | xargs clang-format -i

clean:
	rm -rf $(BUILD) $(BUILD)-thread $(BUILD)-address
