#pragma once

#include <ranges>

#include "stoa/columns/type.h"

namespace stoa {

/// The members of a tuple, the element of an array, or the key and the value of a map.
[[nodiscard]] inline std::span<const Type> parts_of(const Type& type) {
  return (type.id() == TypeId::map ? type.element() : type).children();
}

/// The array, tuple or map `type` with `change(part)` for each of its parts.
template <typename Change>
[[nodiscard]] Type with_parts(const Type& type, const Change& change) {
  std::vector<Type> parts;
  for (const Type& part : parts_of(type)) parts.push_back(change(part));
  if (type.id() == TypeId::array) return Type::array(parts[0]);
  if (type.id() == TypeId::map) return Type::map(parts[0], parts[1]);
  return Type::tuple(std::move(parts), type.member_names() | std::ranges::to<std::vector>());
}

}  // namespace stoa
