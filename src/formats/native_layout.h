#pragma once

#include "formats/binary.h"

// What the reader and the writer of Native's columns agree on. A column is the prefixes of all its parts, and then
// their data.

namespace stoa::native_layout {

inline constexpr uint64_t key_version = 1;
inline constexpr uint64_t keys_follow = 0x600;  // The low byte adds the logarithm of the width of an index.

/// A Variant with a byte for each row.
inline constexpr uint64_t variant_version = 0;

// The prefix of Dynamic: a limit, a count and the names of the types; then a Variant of those and SharedVariant.
// Version 2 has no limit.
inline constexpr uint64_t dynamic_with_limit = 1;

// The prefix of JSON: a limit, a count and the names of the dynamic paths. Its parts are the typed paths, the dynamic
// ones, and a map of all others. Version 2 has no limit.
inline constexpr uint64_t json_with_limit = 0;
inline constexpr uint64_t json_as_strings = 1;

/// For both: no limit, and nothing kept apart. A Dynamic then has an index for each row, which is past the last type
/// for NULL.
inline constexpr uint64_t flattened = 3;

/// The bytes of an index up to `largest`.
[[nodiscard]] constexpr size_t index_width(size_t largest) {
  if (largest > UINT16_MAX) return sizeof(uint32_t);
  return largest > UINT8_MAX ? sizeof(uint16_t) : sizeof(uint8_t);
}

/// Where SharedVariant stands among the `types` of a Dynamic, which are ordered by name. It holds the values of all
/// other types, each as a string with its RowBinary form.
[[nodiscard]] inline size_t shared_position(std::span<const Type> types) {
  return std::ranges::count_if(types, [](const Type& type) { return type.name() < "SharedVariant"; });
}

}  // namespace stoa::native_layout
