#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace stoa {

/// The narrowest thing that a privilege can be granted on, or the thing that it is granted on.
enum class GrantLevel : uint8_t { global, database, table, column };

/// A set of single privileges. A name may stand for a group of them, as ALTER does.
using Privileges = std::bitset<128>;

/// By a name or an alias, in any letter case. Throws if there is none.
[[nodiscard]] Privileges privileges_named(std::string_view name);

/// Those that can be granted on a thing of this level.
[[nodiscard]] Privileges privileges_on(GrantLevel level);

/// The fewest names that stand for `privileges` on a thing of this level.
[[nodiscard]] std::vector<std::string_view> names_of(Privileges privileges, GrantLevel level);

struct PrivilegeDescription {
  std::string_view name;

  /// Empty for ALL.
  std::string_view group;

  /// Of a group, it means nothing.
  GrantLevel level = GrantLevel::global;

  /// With commas between.
  std::string_view aliases;
};

/// Each group comes before its members.
[[nodiscard]] std::span<const PrivilegeDescription> all_privileges();

}  // namespace stoa
