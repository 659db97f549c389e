#include "server/http_response.h"

#include <boost/beast/http/status.hpp>
#include <system_error>

#include "stoa/base/error.h"

namespace stoa {
namespace {

constexpr size_t max_memory_bytes = size_t{16} << 20;

[[noreturn]] void fail_spill() {
  throw Error(ErrorCode::cannot_write_to_file_descriptor, "Cannot hold the response in a temporary file: {}",
              std::generic_category().message(errno));
}

std::string status_line(int status) {
  namespace http = boost::beast::http;
  const std::string_view reason = http::obsolete_reason(static_cast<http::status>(status));
  return fmt::format("HTTP/1.1 {} {}\r\n", status, reason);
}

}  // namespace

void HttpResponse::add_header(std::string_view name, std::string_view value) {
  headers_.append(name).append(": ");
  for (const char c : value) headers_ += static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? ' ' : c;
  headers_ += "\r\n";
}

void HttpResponse::omit_body() {
  omit_body_ = true;
  hold(hold_everything);
}

bool HttpResponse::send_early_header(std::string_view name, std::string_view value) try {
  const std::scoped_lock lock(head_mutex_);
  if (committed_) return false;
  connection_.send(
      {std::exchange(status_is_sent_, true) ? "" : status_line(200), fmt::format("{}: {}\r\n", name, value)});
  return true;
} catch (const Error&) {
  connection_.sever();
  return false;
}

void HttpResponse::write(std::string_view bytes) {
  if (!committed_) {
    if (held_bytes_ + bytes.size() <= hold_bytes_) return keep(bytes);
    send_head("Transfer-Encoding: chunked\r\n", "");
    send_chunk(std::exchange(held_, {}));
    send_spilled([this](std::string_view piece) { send_chunk(piece); });
  }
  send_chunk(bytes);
}

void HttpResponse::discard_body() {
  held_bytes_ = 0;
  held_.clear();
  spilled_.reset();
}

void HttpResponse::finish() {
  if (committed_) return connection_.send({"0\r\n\r\n"});
  constexpr int no_content = 204;
  send_head(status_ == no_content ? "" : fmt::format("Content-Length: {}\r\n", held_bytes_), held_);
  send_spilled([this](std::string_view piece) { connection_.send({piece}); });
}

void HttpResponse::keep(std::string_view bytes) {
  held_bytes_ += bytes.size();
  if (omit_body_) return;
  if (held_bytes_ <= max_memory_bytes) {
    held_ += bytes;
    return;
  }
  if (!spilled_) spilled_.reset(std::tmpfile());
  if (!spilled_ || std::fwrite(bytes.data(), 1, bytes.size(), spilled_.get()) != bytes.size() ||
      std::fflush(spilled_.get()) != 0) {
    fail_spill();
  }
}

void HttpResponse::send_head(std::string_view framing, std::string_view body) {
  if (add_last_headers_) add_last_headers_();
  const std::scoped_lock lock(head_mutex_);
  committed_ = true;
  if (keep_alive_) add_header("Keep-Alive", fmt::format("timeout={}", Connection::default_timeout.count()));
  connection_.send({fmt::format("{}Connection: {}\r\n{}{}\r\n", status_is_sent_ ? "" : status_line(status_),
                                keep_alive_ ? "Keep-Alive" : "Close", headers_, framing),
                    body});
}

void HttpResponse::send_spilled(const std::function<void(std::string_view)>& send) {
  if (!spilled_) return;
  if (std::fseek(spilled_.get(), 0, SEEK_SET) != 0) fail_spill();
  std::string piece(size_t{1} << 20, '\0');
  while (std::feof(spilled_.get()) == 0) {
    const size_t size = std::fread(piece.data(), 1, piece.size(), spilled_.get());
    if (std::ferror(spilled_.get()) != 0) fail_spill();
    send({piece.data(), size});
  }
  spilled_.reset();
}

void HttpResponse::send_chunk(std::string_view bytes) {
  // An empty chunk would end the body.
  if (!bytes.empty()) connection_.send({fmt::format("{:x}\r\n", bytes.size()), bytes, "\r\n"});
}

}  // namespace stoa
