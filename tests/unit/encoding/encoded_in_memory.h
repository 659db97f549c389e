#pragma once

#include <memory>
#include <string>

#include "stoa/encoding/column_reader.h"
#include "stoa/encoding/column_writer.h"

namespace stoa {

/// A column encoded in memory, under checksums.
class EncodedInMemory {
 public:
  EncodedInMemory(Type type, std::span<const Vector> pieces, const EncodingOptions& options) : type_(std::move(type)) {
    const Vector joined = join_for_writing(pieces);
    rows_ = joined.size();
    write_column(type_, joined, options, bytes_);
    StringSink copy;
    ChecksumSink sink(copy);
    sink.write(bytes_);
    checksums_ = sink.finish();
    bytes_.reserve(bytes_.size() + buffer_padding);
    checked_ = std::make_unique<CheckedBytes>(bytes_, checksums_, "test");
  }

  [[nodiscard]] std::unique_ptr<ColumnReader> open() const {
    return ColumnReader::open(type_, {.bytes = Region(*checked_), .rows = rows_});
  }
  [[nodiscard]] std::unique_ptr<ColumnReader> open(const ColumnPart& part) const {
    return ColumnReader::open_part(type_, {.bytes = Region(*checked_), .rows = rows_}, part);
  }
  [[nodiscard]] size_t size() const { return bytes_.size(); }
  void flip_bit(size_t byte) { bytes_[byte] ^= 1; }

 private:
  Type type_;
  size_t rows_ = 0;
  std::string bytes_;
  std::string checksums_;
  std::unique_ptr<CheckedBytes> checked_;
};

}  // namespace stoa
