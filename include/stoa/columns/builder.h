#pragma once

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "stoa/columns/vector.h"

namespace stoa {

/// Makes a flat vector of strings that lie back to back in one padded buffer.
class StringBuilder {
 public:
  void push(std::string_view text) {
    bytes_.append(text);
    end_string();
  }

  /// The bytes so far. Add to them, then call end_string().
  [[nodiscard]] Buffer<char>& bytes() { return bytes_; }
  void end_string() { ends_.push_back(bytes_.size()); }

  void reserve(size_t strings, size_t bytes) {
    ends_.reserve(strings);
    bytes_.reserve(bytes);
  }

  [[nodiscard]] size_t size() const { return ends_.size(); }

  /// Leaves the builder empty.
  [[nodiscard]] Vector finish();

 private:
  Buffer<char> bytes_;
  Buffer<size_t> ends_;
};

/// Makes a flat vector of any type, row by row. Nothing checks that a value suits the type.
class VectorBuilder {
 public:
  explicit VectorBuilder(Type type);

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] size_t size() const;

  /// Requires: T is as wide as the type's physical form.
  template <typename T>
  void push_number(T number) {
    std::memcpy(numbers_.extend(sizeof(T)), &number, sizeof(T));
  }

  /// Where the rows of a string type go.
  [[nodiscard]] StringBuilder& strings() { return strings_; }

  /// Where a tuple's members or an array's elements go. Call end_row() after those of each row.
  [[nodiscard]] VectorBuilder& child(size_t index = 0) { return children_[index]; }
  void end_row();

  /// Adds Value::default_of(type()), which is NULL if the type is nullable.
  void push_default();

  /// NULL stands for the default.
  void push(const Value& value);

  /// Leaves the builder empty.
  [[nodiscard]] Vector finish();

 private:
  [[nodiscard]] Vector finish_values();

  Type type_;
  Buffer<char> numbers_;
  StringBuilder strings_;
  Buffer<uint32_t> offsets_;
  size_t tuple_rows_ = 0;
  Buffer<uint8_t> nulls_;  ///< Up to the last NULL.
  std::vector<VectorBuilder> children_;
};

/// A flat vector of `values`.
[[nodiscard]] Vector make_vector(const Type& type, std::span<const Value> values);

/// `count` as an offset of an array. Throws if one vector cannot hold that many elements.
[[nodiscard]] uint32_t array_offset(size_t count);

}  // namespace stoa
