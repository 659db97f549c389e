#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/base/stream.h"

namespace stoa {

/// Each page of this many stored bytes has a checksum.
inline constexpr size_t checked_page_bytes = 64 << 10;

/// Passes bytes on, and notes the checksum of each page of them.
class ChecksumSink final : public ByteSink {
 public:
  explicit ChecksumSink(ByteSink& out) : out_(out) {}

  void write(std::string_view bytes) override;

  [[nodiscard]] size_t size() const { return size_; }

  /// The checksums, 8 bytes each. Nothing may be written after this.
  [[nodiscard]] std::string finish();

 private:
  ByteSink& out_;
  size_t size_ = 0;
  std::string open_page_;
  std::string checksums_;
};

/// Stored bytes, each page of which is verified before its first use. Thread-safe.
class CheckedBytes {
 public:
  /// `name` is for errors. Requires: both views outlive this, and buffer_padding readable bytes follow `bytes`.
  CheckedBytes(std::string_view bytes, std::string_view checksums, std::string name);

  [[nodiscard]] size_t size() const { return bytes_.size(); }

  /// Requires: the range lies within size().
  [[nodiscard]] std::string_view get(size_t offset, size_t size) const {
    for (size_t page = offset / checked_page_bytes; page * checked_page_bytes < offset + size; ++page) {
      if (!verified_[page].load(std::memory_order_relaxed)) verify(page);
    }
    return {bytes_.data() + offset, size};
  }

  void prefetch(size_t offset) const { __builtin_prefetch(bytes_.data() + offset); }

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void verify(size_t page) const;

  std::string_view bytes_;
  std::string_view checksums_;
  std::string name_;
  mutable std::vector<std::atomic<bool>> verified_;
};

/// A range of CheckedBytes, which must outlive it. Going past its end is reported as damage.
class Region {
 public:
  Region() = default;
  explicit Region(const CheckedBytes& bytes) : bytes_(&bytes), size_(bytes.size()) {}

  [[nodiscard]] size_t size() const { return size_; }

  [[nodiscard]] Region sub(size_t offset, size_t size) const {
    if (offset > size_ || size > size_ - offset) bytes_->fail("an offset points outside its section");
    Region result = *this;
    result.offset_ += offset;
    result.size_ = size;
    return result;
  }

  /// The bytes, verified.
  [[nodiscard]] std::string_view view() const { return bytes_->get(offset_, size_); }

  void prefetch(size_t offset) const { bytes_->prefetch(offset_ + offset); }

  // These cut their result off the front.
  [[nodiscard]] Region take(size_t size);
  [[nodiscard]] uint64_t take_varint();

  /// What ByteWriter::put_string wrote.
  [[nodiscard]] Region take_section() { return take(take_varint()); }

 private:
  const CheckedBytes* bytes_ = nullptr;
  size_t offset_ = 0;
  size_t size_ = 0;
};

}  // namespace stoa
