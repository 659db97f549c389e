#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

namespace stoa {

/// Bytes that arrive in order. Calls may block and throw, and come from one thread at a time.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Fills a prefix of `into` and returns its size, which is 0 only at the end.
  virtual size_t read(std::span<char> into) = 0;
};

/// Takes bytes in order. Calls may block and throw, and come from one thread at a time.
class ByteSink {
 public:
  virtual ~ByteSink() = default;

  virtual void write(std::string_view bytes) = 0;
};

/// Reads `head`, which must outlive it, and then `tail` if there is one.
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view head, ByteSource* tail = nullptr) : head_(head), tail_(tail) {}

  size_t read(std::span<char> into) override {
    if (head_.empty()) return tail_ == nullptr ? 0 : tail_->read(into);
    const size_t size = head_.copy(into.data(), into.size());
    head_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view head_;
  ByteSource* tail_;
};

class StringSink final : public ByteSink {
 public:
  void write(std::string_view bytes) override { text_ += bytes; }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace stoa
