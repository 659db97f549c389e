#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stoa::mysql {

/// Stoa's SQL for a statement of a MySQL client, which may read `@@variables` and set or show what only MySQL has.
/// Nothing if the statement asks for what is so anyway, as SET NAMES utf8mb4 does.
[[nodiscard]] std::optional<std::string> translate(std::string sql);

/// For SET TRANSACTION READ ONLY or READ WRITE, which of them it is.
[[nodiscard]] std::optional<bool> asks_for_read_only(std::string_view sql);

/// What system.processes calls the statements of the connection with this number.
[[nodiscard]] std::string query_id_of(std::string_view connection);

}  // namespace stoa::mysql
