#pragma once

#include "formats/inference.h"
#include "formats/reader.h"

namespace stoa {

/// Reads JSON values of one type, from padded memory. Thread-safe.
class JsonValueReader {
 public:
  JsonValueReader(const Type& type, const TextOptions& options, const JsonRules& rules);

  /// One for each column.
  [[nodiscard]] static std::vector<JsonValueReader> for_columns(const Target& target);

  /// Takes the value of the open field of `rows`. Requires: `rest` starts with no space.
  void read_field(std::string_view& rest, RowAssembler& rows, Buffer<char>& scratch) const {
    if (rest.starts_with("null")) {
      rest.remove_prefix(4);
      return rows.put_null();
    }
    take_empty(rest) ? rows.put_omitted() : read(rest, rows.out(), scratch);
  }

 private:
  /// Takes an empty string, if that stands for the default.
  bool take_empty(std::string_view& rest) const {
    if (!rules_.empty_as_default || !rest.starts_with(R"("")")) return false;
    rest.remove_prefix(2);
    return true;
  }

  void read(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const;
  void put(std::string_view text, VectorBuilder& out) const;
  void check_as_string(std::string_view text) const;
  void read_tagged(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const;
  [[nodiscard]] bool is_spelled_as(std::string_view text) const;
  bool try_tagged(std::string_view text, VectorBuilder& out, Buffer<char>& scratch) const;
  void read_array(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const;
  void read_object(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const;
  void read_named_tuple(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const;

  TextParser parser_;
  TextOptions options_;
  JsonRules rules_;
  std::vector<JsonValueReader> children_;
  std::vector<JsonValueReader> alternatives_;
};

}  // namespace stoa
