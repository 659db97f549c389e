#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "stoa/columns/vector.h"

// Hashes for tables in memory. They may change between versions: never store or show them.
namespace stoa {

/// Multiplies, and folds the high half of the product onto the low one.
[[nodiscard]] inline uint64_t hash_mix(uint64_t a, uint64_t b) {
  const UInt128 product = static_cast<UInt128>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

/// The hash of `word` after those that gave `seed`.
[[nodiscard]] inline uint64_t hash_word(uint64_t word, uint64_t seed = 0) {
  return hash_mix(word ^ seed ^ 0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93;
}

[[nodiscard]] uint64_t hash_bytes(std::string_view bytes);

/// A hash of each row of `columns` together, whatever their shapes. Another `seed` gives unrelated hashes.
[[nodiscard]] Buffer<uint64_t> hash_rows(std::span<const Vector> columns, size_t rows, uint64_t seed = 0);

/// Each row as one string, such that rows are equal exactly if their strings are. NULL equals NULL, and floats are
/// equal by their bits. For keys that are arrays or tuples.
[[nodiscard]] Vector serialize_rows(const Type& type, const Vector& vector);

/// Undoes serialize_rows.
[[nodiscard]] Vector deserialize_rows(const Type& type, const Vector& strings);

}  // namespace stoa
