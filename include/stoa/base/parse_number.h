#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace stoa {

/// The decimal number that is all of `text`. Nothing if it is empty, has anything else in it, or does not fit in `T`.
template <typename T>
[[nodiscard]] std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace stoa
