#pragma once

#include "formats/reader.h"
#include "stoa/columns/scan.h"

// Steps through JSON, and lists like it, in padded memory. What takes from `rest` throws if the text is wrong.

namespace stoa {

/// The length of the value that `text` starts with, or 0 if it does not end. Brackets are counted, not checked.
[[nodiscard]] size_t json_value_length(std::string_view text);

/// The next value as it is written.
std::string_view take_json_value(std::string_view& rest);

[[nodiscard]] std::string_view take_escaped_json_string(std::string_view& rest, Buffer<char>& scratch);

/// The content of the next string, which lies in `scratch` if it had escapes.
[[nodiscard]] inline std::string_view take_json_string(std::string_view& rest, Buffer<char>& scratch) {
  expect(rest, '"');
  const size_t end = find_any(rest, 0, '"', '\\');
  if (end == rest.size() || rest[end] != '"') return take_escaped_json_string(rest, scratch);
  return take_prefix(rest, end + 1).substr(0, end);
}

/// Calls `member(key)` at the start of each value of an object whose opening brace has been taken.
template <typename Member>
void for_each_member(std::string_view& rest, Buffer<char>& scratch, const Member& member) {
  for_each_item(rest, '}', [&] {
    const std::string_view key = take_json_string(rest, scratch);
    expect(rest, ':');
    skip_spaces(rest);
    member(key);
  });
}

}  // namespace stoa
