#pragma once

#include <gmock/gmock.h>

#include "stoa/base/error.h"
#include "stoa/sql/parser.h"
#include "stoa/sql/printer.h"

namespace stoa::sql {

/// Pairs of an input and what it should become.
using Cases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// The error that parsing `text` gives. Fails the test if there is none.
inline Error error_of(std::string_view text, const ParseOptions& options = {}) {
  try {
    std::ignore = parse_statement(text, options);
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "No error for " << text.substr(0, 100);
  return {ErrorCode::logical_error, "none"};
}

inline std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace stoa::sql
