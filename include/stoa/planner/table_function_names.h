#pragma once

#include <string>
#include <vector>

namespace stoa {

[[nodiscard]] std::vector<std::string> table_function_names();

}  // namespace stoa
