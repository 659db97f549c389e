#pragma once

namespace stoa {

using Int128 = __int128;
using UInt128 = unsigned __int128;

/// Requires: exponent <= 38.
[[nodiscard]] constexpr Int128 power_of_ten(unsigned exponent) {
  Int128 result = 1;
  for (unsigned i = 0; i < exponent; ++i) result *= 10;
  return result;
}

}  // namespace stoa
