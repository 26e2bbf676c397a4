# Short ways into CMake, ctest and pytest. Each installs what it needs and finds missing.

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rushlight
PYTHON := $(CACHE)/python/bin/python
JOBS ?= $(shell nproc)
CPP_FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard \
                                            '*.c' '*.cpp' '*.h' '*.cu' '*.cuh'))
SIMULATED_CUDA := build/release/lib/librushlight_cuda_simulated.so
VULKAN := build/release/lib/librushlight_vulkan.so
UPDATES := tests/models/test_weight_updates.py

BUILD := cmake --build
CTEST := ctest --output-on-failure --no-tests=error --test-dir
PYTEST := PYTHONPATH=build/release/python $(PYTHON) -m pytest
PIP_INSTALL := PIP_ROOT_USER_ACTION=ignore $(PYTHON) -m pip install -q
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CTEST_PARALLEL_LEVEL := $(JOBS)

.NOTPARALLEL:
.PHONY: help deps demo test test-full test-aarch64 test-windows fuzz docs bench gpu-bundle gpu-check \
        lint format clean environment peers configure release

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]/ && NF == 2 { printf "make %-13s %s\n", $$1, $$2 }' Makefile

deps: ## Install the packages that a plain CMake build needs
	@tools/install_packages.sh build mpi vulkan test

demo: ## Classify Fashion-MNIST images with a model exported from PyTorch
	@tools/install_packages.sh build demo
	@test -f build/release/build.ninja || cmake --preset release -DBUILD_TESTING=OFF
	$(BUILD) build/release --target fashion_mnist rushlight_cli
	build/release/bin/fashion_mnist examples/fashion_mnist/fashion_mnist.pt2

test: release ## Run the C++ and Python tests, and some under sanitizers
	$(CTEST) build/release --label-exclude full
	$(PYTEST)
	cmake --preset sanitize-kernels
	$(BUILD) build/sanitize-kernels --target backends_tests autograd_tests runtime_tests
	$(CTEST) build/sanitize-kernels --tests-regex '^(backends.avx512.2|autograd|runtime)$$'

test-full: release test-aarch64 test-windows ## Also: pretrained models, whole conformance, packages, sanitizers
	$(CTEST) build/release
	$(PYTEST) --full
	if test -f $(SIMULATED_CUDA); then $(PYTEST) tests/conformance $(UPDATES) --device simulated; fi
	if test -f $(VULKAN); then $(PYTEST) $(UPDATES) --device vulkan; fi
	cmake --preset sanitize
	$(BUILD) build/sanitize
	$(CTEST) build/sanitize --label-exclude full
	cmake --preset tsan
	$(BUILD) build/tsan --target core_tests autograd_tests runtime_tests data_tests compile_tests
	$(CTEST) build/tsan --tests-regex '^(core|autograd|runtime|data|compile)$$'

test-aarch64: environment ## Cross-build for Arm, and run the C++ tests and two models under qemu
	@tools/install_packages.sh aarch64
	tools/cross_dependencies.sh aarch64 build/aarch64-root
	cmake --preset aarch64
	$(BUILD) build/aarch64 --target rushlight_cli backends_tests ops_tests runtime_tests capi_tests
	$(CTEST) build/aarch64 --tests-regex '^(backends.default.2|ops|runtime|capi)$$'
	$(PYTEST) --platforms tests/test_platforms.py -k aarch64

test-windows: environment ## Cross-build with MinGW, and run the C example under Wine
	@tools/install_packages.sh windows
	tools/cross_dependencies.sh windows build/windows-root
	cmake --preset windows
	$(BUILD) build/windows
	$(PYTEST) --platforms tests/test_platforms.py -k windows

fuzz: configure ## Fuzz each parser for ten minutes (FUZZ="graph --seconds 60" chooses)
	@tools/install_packages.sh fuzz
	$(BUILD) build/release --target blind_fuzzer
	cmake --preset fuzz
	$(BUILD) build/fuzz --target fuzzers
	PYTHONPATH=.:tests $(PYTHON) -m fuzz --jobs $(JOBS) $(FUZZ)

docs: configure ## Write the API reference to build/docs/html
	@tools/install_packages.sh docs
	doxygen docs/Doxyfile

bench: release peers ## Run the benchmarks, beside PyTorch and other runtimes
	$(PYTHON) -m bench.models
	$(PYTHON) -m bench.int8
	$(PYTHON) -m bench.bfloat16
	$(PYTHON) -m bench.startup
	$(PYTHON) -m bench.language
	$(PYTHON) -m bench.gemm
	PYTHONPATH=build/release/python $(PYTHON) -m bench.operators
	$(PYTHON) -m bench.training
	$(PYTHON) -m bench.distributed
	$(PYTHON) -m bench.vulkan
	$(PYTHON) -m bench.lightness

gpu-bundle: environment ## Pack the dependencies of gpu-check, for a machine with no network
	tools/gpu_bundle.sh $(PYTHON) build/gpu-bundle.tar.gz

gpu-check: ## With a GPU and PyTorch: build, test and benchmark CUDA (PIECES="build kernels" or all)
	python3 tools/gpu_check.py $(PIECES)

lint: configure ## Check formatting, Python's types, and changed C++ files (BASE=commit or all)
	@tools/install_packages.sh lint
	@clang-format-19 --dry-run --Werror $(CPP_FILES)
	tools/lint_workflows.sh $(CACHE)/actionlint
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy --cache-dir $(CACHE)/mypy
	$(BUILD) build/release --target unicode_tables
	$(PYTHON) tools/tidy.py --build build/release --cache $(CACHE)/tidy --jobs $(JOBS) --base '$(BASE)'

format: environment ## Format the C++ and Python sources
	@tools/install_packages.sh lint
	@clang-format-19 -i $(CPP_FILES)
	$(PYTHON) -m ruff check --select I --fix
	$(PYTHON) -m ruff format

clean: ## Remove the build folders
	rm -rf build

environment:
	@tools/install_packages.sh build mpi vulkan vulkan_test demo test packages
	@tools/install_python.sh $(CACHE)/python

peers: environment
	$(PIP_INSTALL) -r bench/requirements.txt
	$(PIP_INSTALL) --no-deps openvino ncnn pnnx

configure: environment
	cmake --preset release -DBUILD_TESTING=ON -DRUSH_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON)

release: configure
	$(BUILD) build/release
