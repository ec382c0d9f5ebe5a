# Shortcuts over CMake. Each installs the Debian packages that it lacks.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PREFIX ?= $(HOME)/.local
FASHION ?= /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
TORCH_PYTHON ?= python3
FUZZ_MINUTES ?= 0
MAKEFLAGS += --no-print-directory

BUILD_PACKAGES = core learn mpi
TEST_PACKAGES = $(basename $(notdir $(wildcard packages/test*.txt)))
CTEST = ctest --output-on-failure --no-tests=error

.PHONY: all configure product install demo bench test test-long sanitize fuzz lint format clean
.PHONY: for-torch test-torch bench-torch bench-python bench-hosts bench-simulated test-arm64

all: configure
	cmake --build $(BUILD) -j $(JOBS)

configure:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)

# Without the tests and benchmarks, or the packages that only they need.
product:
	@scripts/install-packages $(BUILD_PACKAGES)
	cmake -S . -B $(BUILD)-product --log-level=WARNING -DBUILD_TESTING=OFF $(CMAKE_FLAGS)
	cmake --build $(BUILD)-product -j $(JOBS)

install: product
	cmake --install $(BUILD)-product --prefix $(PREFIX)

demo: product
	@scripts/install-packages demo
	$(BUILD)-product/bin/covey nmf $(FASHION) -k 16 -o $(BUILD)-product/fashion

bench: configure
	@scripts/install-packages bench
	bench/collectives/run.py --build $(BUILD) $(BENCH_FLAGS)

bench-simulated:
	@scripts/install-packages core bench-simulated
	bench/simulated/run.py --build $(BUILD)-simulated $(BENCH_FLAGS)

bench-hosts: configure
	@scripts/install-packages bench
	bench/hosts/run.py --build $(BUILD) $(BENCH_FLAGS)

test: all
	cd $(BUILD) && $(CTEST) -LE long

test-long: all
	cd $(BUILD) && $(CTEST) -L long

bench-python: all
	cd $(BUILD) && $(CTEST) -R python-environment
	PYTHONPATH=$(BUILD)/python mpiexec -n 2 $(BUILD)/venv/bin/python bench/python/allreduce.py

# TORCH_PYTHON is an interpreter that has PyTorch, NumPy and pytest.
for-torch:
	@scripts/install-packages core
	cmake -S . -B $(BUILD)-torch --log-level=WARNING -DBUILD_TESTING=OFF -DCOVEY_LEARNERS=OFF \
	    -DCOVEY_MPI=OFF -DCOVEY_PYTHON=ON $(CMAKE_FLAGS) \
	    -DPython_EXECUTABLE="$$($(TORCH_PYTHON) -c 'import sys; print(sys.executable)')"
	cmake --build $(BUILD)-torch -j $(JOBS) --target covey-python

test-torch: for-torch
	PYTHONPATH=$(BUILD)-torch/python $(TORCH_PYTHON) -m pytest -q tests/torch

bench-torch: for-torch
	PYTHONPATH=$(BUILD)-torch/python $(TORCH_PYTHON) -m torch.distributed.run --nproc-per-node 2 \
	    --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 \
	    bench/python/torch_backend.py

test-arm64:
	@scripts/install-packages core arm64
	scripts/unpack-arm64-packages $(BUILD)-arm64/arm64 libcmocka-dev libcmocka0 libpopt-dev libpopt0 \
	    libseccomp-dev libseccomp2
	cmake -S . -B $(BUILD)-arm64 --log-level=WARNING -DCMAKE_TOOLCHAIN_FILE=cmake/arm64.cmake \
	    -DCOVEY_LEARNERS=OFF -DCOVEY_MPI=OFF -DCOVEY_PYTHON=OFF $(CMAKE_FLAGS)
	cmake --build $(BUILD)-arm64 -j $(JOBS) --target conformance
	cd $(BUILD)-arm64 && $(CTEST) -R '^conformance-threads-[235]$$'

sanitize:
	$(MAKE) all BUILD=$(BUILD)-thread CMAKE_FLAGS="$(CMAKE_FLAGS) -DCOVEY_SANITIZE=thread"
	cd $(BUILD)-thread && $(CTEST) -L sanitize
	$(MAKE) all BUILD=$(BUILD)-address CMAKE_FLAGS="$(CMAKE_FLAGS) -DCOVEY_SANITIZE=address,undefined"
	cd $(BUILD)-address && $(CTEST) -L sanitize

# A short seeded run; or FUZZ_MINUTES for each target, or for those named in FUZZ_TARGETS.
fuzz:
	@scripts/install-packages core learn fuzz
	cmake -S . -B $(BUILD)-fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang -DCOVEY_FUZZ=ON \
	    -DCOVEY_SANITIZE=address,undefined,float-cast-overflow -DCMAKE_C_FLAGS_RELEASE=-O1 \
	    -DCOVEY_MPI=OFF $(CMAKE_FLAGS)
	cmake --build $(BUILD)-fuzz -j $(JOBS) --target fuzzers
	/usr/bin/python3 -B tests/fuzz/run.py $(BUILD)-fuzz $(FUZZ_TARGETS) --minutes $(FUZZ_MINUTES)

lint: configure
	@scripts/install-packages lint
	scripts/lint $(BUILD)

format:
	git ls-files '*.c' '*.h' '*.cc' | xargs clang-format -i

clean:
	rm -rf $(BUILD) $(addprefix $(BUILD)-,product thread address fuzz torch arm64 simulated)
