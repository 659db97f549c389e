#include "server/multipart.h"

#include <boost/beast/http/rfc7230.hpp>
#include <ranges>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr std::string_view line_end = "\r\n";

Error malformed(std::string_view reason) { return {ErrorCode::bad_arguments, "Malformed multipart form: {}", reason}; }

/// A parameter of a header such as `form-data; name="x"`.
std::optional<std::string> parameter(std::string_view header, std::string_view name) {
  header.remove_prefix(std::min(header.find(';'), header.size()));
  for (const auto& [key, value] : boost::beast::http::param_list(header)) {
    if (equals_ignoring_case(key, name)) return std::string(value);
  }
  return std::nullopt;
}

}  // namespace

bool MultipartReader::is_multipart(std::string_view content_type) {
  constexpr std::string_view type = "multipart/form-data";
  return equals_ignoring_case(content_type.substr(0, type.size()), type);
}

MultipartReader::MultipartReader(std::string_view content_type, ByteSource& body) : body_(body) {
  const std::string boundary = parameter(content_type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > 70) throw malformed("Content-Type needs a boundary of 1 to 70 bytes");
  delimiter_ = "\r\n--" + boundary;
  if (!read_content(max_head_bytes)) throw malformed("the body does not begin with the boundary");
}

std::optional<MultipartReader::Part> MultipartReader::next() {
  while (unread_.size() < 2) receive_more();
  if (unread_.starts_with("--")) return std::nullopt;
  const std::optional<Buffer<char>> head = read_until("\r\n\r\n", max_head_bytes);
  if (!head) throw malformed(fmt::format("the headers of a part have more than {}", readable_size(max_head_bytes)));
  for (const auto range : std::views::split(*head, line_end)) {
    const std::string_view line(range);
    if (!to_lower(line).starts_with("content-disposition:")) continue;
    if (std::optional<std::string> name = parameter(line, "name")) {
      return Part{.name = std::move(*name), .is_file = parameter(line, "filename").has_value()};
    }
  }
  throw malformed("a part has no name");
}

std::optional<Buffer<char>> MultipartReader::read_until(std::string_view end, size_t max_bytes) {
  for (Buffer<char> bytes;; receive_more()) {
    const size_t found = unread_.find(end);
    // The last bytes may be the start of `end`.
    const size_t size = std::min(found, unread_.size() - std::min(unread_.size(), end.size()));
    if (bytes.size() + size > max_bytes) return std::nullopt;
    bytes.append({unread_.data(), size});
    unread_.erase(0, found == std::string::npos ? size : size + end.size());
    if (found != std::string::npos) return bytes;
  }
}

void MultipartReader::receive_more() {
  constexpr size_t piece_bytes = size_t{64} << 10;
  const size_t kept = unread_.size();
  unread_.resize(kept + piece_bytes);
  unread_.resize(kept + body_.read(std::span(unread_).subspan(kept)));
  if (unread_.size() == kept) throw malformed("the body ends before its last boundary");
}

}  // namespace stoa
