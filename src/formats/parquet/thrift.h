#pragma once

#include <utility>

#include "stoa/base/bytes.h"

// Thrift's compact protocol, in which Parquet keeps its footer and page headers.

namespace stoa::parquet {

enum class Wire : uint8_t { stop, yes, no, byte, i16, i32, i64, real, binary, list, set, map, structure, uuid };

[[nodiscard]] inline int64_t from_zigzag(uint64_t code) { return static_cast<int64_t>((code >> 1) ^ -(code & 1)); }

/// Stands before one value, at first a struct. Every method throws if that is of another kind or cut short.
class ThriftReader {
 public:
  explicit ThriftReader(ByteReader& input) : input_(&input) {}

  [[nodiscard]] bool boolean();
  [[nodiscard]] int64_t integer();

  /// An integer from 0 to `most`. `what` names it in the error.
  [[nodiscard]] uint64_t count(std::string_view what, uint64_t most = INT64_MAX);
  [[nodiscard]] std::string_view binary();

  /// Calls `read_field(id)` before each field of a struct. What it does not read is skipped.
  template <typename ReadField>
  void fields(const ReadField& read_field) {
    enter(Wire::structure);
    for (int64_t id = 0; next_field(id); skip()) read_field(id);
    --depth_;
  }

  /// Calls `read_element()` before each element of a list.
  template <typename ReadElement>
  void elements(const ReadElement& read_element) {
    enter(next_ == Wire::set ? Wire::set : Wire::list);
    const auto header = input_->get<uint8_t>();
    for (uint64_t left = header >> 4 == 15 ? input_->get_varint() : header >> 4; left > 0; --left, skip()) {
      start_element(header & 15);
      read_element();
    }
    --depth_;
  }

 private:
  void take(Wire expected);
  void enter(Wire expected);
  [[nodiscard]] bool next_field(int64_t& id);
  void start_element(unsigned wire);
  void skip();
  void skip_map();

  ByteReader* input_;
  Wire next_ = Wire::structure;  ///< `stop` once the value is read.
  size_t depth_ = 0;
};

/// Appends to a string, which must outlive it. The ids of a struct's fields must rise.
class ThriftWriter {
 public:
  explicit ThriftWriter(std::string& out) : out_(out) {}

  void boolean(int id, bool value) { field(id, value ? Wire::yes : Wire::no); }
  void byte(int id, uint8_t value);
  void i32(int id, int64_t value);
  void i64(int id, int64_t value);
  void binary(int id, std::string_view bytes);

  template <typename WriteFields>
  void structure(int id, const WriteFields& write_fields) {
    field(id, Wire::structure);
    bare_structure(write_fields);
  }

  /// Starts a list, whose elements are then written with the following.
  void list(int id, Wire element, size_t size);
  void bare_integer(int64_t value);
  void bare_binary(std::string_view bytes) { out_.put_string(bytes); }

  template <typename WriteFields>
  void bare_structure(const WriteFields& write_fields) {
    const int outer_id = std::exchange(last_id_, 0);
    write_fields();
    out_.put(Wire::stop);
    last_id_ = outer_id;
  }

 private:
  void field(int id, Wire wire);

  ByteWriter out_;
  int last_id_ = 0;
};

}  // namespace stoa::parquet
