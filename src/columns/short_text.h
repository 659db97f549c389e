#pragma once

#include <bit>
#include <cstring>
#include <string_view>

#include "stoa/base/bytes.h"
#include "stoa/columns/vector.h"

// Making strings where most are so short that a call, or a check for room, costs more than their bytes.
namespace stoa {

/// Returns the end of the copy.
[[gnu::always_inline]] inline char* put_text(char* to, std::string_view text) {
  const size_t size = text.size();
  const auto copy_both_ends = [&] [[gnu::always_inline]] (size_t bytes) {
    std::memcpy(to, text.data(), bytes);
    std::memcpy(to + size - bytes, text.data() + size - bytes, bytes);
  };
  if (size > 32) {
    std::memcpy(to, text.data(), size);
  } else if (size >= 16) {
    copy_both_ends(16);
  } else if (size >= 8) {
    copy_both_ends(8);
  } else if (size >= 4) {
    copy_both_ends(4);
  } else if (size > 0) {
    copy_both_ends(1);
    to[size / 2] = text[size / 2];
  }
  return to + size;
}

/// `a < b`.
[[nodiscard]] inline bool text_is_less(std::string_view a, std::string_view b) {
  const size_t common = std::min(a.size(), b.size());
  if (common < sizeof(uint64_t) || common > 32) return a < b;
  for (size_t next = 0; next < common; next += sizeof(uint64_t)) {
    const size_t at = std::min(next, common - sizeof(uint64_t));
    const auto x = load<uint64_t>(a.data() + at);
    const auto y = load<uint64_t>(b.data() + at);
    if (x != y) return std::byteswap(x) < std::byteswap(y);
  }
  return a.size() < b.size();
}

/// Requires: `text` is not a part of `out`.
[[gnu::flatten]] inline void append_text(Buffer<char>& out, std::string_view text) {
  put_text(out.extend(text.size()), text);
}

/// Appends the at most `most_bytes` that `write(char* to)` makes, which returns their end.
template <typename Write>
void append_at_most(Buffer<char>& out, size_t most_bytes, const Write& write) {
  out.reserve(out.size() + most_bytes);
  out.resize(write(out.end()) - out.data());
}

/// The strings that `write(char* to, size_t row)` makes, which returns their end. Requires: together they have at most
/// `most_bytes`.
template <typename Write>
[[nodiscard]] Vector write_strings(size_t rows, size_t most_bytes, Write write) {
  auto bytes = std::make_shared<Buffer<char>>(most_bytes);
  Buffer<std::string_view> views(rows);
  std::string_view* view = views.data();
  char* to = bytes->data();
  for (size_t row = 0; row < rows; ++row) {
    char* end = write(to, row);
    view[row] = {to, end};
    to = end;
  }
  STOA_ASSERT(to <= bytes->end());
  return {std::move(views), std::move(bytes)};
}

/// `bytes`, cut into strings of `width`, which is not 0.
[[nodiscard]] inline Vector cut_into_strings(Buffer<char> bytes, size_t width) {
  Buffer<std::string_view> views(bytes.size() / width);
  for (const char* start = bytes.data(); std::string_view& view : views)
    view = {std::exchange(start, start + width), width};
  return {std::move(views), std::make_shared<Buffer<char>>(std::move(bytes))};
}

/// The bytes of all rows of flat or constant strings.
[[nodiscard]] inline size_t text_bytes(const Vector& strings) {
  size_t bytes = 0;
  for (const std::string_view text : strings.values<std::string_view>()) bytes += text.size();
  return strings.is_constant() ? bytes * strings.size() : bytes;
}

}  // namespace stoa
