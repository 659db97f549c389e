#include "data.h"
#include "encoding/encoded_in_memory.h"

namespace stoa {
namespace {

void encode(benchmark::State& state, Sample (*make)()) {
  const auto [type, values] = make();
  for ([[maybe_unused]] auto _ : state) {
    const EncodedInMemory stored(type, {&values, 1}, {.effort = Effort::full});
    state.counters["bits_per_row"] = 8.0 * static_cast<double>(stored.size()) / benchmark_rows;
  }
  count_rows(state);
}

void decode(benchmark::State& state, Sample (*make)()) {
  const auto [type, values] = make();
  const EncodedInMemory stored(type, {&values, 1}, {.effort = Effort::full});
  const auto reader = stored.open();
  for ([[maybe_unused]] auto _ : state) {
    for (size_t row = 0; row < benchmark_rows; row += batch_rows) {
      benchmark::DoNotOptimize(reader->read(row, batch_rows, nullptr));
    }
  }
  count_rows(state);
}

void decode_dictionary(benchmark::State& state) {
  const auto [type, values] = urls();
  const EncodedInMemory stored(type, {&values, 1}, {.effort = Effort::full});
  const auto dictionary = stored.open()->dictionary();
  constexpr size_t slice = 2048;
  for ([[maybe_unused]] auto _ : state) {
    for (size_t code = 0; code + slice <= dictionary->size(); code += slice) {
      benchmark::DoNotOptimize(dictionary->slice(code, slice));
    }
  }
  count_rows(state, dictionary->size() / slice * slice);
}

BENCHMARK_CAPTURE(encode, latencies, latencies);
BENCHMARK_CAPTURE(encode, timestamps, timestamps);
BENCHMARK_CAPTURE(encode, visitors, visitors);
BENCHMARK_CAPTURE(encode, prices, prices);
BENCHMARK_CAPTURE(encode, urls, urls);
BENCHMARK_CAPTURE(encode, log_lines, log_lines);
BENCHMARK_CAPTURE(decode, latencies, latencies);
BENCHMARK_CAPTURE(decode, timestamps, timestamps);
BENCHMARK_CAPTURE(decode, visitors, visitors);
BENCHMARK_CAPTURE(decode, prices, prices);
BENCHMARK_CAPTURE(decode, urls, urls);
BENCHMARK_CAPTURE(decode, log_lines, log_lines);
BENCHMARK(decode_dictionary);

}  // namespace
}  // namespace stoa
