#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace stoa {

/// An honoured setting that is read so seldom that it is looked up by its name. Adding one recompiles nothing else.
struct NamedSetting {
  enum class Kind : uint8_t { flag, number, text };
  Kind kind;
  std::string_view name;
  std::string_view default_value;
  std::string_view description;
};

[[nodiscard]] std::span<const NamedSetting> named_settings();

/// The settings that only tune ClickHouse's internals, as words of the form NAME=DEFAULT.
[[nodiscard]] std::string_view inert_settings();

/// The settings that Stoa has at their default value only, in the same form.
[[nodiscard]] std::string_view fixed_settings();

}  // namespace stoa
