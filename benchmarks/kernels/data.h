#pragma once

#include <benchmark/benchmark.h>

#include <cmath>

#include "stoa/columns/builder.h"
#include "stoa/columns/hash.h"

// The columns that the kernels are timed on.
namespace stoa {

inline constexpr size_t benchmark_rows = 1 << 20;

/// `make(row)` for each row.
template <typename Make>
Vector generate(const Type& type, const Make& make) {
  VectorBuilder values(type);
  for (size_t row = 0; row < benchmark_rows; ++row) values.push(make(row));
  return values.finish();
}

/// From 1 to `top`, small numbers far more often than large ones.
inline uint64_t skewed(uint64_t seed, double top) {
  return static_cast<uint64_t>(std::pow(top, static_cast<double>(hash_word(seed)) / 0x1p64));
}

struct Sample {
  Type type;
  Vector values;
};

template <typename Make>
Sample sample(TypeId type, const Make& make) {
  return {.type = type, .values = generate(type, make)};
}

inline Sample latencies() {
  return sample(TypeId::uint32, [](size_t row) { return hash_word(row) % 4000; });
}

inline Sample timestamps() {
  return sample(TypeId::int64, [](size_t row) { return (row * 500) + (hash_word(row) % 400); });
}

inline Sample visitors() {
  return sample(TypeId::uint64, [](size_t row) { return hash_word(row / 4); });
}

inline Sample prices() {
  return sample(TypeId::float64, [](size_t row) { return static_cast<double>(hash_word(row) % 10000) / 100; });
}

inline Sample urls() {
  return sample(TypeId::string, [](size_t row) {
    return fmt::format("https://shop{}.example.com/catalog/item-{}.html", skewed(row, 300), skewed(~row, 1e6));
  });
}

inline Sample log_lines() {
  return sample(TypeId::string, [](size_t row) {
    return fmt::format("level=info request={:x} path=/v1/cart/{} took={}ms", hash_word(row), skewed(row, 1e4),
                       skewed(~row, 900));
  });
}

inline void count_rows(benchmark::State& state, size_t rows = benchmark_rows) {
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(rows));
}

}  // namespace stoa
