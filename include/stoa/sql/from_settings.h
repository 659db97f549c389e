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

}  // namespace stoa::sql
