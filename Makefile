# Shortcuts over CMake's presets. `make test PRESET=asan` (or tsan) runs the tests under a sanitizer.
PRESET ?= release
CMAKE_FLAGS ?=
SERVER_FLAGS ?=
BENCH_FLAGS ?=
FUZZ_SECONDS ?= 600

.PHONY: build configure run test test-conda torture fuzz package bench bench-functions bench-requests bench-kernels docs lint format clean

build: configure
	cmake --build --preset $(PRESET) --target stoa

configure:
	@tools/install-packages build
	cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_FLAGS) > /dev/null

run torture package bench bench-functions bench-requests bench-kernels docs lint: override PRESET = release

run: build
	build/stoa server --path data $(SERVER_FLAGS)

test: configure
	@tools/install-packages test
	cmake --build --preset $(PRESET) --target stoa unit_tests
	ctest --preset $(PRESET) --parallel $$(nproc)

# Clients and servers that only conda-forge has. This needs micromamba.
test-conda: build
	python3 -m unittest discover --start-directory tests/conda --top-level-directory .

# The long forms of the tests in docs/reliability.md. With the fuzzers they take about three hours on 2 cores.
torture: build fuzz
	cmake --build --preset release --target test_engine test_mutations
	STOA_TEST_SCALE=100 build/tests/test_mutations
	STOA_TEST_SCALE=27 build/tests/test_engine --gtest_filter='PowerCut.*:Faults.*'
	STOA_TEST_SCALE=21 python3 -m unittest tests.integration.test_answers
	STOA_TEST_SCALE=20 python3 -m unittest tests.integration.test_overload.MixedLoadTest
	STOA_TEST_SCALE=20 python3 -m unittest tests.integration.test_cluster_faults
	STOA_TEST_SCALE=20 python3 -m unittest discover --start-directory tests/torture --top-level-directory .

# What a fuzzer has learnt, its log and any input that fails stay in build-fuzz/corpus. Leaks are looked for at the
# end only: in between, a thread that is ending passes for one.
fuzz:
	@tools/install-packages fuzz
	$(MAKE) configure PRESET=fuzz
	cmake --build --preset fuzz --target fuzz
	mkdir -p build-fuzz/corpus
	cd build-fuzz/corpus && export ASAN_OPTIONS=detect_stack_use_after_return=0:malloc_context_size=3 \
	  UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 && \
	  ../tests/fuzz | xargs --max-procs $$(nproc) -I {} sh -c \
	  '../tests/fuzz {} {} -max_total_time=$(FUZZ_SECONDS) -entropic=0 -detect_leaks=0 -timeout=30 -artifact_prefix={}- 2> {}.log && tail -1 {}.log'

package: build
	@tools/install-packages package
	cd build && cpack

bench: build
	python3 -m benchmarks.race $(BENCH_FLAGS)

bench-functions: build
	python3 -m benchmarks.functions $(BENCH_FLAGS)

bench-requests: build
	@tools/install-packages bench
	python3 -m benchmarks.small_requests $(BENCH_FLAGS)

bench-kernels: configure
	cmake --build --preset release --target kernel_benchmarks
	build/benchmarks/kernel_benchmarks $(BENCH_FLAGS)

docs: build
	python3 -m tools.function_reference
	python3 -m benchmarks.chart

lint: configure
	@tools/install-packages lint
	python3 -m tools.lint

format:
	@tools/install-packages lint
	python3 -m tools.lint --fix

clean:
	rm -rf build build-asan build-fuzz build-tsan
