#pragma once

#include "formats/binary.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/value_text.h"

// Single values of RowBinary.

namespace stoa {

/// The bytes of a number that is nothing else in RowBinary. 0 for other types.
[[nodiscard]] inline size_t plain_binary_width(const Type& type) {
  return is_number(type.physical()) && !type.nullable() ? byte_width(type.physical()) : 0;
}

/// Writes the rows of one vector.
class BinaryValueWriter {
 public:
  /// JSON is written as a string with `json_text`, if that is not null.
  BinaryValueWriter(const Type& type, const Vector& values, const TextOptions* json_text);

  void write(size_t row, Buffer<char>& out) const {
    if (plain_width_ != 0) {
      // Both sides have padding.
      store(out.extend(plain_width_), load<UInt128>(numbers_ + (row * plain_width_)));
    } else if (strings_ != nullptr) {
      append_string(strings_[row], out);
    } else {
      write_any(row, out);
    }
  }

 private:
  void write_any(size_t row, Buffer<char>& out) const;
  void write_grouped(size_t index, Buffer<char>& out) const;
  void write_object(size_t row, Buffer<char>& out) const;

  Type type_;
  Vector values_;
  // Shortcuts into `values_`, for a type that is written as it lies there.
  size_t plain_width_ = 0;
  const char* numbers_ = nullptr;
  const std::string_view* strings_ = nullptr;

  /// For the children of a composite, or the groups of a packed type.
  std::vector<BinaryValueWriter> children_;
  TypeGroups groups_;
  std::vector<Buffer<char>> type_prefixes_;
  Buffer<uint32_t> first_entries_;
};

/// Reads one value or, with a null `out`, passes over it. What `out` makes has to go through from_wire_deep.
void read_binary_value(const Type& type, ByteReader& input, VectorBuilder* out, size_t depth = 0);

[[nodiscard]] Vector from_wire_deep(const Type& type, const Vector& values);

}  // namespace stoa
