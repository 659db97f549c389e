#include "stoa/formats/stream_reader.h"

#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr size_t least_bytes = 16 << 10;

/// More is given back between messages, so that an idle connection holds little.
constexpr size_t most_kept_bytes = 2 << 20;

}  // namespace

void StreamReader::begin(std::string_view name, size_t max_bytes) {
  if (!has_unread()) {
    at_ = end_ = 0;
    if (bytes_.size() > most_kept_bytes) bytes_ = {};
  }
  name_ = name;
  begin_ = at_;
  limit_ = at_ + max_bytes;
}

void StreamReader::fill(size_t size) {
  if (size > limit_ - at_) {
    throw Error(ErrorCode::too_many_bytes, "{} is larger than the limit of {}", name_,
                readable_size(static_cast<double>(limit_ - begin_)));
  }
  // The buffer grows with what arrives, not with what is announced.
  while (size > end_ - at_) {
    if (end_ == bytes_.size()) make_room();
    const size_t count = source_->read(std::span(bytes_).subspan(end_));
    if (count == 0) throw Error(ErrorCode::attempt_to_read_after_eof, "{} is cut short", name_);
    end_ += count;
  }
}

void StreamReader::make_room() {
  const size_t kept = end_ - begin_;
  Buffer<char> next(std::max({least_bytes, bytes_.size(), 2 * kept}));
  std::copy_n(bytes_.data() + begin_, kept, next.data());
  bytes_ = std::move(next);
  at_ -= begin_;
  end_ -= begin_;
  limit_ -= std::exchange(begin_, 0);
}

size_t StreamReader::read(std::span<char> into) {
  if (!has_unread()) return source_->read(into);
  const size_t size = std::min(into.size(), end_ - at_);
  std::copy_n(bytes_.data() + at_, size, into.data());
  begin_ = limit_ = at_ += size;
  return size;
}

}  // namespace stoa
