#pragma once

#include <optional>
#include <string>

#include "stoa/base/buffer.h"
#include "stoa/base/stream.h"

namespace stoa {

/// Reads the parts of a body of type multipart/form-data, one after another.
class MultipartReader {
 public:
  static constexpr size_t max_head_bytes = size_t{16} << 10;

  struct Part {
    std::string name;
    bool is_file = false;
  };

  [[nodiscard]] static bool is_multipart(std::string_view content_type);

  /// `body` must outlive it. This and the others throw Error if the form is malformed or cut short.
  MultipartReader(std::string_view content_type, ByteSource& body);

  /// Nothing after the last. Requires: the content of the part before it was read.
  [[nodiscard]] std::optional<Part> next();

  /// The content of the current part, or nothing if it has more than `max_bytes`.
  [[nodiscard]] std::optional<Buffer<char>> read_content(size_t max_bytes) { return read_until(delimiter_, max_bytes); }

 private:
  [[nodiscard]] std::optional<Buffer<char>> read_until(std::string_view end, size_t max_bytes);
  void receive_more();

  ByteSource& body_;
  std::string delimiter_;
  std::string unread_ = "\r\n";  // So that the first delimiter is like the others.
};

}  // namespace stoa
