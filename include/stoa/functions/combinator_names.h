#pragma once

#include <string_view>
#include <vector>

namespace stoa {

/// The suffixes that the name of an aggregate function may take.
[[nodiscard]] std::vector<std::string_view> combinator_names();

}  // namespace stoa
