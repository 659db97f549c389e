#pragma once

#include "formats/parquet/metadata.h"

namespace stoa::parquet {

/// Where a field stands among optional and repeated ones. A leaf's values come with two levels each: how many of the
/// optional and repeated fields above it are there, and at which of the lists above it a new element starts.
struct Levels {
  uint8_t definition = 0;  ///< The level from which the field is there.
  uint8_t repetition = 0;  ///< The lists that it is in.
  uint8_t slot = 0;        ///< The definition level from which the innermost of those lists has an element.

  [[nodiscard]] bool nullable() const { return definition > slot; }

  [[nodiscard]] Levels in_list() const {
    const auto inner = static_cast<uint8_t>(definition + 1);
    return {.definition = inner, .repetition = static_cast<uint8_t>(repetition + 1), .slot = inner};
  }
};

/// A field, with the format's several spellings of lists and maps resolved.
struct Node {
  enum class Kind : uint8_t { leaf, tuple, array, map };

  Kind kind = Kind::leaf;
  Element element;
  Levels levels;
  size_t chunk = 0;            ///< Of a leaf: its place in a row group.
  std::vector<Node> children;  ///< As those of a Type.
};

/// The file's columns. Throws unless each row group has a chunk for each leaf.
[[nodiscard]] std::vector<Node> columns_of(const Footer& footer);

/// Throws if Stoa has no such type.
[[nodiscard]] Type type_of(const Node& node);

/// What the values of a leaf decode to on their way to `wanted`: never Nullable, and String for JSON.
[[nodiscard]] Type decoded_type(const Element& leaf, const Type& wanted = {});

/// How values of a scalar type are stored. Throws if they cannot be.
[[nodiscard]] Element leaf_for(const Type& type);

}  // namespace stoa::parquet
