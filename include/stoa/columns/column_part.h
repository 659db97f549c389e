#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stoa/columns/type.h"

namespace stoa {

/// A part of a column that is stored apart from the rest, so that it can be read alone.
struct ColumnPart {
  /// The positions of tuple members, from the outside in.
  std::vector<size_t> members;

  /// Then, if that leads to JSON, perhaps a path in it.
  std::optional<std::string> path;

  /// What is read. At a path that is not typed it is Dynamic, or Nullable(T) for the values that have the type T.
  Type type;
  /// Whether only the lengths of the strings or arrays are read. There is no path then.
  bool lengths = false;

  bool operator==(const ColumnPart&) const = default;
};

}  // namespace stoa
