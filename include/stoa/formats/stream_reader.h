#pragma once

#include "stoa/base/buffer.h"
#include "stoa/base/bytes.h"
#include "stoa/base/stream.h"

namespace stoa {

/// A ByteReader for messages whose length shows only by parsing them: it waits for no byte that it was not asked for.
/// Views last until the next call. As a ByteSource it gives the bytes that come next.
class StreamReader final : public ByteSource {
 public:
  explicit StreamReader(ByteSource& source) : source_(&source) {}

  /// Starts a message of at most `max_bytes`. `name` is a literal such as "A block", for errors.
  void begin(std::string_view name, size_t max_bytes);

  /// What has been read since begin().
  [[nodiscard]] std::string_view message() const { return {bytes_.data() + begin_, at_ - begin_}; }

  /// Whether bytes have come that were not read yet.
  [[nodiscard]] bool has_unread() const { return at_ < end_; }

  /// Waits for `size` more bytes. Throws too_many_bytes, without waiting, if they would pass the limit, and
  /// attempt_to_read_after_eof if the source ends.
  void require(size_t size) {
    if (size > std::min(end_, limit_) - at_) [[unlikely]]
      fill(size);
  }

  [[nodiscard]] std::string_view get_bytes(size_t size) {
    require(size);
    return {bytes_.data() + std::exchange(at_, at_ + size), size};
  }

  template <PlainBytes T>
  [[nodiscard]] T get() {
    return load<T>(get_bytes(sizeof(T)).data());
  }

  [[nodiscard]] uint64_t get_varint() {
    size_t size = 1;
    for (require(size); size < max_varint_bytes && (bytes_[at_ + size - 1] & 0x80) != 0;) require(++size);
    return ByteReader(get_bytes(size)).get_varint();
  }

  [[nodiscard]] std::string_view get_string() { return get_bytes(get_varint()); }

  /// Ends the message, and has no limit.
  size_t read(std::span<char> into) override;

 private:
  void fill(size_t size);
  void make_room();

  ByteSource* source_;
  std::string_view name_;
  Buffer<char> bytes_;

  // Places in `bytes_`: of the message, the next byte, the end of what has come, and the end of the longest message.
  size_t begin_ = 0;
  size_t at_ = 0;
  size_t end_ = 0;
  size_t limit_ = 0;
};

}  // namespace stoa
