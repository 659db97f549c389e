#pragma once

#include <cstdint>

namespace stoa {

/// How hard an encoder looks for the smallest form. One decoder reads both.
enum class Effort : uint8_t {
  light,  ///< For rows that a merge will soon write again.
  full,
};

}  // namespace stoa
