#pragma once

#include <optional>

#include "fuzz/targets.h"
#include "stoa/base/error.h"

namespace stoa::fuzz {

/// Runs the target, and returns its refusal if it made one. Anything else that it throws is a fault, and passes on.
inline std::optional<Error> feed(const Target& target, std::string_view input) {
  try {
    target.run(input);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::logical_error || error.code() >= ErrorCode::std_exception) throw;
    return error;
  }
}

}  // namespace stoa::fuzz
