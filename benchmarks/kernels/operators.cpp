#include "data.h"
#include "stoa/base/settings.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/selection.h"
#include "stoa/execution/execute.h"

namespace stoa {
namespace {

/// Keeps the given percentage of the rows.
void filter(benchmark::State& state) {
  const Vector values = latencies().values;
  const Vector flags =
      generate(TypeId::uint8, [&](size_t row) { return std::cmp_less(hash_word(~row) % 100, state.range(0)); });
  for ([[maybe_unused]] auto _ : state) {
    for (size_t row = 0; row < benchmark_rows; row += batch_rows) {
      benchmark::DoNotOptimize(values.slice(row, batch_rows).filter(Selection::where(flags.slice(row, batch_rows))));
    }
  }
  count_rows(state);
}

void sort(benchmark::State& state, Sample (*make)()) {
  const SortColumn column{.values = make().values};
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(sort_rows({&column, 1}, benchmark_rows));
  count_rows(state);
}

/// SELECT key, count() GROUP BY key, on one thread.
void group(benchmark::State& state, Sample (*make)()) {
  const Sample keys = make();
  const Settings settings;
  const AggregateCall count = make_aggregate("count", {}, {}, {.settings = settings, .zone = TimeZone::utc()});
  const auto open = [&](QueryControl&) { return source_of({Batch{.columns = {keys.values}, .rows = benchmark_rows}}); };
  const Plan plan{.step = step::Aggregate{.keys = {make_column(0, keys.type)}, .aggregates = {count}},
                  .inputs = {Plan{.step = step::Read{.open = open}, .schema = {{"key", keys.type}}}}};
  QueryControl control;
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(collect(plan, {.control = control}));
  count_rows(state);
}

BENCHMARK(filter)->Arg(1)->Arg(50)->Arg(95);
BENCHMARK_CAPTURE(sort, latencies, latencies);
BENCHMARK_CAPTURE(sort, visitors, visitors);
BENCHMARK_CAPTURE(sort, urls, urls);
BENCHMARK_CAPTURE(group, latencies, latencies);
BENCHMARK_CAPTURE(group, visitors, visitors);
BENCHMARK_CAPTURE(group, urls, urls);

}  // namespace
}  // namespace stoa
