#pragma once

#include <memory>
#include <vector>

#include "stoa/columns/packed.h"
#include "stoa/columns/value_text.h"

// What TextWriter and TextParser do with Variant, Dynamic and JSON.

namespace stoa {

class ElementPacker;

class PackedWriter {
 public:
  /// Requires: `values` is flat. `options` must outlive the writer.
  PackedWriter(const Type& type, const Vector& values, TextStyle style, const TextOptions& options);

  /// False, with nothing written, for NULL.
  bool write(size_t row, Buffer<char>& out) const;

 private:
  void write_object(size_t row, Buffer<char>& out) const;
  void write_value(size_t index, Buffer<char>& out) const;

  bool is_json_;
  Vector values_;
  TextStyle style_;
  const TextOptions* options_;
  TypeGroups groups_;
  std::vector<TextWriter> writers_;
  Buffer<uint32_t> first_entries_;  ///< Of each object, among the places of `groups_`.
};

class PackedParser {
 public:
  PackedParser(const Type& type, const TextOptions& options);

  /// The plain style.
  [[nodiscard]] ParseStatus parse(std::string_view text, VectorBuilder* out) const;

  /// The quoted style of a Variant or Dynamic that is not NULL.
  [[nodiscard]] ParseStatus parse_quoted(std::string_view& rest, VectorBuilder* out) const;

  [[nodiscard]] Error error(std::string_view text) const;

 private:
  /// The parsers to try for a Dynamic whose text suggests `guess`.
  [[nodiscard]] std::vector<TextParser> parsers_for(const Type& guess) const;

  Type type_;
  TextOptions options_;
  std::shared_ptr<const ElementPacker> objects_;
  std::vector<TextParser> alternatives_;
};

/// The alternatives of a Variant, those first that fewest texts are a value of. None for another type.
[[nodiscard]] std::vector<Type> alternatives_to_try(const Type& type);

/// Moves the only row of `value` into a builder of Variant or Dynamic.
void push_tagged(VectorBuilder& value, VectorBuilder& out);

}  // namespace stoa
