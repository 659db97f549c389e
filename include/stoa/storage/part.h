#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "stoa/columns/vector.h"

namespace stoa {

class PartFile;

/// What write_part and merge_parts say of the part that they wrote.
struct PartSize {
  uint64_t rows = 0;
  uint64_t granules = 0;
  uint64_t bytes = 0;

  /// About what the values take when they are not encoded.
  uint64_t plain_bytes = 0;
};

/// The bytes of a part, mapped from its file or held in memory. Requires: buffer_padding readable bytes follow them.
struct PartBytes {
  std::span<const char> bytes;
  Owner owner;
};

/// Immutable, sorted, encoded rows of one partition of a table. Thread-safe.
class Part {
 public:
  /// `load` is called on first use, and again after it failed. It lives as long as the part.
  Part(std::string name, const PartSize& size, std::function<PartBytes()> load);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const PartSize& size() const { return size_; }

  /// Opens the part if need be. Throws an error that names it if it is missing or damaged.
  [[nodiscard]] std::shared_ptr<const PartFile> file() const;

 private:
  std::string name_;
  PartSize size_;
  std::function<PartBytes()> load_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const PartFile> file_;
};

using PartPtr = std::shared_ptr<const Part>;

}  // namespace stoa
