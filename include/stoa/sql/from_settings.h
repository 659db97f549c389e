#pragma once

#include "stoa/base/settings.h"
#include "stoa/sql/parser.h"

// Where SQL text and settings meet.

namespace stoa::sql {

/// For text that a user has written.
[[nodiscard]] inline ParseOptions options_from(const Settings& settings, const ParameterValues* parameters = nullptr) {
  return {.parameters = parameters,
          .max_parser_depth = settings.max_parser_depth,
          .max_ast_depth = settings.number("max_ast_depth")};
}

/// For text whose depth is checked against the settings elsewhere, or has been.
[[nodiscard]] inline ParseOptions any_depth(const ParameterValues* parameters = nullptr) {
  return {.parameters = parameters, .max_parser_depth = 0, .max_ast_depth = 0};
}

/// What an item of SET or SETTINGS asks of `settings`. `true` and `false` are 1 and 0, unless it takes a string.
[[nodiscard]] inline SettingChange change_of(const Setting& setting, const Settings& settings) {
  if (!setting.value) return {setting.name, settings.describe(setting.name).default_value};
  if (setting.value->kind == Literal::Kind::boolean && settings.describe(setting.name).type != "String") {
    return {setting.name, setting.value->text == "true" ? "1" : "0"};
  }
  return {setting.name, setting.value->text};
}

}  // namespace stoa::sql
