#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "stoa/base/stream.h"
#include "stoa/columns/vector.h"

namespace stoa {

/// Bytes in memory that is padded like a Buffer, and what keeps them alive.
struct SharedBytes {
  std::string_view view;
  Owner owner;

  [[nodiscard]] static SharedBytes of(Buffer<char> bytes);
};

/// Bytes that can be read in any order. Thread-safe.
class SeekableInput {
 public:
  virtual ~SeekableInput() = default;

  /// For messages, such as "file 'a.parquet'".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual uint64_t size() const = 0;

  /// Requires: the range ends within size().
  [[nodiscard]] virtual SharedBytes read(uint64_t offset, size_t size) const = 0;
};

/// Requires: `path` is that of an ordinary file, not of a pipe.
[[nodiscard]] std::shared_ptr<const SeekableInput> seekable_file(const std::string& path);

/// Reads all of `source` into memory.
[[nodiscard]] std::shared_ptr<const SeekableInput> seekable_copy(ByteSource& source);

}  // namespace stoa
