# Shortcuts over CMake's presets. `make test PRESET=asan` (or tsan) runs the tests under a sanitizer.
PRESET ?= release
CMAKE_FLAGS ?=
SERVER_FLAGS ?=
BENCH_FLAGS ?=

.PHONY: build configure run test test-conda package bench bench-kernels docs lint format clean

build: configure
	cmake --build --preset $(PRESET) --target stoa

configure:
	@tools/install-packages build
	cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_FLAGS) > /dev/null

run package bench bench-kernels docs lint: override PRESET = release

run: build
	build/stoa server --path data $(SERVER_FLAGS)

test: configure
	@tools/install-packages test
	cmake --build --preset $(PRESET) --target stoa unit_tests
	ctest --preset $(PRESET) --parallel $$(nproc)

# Clients that only conda-forge has. This needs micromamba.
test-conda: build
	python3 -m unittest discover --start-directory tests/conda --top-level-directory .

package: build
	@tools/install-packages package
	cd build && cpack

bench: build
	python3 -m benchmarks.race $(BENCH_FLAGS)

bench-kernels: configure
	cmake --build --preset release --target kernel_benchmarks
	build/benchmarks/kernel_benchmarks $(BENCH_FLAGS)

docs: build
	python3 -m tools.function_reference

lint: configure
	@tools/install-packages lint
	python3 -m tools.lint

format:
	@tools/install-packages lint
	python3 -m tools.lint --fix

clean:
	rm -rf build build-asan build-tsan
