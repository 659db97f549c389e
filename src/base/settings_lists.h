#pragma once

#include <string_view>

namespace stoa {

/// The settings that only tune ClickHouse's internals, as words of the form NAME=DEFAULT.
[[nodiscard]] std::string_view inert_settings();

/// The settings that Stoa has at their default value only, in the same form.
[[nodiscard]] std::string_view fixed_settings();

}  // namespace stoa
