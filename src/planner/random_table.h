#pragma once

#include "stoa/planner/planner.h"

namespace stoa {

struct RandomOptions {
  uint64_t seed = 0;
  uint64_t max_string_bytes = 10;
  uint64_t max_array_size = 10;
};

/// The endless rows of generateRandom(), which depend on the options alone.
[[nodiscard]] ReadTable random_table(const Schema& schema, const RandomOptions& options);

}  // namespace stoa
