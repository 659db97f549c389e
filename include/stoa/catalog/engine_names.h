#pragma once

#include <string>
#include <vector>

namespace stoa {

/// The table engines that keep rows.
[[nodiscard]] std::vector<std::string> storing_engine_names();

}  // namespace stoa
