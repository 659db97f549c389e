#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stoa::sql {

enum class GeneratedNames : uint8_t { replace, keep };

/// `text` without what differs between runs of one query: a literal is `?`, a list of them `?..`, and blanks and
/// comments are one space. A name counts as generated if it is very long, or has spaces or several digits.
[[nodiscard]] std::string normalized(std::string_view text, GeneratedNames names);

/// Equal for texts whose normalized forms differ in spaces at most. It is stored in the query log.
[[nodiscard]] uint64_t normalized_hash(std::string_view text, GeneratedNames names);

}  // namespace stoa::sql
