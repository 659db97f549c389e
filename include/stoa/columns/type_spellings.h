#pragma once

#include <string>
#include <vector>

namespace stoa {

/// A word that a type may start with.
struct TypeSpelling {
  std::string name;
  bool any_case = false;

  /// Empty unless it is another name of a family.
  std::string alias_of;
};

/// All that Type::parse takes.
[[nodiscard]] std::vector<TypeSpelling> type_spellings();

}  // namespace stoa
