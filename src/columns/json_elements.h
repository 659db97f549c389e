#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <vector>

#include "stoa/columns/packed_object.h"
#include "stoa/columns/value_text.h"

// From parsed JSON to packed values.

namespace stoa {

using JsonElement = simdjson::dom::element;

/// The member of an object that has `key`, if there is one.
[[nodiscard]] std::optional<JsonElement> find_member(JsonElement parent, std::string_view key);

/// Reads elements as one type. Thread-safe.
class ElementPacker {
 public:
  /// What becomes of an element, inside an array or object, that its type cannot hold.
  enum class Misfits : uint8_t { refuse, use_default };

  ElementPacker(const Type& type, const TextOptions& options, Misfits misfits);

  /// Appends the element, or the default for null. False, with nothing appended, if the type cannot hold it.
  [[nodiscard]] bool pack(JsonElement element, Reach reach, std::string& out) const;

  /// For the type JSON: appends the object that `text` spells, or throws.
  void pack_document(std::string_view text, std::string& out) const;

 private:
  [[nodiscard]] bool pack_present(JsonElement element, Reach reach, std::string& out) const;
  [[nodiscard]] bool pack_inner(std::optional<JsonElement> element, std::string& out) const;
  [[nodiscard]] bool pack_scalar(JsonElement element, Reach reach, std::string& out) const;
  [[nodiscard]] bool pack_text(std::string_view text, Reach reach, std::string& out) const;
  [[nodiscard]] bool pack_elements(JsonElement element, std::string& out) const;
  [[nodiscard]] bool pack_pairs(JsonElement element, std::string& out) const;
  [[nodiscard]] bool pack_members(JsonElement element, std::string& out) const;
  [[nodiscard]] bool pack_alternative(JsonElement element, std::string& out) const;

  Type type_;
  TextOptions options_;
  Misfits misfits_;
  std::optional<TextParser> parser_;  ///< For scalars that are not packed.
  std::string whole_default_;
  std::string part_default_;

  /// For the children of a composite, the typed paths of JSON, or the alternatives of a Variant as they are tried.
  std::vector<ElementPacker> children_;
};

/// Collects the leaves of objects. It keeps its memory from one object to the next.
class ObjectPacker {
 public:
  /// `typed` reads the typed paths of `shape`. `depth` counts the arrays around the object.
  struct Rules {
    const JsonShape& shape;
    std::span<const ElementPacker> typed;
    const TextOptions& options;
    size_t depth = 0;
  };

  /// Throws if a path is there twice, or a typed one has a value that does not fit.
  void pack(simdjson::dom::object object, const Rules& rules, std::string& out);

 private:
  /// A path and then its value, in `bytes_`.
  struct Leaf {
    size_t begin;
    size_t middle;
    size_t end;
  };

  void add_members(simdjson::dom::object object, const Rules& rules);
  [[nodiscard]] bool add_typed(simdjson::dom::object parent, simdjson::dom::key_value_pair member, const Rules& rules);

  std::string path_;
  std::string bytes_;
  std::vector<Leaf> leaves_;
  std::vector<JsonEntry> entries_;
};

/// Appends an element that is not null, tagged with the type that suits it. `parent` is the object around it.
void pack_inferred(JsonElement element, const JsonShape& parent, const TextOptions& options, size_t depth,
                   std::string& out);

}  // namespace stoa
