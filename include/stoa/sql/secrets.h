#pragma once

#include <string>
#include <string_view>

namespace stoa::sql {

/// `text` with [HIDDEN] for each password, hash and key in it. It need not be valid SQL.
[[nodiscard]] std::string hide_secrets(std::string_view text);

}  // namespace stoa::sql
