#pragma once

#include <string>

#include "stoa/base/error.h"

namespace stoa {

/// An error as clients parse it: "Code: 60. DB::Exception: <text>. (UNKNOWN_TABLE) (version <version>)".
/// A message of many kilobytes is cut short, so that the text fits the trailer of a broken-off response.
[[nodiscard]] std::string error_text(const Error& error);

/// Logs a statement's failure: as an error if it is the server's own fault, and else for debugging.
void log_failure(std::string_view query_id, const Error& error);

}  // namespace stoa
