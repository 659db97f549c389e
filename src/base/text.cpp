#include "stoa/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace stoa {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
char upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - ('a' - 'A')) : c; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return c == '_' || is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z'); }

}  // namespace

std::string to_lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), upper);
  return result;
}

bool equals_ignoring_case(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, {}, lower, lower); }

std::string quoted_text(std::string_view text, char quote) {
  constexpr std::string_view special("\b\f\n\r\t\0\\", 7);
  constexpr std::string_view letters = "bfnrt0\\";
  std::string result(1, quote);
  for (const char c : text) {
    const size_t index = special.find(c);
    if (index != std::string_view::npos || c == quote) result += '\\';
    result += index == std::string_view::npos ? c : letters[index];
  }
  return result + quote;
}

std::string quoted_name(std::string_view name) {
  const bool plain = !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_word);
  return plain && !equals_ignoring_case(name, "null") ? std::string(name) : quoted_text(name, '`');
}

std::string readable_size(double bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB", "YiB"};
  size_t unit = 0;
  for (; unit + 1 < units.size() && std::fabs(bytes) >= 1024; ++unit) bytes /= 1024;
  return fmt::format("{:.2f} {}", bytes, units[unit]);
}

}  // namespace stoa
