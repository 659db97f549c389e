#pragma once

#include <cstddef>
#include <cstdint>

// The SIMD kernels of the number encodings, for unsigned T of up to 64 bits. They read and write up to 64 bytes past
// the end of their arrays.
namespace stoa {

/// Bit-packed values are dealt out in turn to the lanes of words of this many bytes, and each lane is filled from its
/// low bits up. So one shift unpacks a whole word of values, whatever their width.
inline constexpr size_t packed_word_bytes = 64;

template <typename T>
[[nodiscard]] constexpr size_t packed_size(size_t count, unsigned width) {
  const size_t lanes = packed_word_bytes / sizeof(T);
  const size_t bits_in_lane = (count + lanes - 1) / lanes * width;
  return (bits_in_lane + (8 * sizeof(T)) - 1) / (8 * sizeof(T)) * packed_word_bytes;
}

template <typename T>
struct Lanes {
  /// Writes packed_size() bytes. Requires: each value, and each up to the next whole word, has at most `width` bits.
  static void pack(const T* values, size_t count, unsigned width, char* out);

  /// Adds `base` to each value.
  static void unpack(const char* packed, size_t count, unsigned width, T base, T* out);

  /// Repeats each of `values` until a place whose bit in `run_ends` is set.
  static void expand_runs(const T* values, const uint8_t* run_ends, size_t count, T* out);

  /// Replaces each value with the sum of `first` and all values up to it.
  static void accumulate(T first, size_t count, T* values);

  /// Replaces each value with the entry of `table` that it names. Requires: all are below `entries`.
  static void look_up(const T* table, size_t entries, size_t count, T* values);
};

}  // namespace stoa
