#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "encoding/block_list.h"
#include "stoa/base/buffer.h"

// What the encoder and the decoder of number blocks agree on. docs/storage-format.md has the layouts.
namespace stoa {

/// The first byte of a block.
enum class Scheme : uint8_t {
  constant,
  packed,      ///< Bit-packed distances from a base, over a common divisor; outliers are patched in.
  delta,       ///< The differences between neighbours.
  runs,        ///< A value for each run, and where the runs end.
  dictionary,  ///< The distinct values, and an index for each row.
  scaled,      ///< Floats that are integers over a power of ten.
  halves,      ///< 128-bit integers as their low and high halves.
};

/// The encoder nests no deeper.
inline constexpr int max_scheme_depth = 8;

/// From this many runs on, their ends are a bitmap instead of a list.
inline constexpr size_t bitmap_runs = 160;

/// Room on the stack for the values of a block.
template <typename T>
using Scratch = std::array<T, block_values + (buffer_padding / sizeof(T))>;

/// All are exact as doubles, and up to 1e10 as floats.
inline constexpr std::array powers_of_ten = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10};

/// Adding a small integer to the bits of this float adds it to the value: a conversion that every SIMD unit has.
template <typename Float>
inline constexpr Float integer_carrier = sizeof(Float) == 8 ? 0x1.8p52 : 0x1.8p23;

/// `integer / power`, given `1 / power`. One step of correction makes the product exactly that (Markstein, 1990).
template <typename Float>
[[nodiscard]] Float divide_by_power(Float integer, Float power, Float inverse) {
  const Float near = integer * inverse;
  return std::fma(std::fma(-near, power, integer), inverse, near);
}

}  // namespace stoa
