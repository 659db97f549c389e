#pragma once

#include <string>
#include <string_view>

namespace stoa {

// These change ASCII letters only, whatever the locale.
[[nodiscard]] std::string to_lower(std::string_view text);
[[nodiscard]] std::string to_upper(std::string_view text);
[[nodiscard]] bool equals_ignoring_case(std::string_view a, std::string_view b);

/// `text` between two `quote` characters, with SQL's backslash escapes.
[[nodiscard]] std::string quoted_text(std::string_view text, char quote = '\'');

/// `name` as SQL spells it: as it is if it is a plain word, else in backquotes.
[[nodiscard]] std::string quoted_name(std::string_view name);

/// For libraries that take unsigned bytes. Never null.
[[nodiscard]] inline const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data());
}

/// A size such as "1.50 KiB".
[[nodiscard]] std::string readable_size(double bytes);

}  // namespace stoa
