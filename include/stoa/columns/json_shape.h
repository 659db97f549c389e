#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/columns/type.h"

namespace re2 {
class RE2;
}

namespace stoa {

inline constexpr size_t default_dynamic_types = 32;
inline constexpr size_t default_dynamic_paths = 1024;

/// The parameters of a JSON type. Type::json sorts the lists and fills in the last two members.
struct JsonShape {
  size_t max_dynamic_paths = default_dynamic_paths;
  size_t max_dynamic_types = default_dynamic_types;
  Schema typed_paths;
  std::vector<std::string> skipped_paths;
  std::vector<std::string> skipped_patterns;

  std::vector<std::shared_ptr<const re2::RE2>> compiled_patterns;

  /// The packed object that has only the defaults of the typed paths.
  std::string empty_object;

  /// Checks the parameters and derives the rest from them.
  void complete();

  /// Null if `path` has no declared type.
  [[nodiscard]] const Field* find_typed(std::string_view path) const;
  [[nodiscard]] bool skips(std::string_view path) const;

  /// Of the objects in an array at a dynamic path.
  [[nodiscard]] JsonShape nested() const {
    return {.max_dynamic_paths = max_dynamic_paths / 4, .max_dynamic_types = max_dynamic_types / 2};
  }

  bool operator==(const JsonShape& other) const;
};

/// Whether `path` lies inside the object at `parent`.
[[nodiscard]] inline bool is_below(std::string_view path, std::string_view parent) {
  return path.size() > parent.size() && path[parent.size()] == '.' && path.starts_with(parent);
}

}  // namespace stoa
