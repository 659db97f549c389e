#pragma once

#include <string>
#include <string_view>
#include <vector>

// Paths, keys and addresses that stand for several.
namespace stoa {

/// What comes before the first `*`, `?` or brace.
[[nodiscard]] inline std::string_view fixed_start(std::string_view path) {
  return path.substr(0, path.find_first_of("*?{"));
}

[[nodiscard]] inline bool is_pattern(std::string_view path) { return fixed_start(path).size() < path.size(); }

/// The texts that a pattern with `{a,b}` and `{1..9}` stands for. Throws if they are too many.
[[nodiscard]] std::vector<std::string> without_braces(std::string_view pattern);

}  // namespace stoa
