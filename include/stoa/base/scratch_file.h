#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace stoa {

/// A file without a name, which is gone once it is destroyed or the process ends. Thread-safe.
class ScratchFile {
 public:
  virtual ~ScratchFile() = default;

  /// One on the disk that holds `folder`.
  [[nodiscard]] static std::unique_ptr<ScratchFile> create(const std::string& folder);

  /// Returns the offset that the bytes went to.
  virtual uint64_t append(std::string_view bytes) = 0;

  /// Requires: all these bytes were appended.
  virtual void read(uint64_t offset, std::span<char> into) const = 0;
};

}  // namespace stoa
