#include "server/http_request.h"

#include <array>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <limits>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

namespace http = boost::beast::http;

constexpr size_t first_buffer_bytes = size_t{64} << 10;

[[noreturn]] void fail_cut_short() {
  throw Error(ErrorCode::cannot_read_all_data, "The connection closed before the end of the request");
}

[[noreturn]] void fail_too_large() {
  throw Error(ErrorCode::query_is_too_large, "The URL and headers of a request can have at most {} bytes",
              HttpRequest::max_head_bytes)
      .with_hint("Send a long statement as the body of a POST.");
}

}  // namespace

struct HttpRequest::Parser : http::request_parser<http::buffer_body> {};

HttpRequest::HttpRequest(const Connection& connection) : connection_(connection), buffer_(first_buffer_bytes, '\0') {}

HttpRequest::~HttpRequest() = default;

bool HttpRequest::next() {
  if (!await_first_byte()) return false;
  parser_ = std::make_unique<Parser>();
  parser_->header_limit(max_head_bytes);
  parser_->body_limit(std::numeric_limits<uint64_t>::max());
  // Without a deadline for the whole head, a byte now and then would hold a thread for ever.
  const auto deadline = std::chrono::steady_clock::now() + Connection::default_timeout;
  for (parse_some(); !parser_->is_header_done(); parse_some()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorCode::socket_timeout, "The headers of the request took too long to arrive");
    }
  }
  const bool needs_length = method() == "POST" || !header("Transfer-Encoding").empty();
  if (needs_length && !parser_->chunked() && !parser_->content_length()) {
    throw Error(ErrorCode::http_length_required, "The request has no Content-Length and is not chunked");
  }
  counted_bytes_left_ = parser_->content_length().value_or(0);
  if (equals_ignoring_case(header("Expect"), "100-continue")) connection_.send({"HTTP/1.1 100 Continue\r\n\r\n"});
  return true;
}

std::string_view HttpRequest::method() const { return parser_->get().method_string(); }

std::string_view HttpRequest::path() const {
  const std::string_view target = parser_->get().target();
  return target.substr(0, target.find('?'));
}

std::string_view HttpRequest::query_string() const {
  const std::string_view target = parser_->get().target();
  return target.substr(std::min(path().size() + 1, target.size()));
}

std::string_view HttpRequest::header(std::string_view name) const { return parser_->get()[name]; }

bool HttpRequest::is_http_1_0() const { return parser_->get().version() == 10; }

bool HttpRequest::keep_alive() const { return parser_->keep_alive(); }

bool HttpRequest::has_body() const { return parser_->chunked() || parser_->content_length().value_or(0) > 0; }

size_t HttpRequest::read(std::span<char> into) {
  if (broken_) fail_cut_short();
  if (into.empty()) return 0;
  broken_ = true;  // Stays so if reading throws.
  const size_t size = parser_->chunked() ? read_chunked(into) : read_counted(into);
  broken_ = false;
  return size;
}

bool HttpRequest::drain() try {
  std::array<char, first_buffer_bytes> dropped;
  while (read(dropped) > 0) {
  }
  return true;
} catch (const Error&) {
  return false;
}

bool HttpRequest::await_first_byte() try {
  if (unread_.empty()) receive_more();
  return true;
} catch (const Error&) {
  return false;
}

void HttpRequest::parse_some() {
  if (unread_.empty()) receive_more();
  boost::system::error_code error;
  try {
    unread_.remove_prefix(parser_->put(boost::asio::buffer(unread_.data(), unread_.size()), error));
  } catch (const std::length_error&) {
    throw Error(ErrorCode::query_is_too_large, "A header of the request is longer than 64 KiB");
  }
  if (error == http::error::header_limit) fail_too_large();
  if (error == http::error::need_more) {
    receive_more();
  } else if (error && error != http::error::need_buffer) {
    throw Error(ErrorCode::bad_arguments, "Malformed HTTP request: {}", error.message());
  }
}

void HttpRequest::receive_more() {
  const size_t kept = unread_.size();
  if (kept > max_head_bytes) fail_too_large();
  if (unread_.data() != buffer_.data()) std::ranges::copy(unread_, buffer_.begin());
  if (kept == buffer_.size()) buffer_.resize(2 * kept);
  unread_ = {buffer_.data(), kept};
  const size_t size = connection_.receive(std::span(buffer_).subspan(kept));
  if (size == 0) fail_cut_short();
  unread_ = {buffer_.data(), kept + size};
}

/// A body of known length needs no parser, and goes from the socket straight to its reader.
size_t HttpRequest::read_counted(std::span<char> into) {
  if (counted_bytes_left_ == 0) return 0;
  into = into.first(std::min<uint64_t>(into.size(), counted_bytes_left_));
  size_t size = unread_.copy(into.data(), into.size());
  unread_.remove_prefix(size);
  if (size == 0) size = connection_.receive(into);
  if (size == 0) fail_cut_short();
  counted_bytes_left_ -= size;
  return size;
}

size_t HttpRequest::read_chunked(std::span<char> into) {
  auto& room = parser_->get().body();
  room.data = into.data();
  room.size = into.size();
  while (room.size == into.size() && !parser_->is_done()) parse_some();
  return into.size() - room.size;
}

}  // namespace stoa
