#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "stoa/base/stream.h"
#include "stoa/network/connection.h"

namespace stoa {

/// Reads the requests of one connection, one after another. As a ByteSource it is the current request's body, which
/// throws rather than ends if it was cut short.
class HttpRequest final : public ByteSource {
 public:
  /// The request line, which may hold a statement, and all headers.
  static constexpr size_t max_head_bytes = size_t{1} << 20;

  explicit HttpRequest(const Connection& connection);
  ~HttpRequest() override;

  /// Reads the head of the next request, or returns false if the client left or stayed idle. Throws Error on a bad
  /// one. Requires: the body before it was read to its end.
  [[nodiscard]] bool next();

  [[nodiscard]] std::string_view method() const;
  [[nodiscard]] std::string_view path() const;
  /// What follows the `?`, still percent-encoded.
  [[nodiscard]] std::string_view query_string() const;
  /// Empty if there is no such header.
  [[nodiscard]] std::string_view header(std::string_view name) const;
  [[nodiscard]] bool is_http_1_0() const;
  [[nodiscard]] bool keep_alive() const;
  [[nodiscard]] bool has_body() const;

  size_t read(std::span<char> into) override;

  /// Drops the rest of the body. Returns false if its end cannot be found, and so neither can a next request.
  [[nodiscard]] bool drain();

 private:
  struct Parser;

  [[nodiscard]] bool await_first_byte();
  void parse_some();
  void receive_more();
  size_t read_counted(std::span<char> into);
  size_t read_chunked(std::span<char> into);

  const Connection& connection_;
  std::unique_ptr<Parser> parser_;
  std::string buffer_;
  std::string_view unread_;  // Within `buffer_`.
  uint64_t counted_bytes_left_ = 0;
  bool broken_ = false;
};

}  // namespace stoa
