#pragma once

#include <string_view>

#include "stoa/columns/vector.h"
#include "stoa/functions/tokens.h"

namespace stoa {

/// The first place of `needle` in `text`, or npos. With SIMD.
[[nodiscard]] size_t find_text(std::string_view text, std::string_view needle);

/// 1 for each of `strings`, which are flat, that has `needle` in it. Strings that lie back to back, as those of a
/// dictionary do, are searched in one pass.
[[nodiscard]] Buffer<uint8_t> flag_containing(const Vector& strings, std::string_view needle);

[[nodiscard]] inline bool is_utf8_continuation(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

[[nodiscard]] size_t count_characters(std::string_view utf8) noexcept;

/// The bytes of the first `count` characters.
[[nodiscard]] size_t character_bytes(std::string_view utf8, size_t count);

/// Appends `utf8` in lower or upper case. Bytes that are not UTF-8 stay as they are.
void append_in_case(std::string_view utf8, bool upper, Buffer<char>& out);

}  // namespace stoa
