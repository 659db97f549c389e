#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <string_view>

#include "stoa/base/error_codes.h"

namespace stoa {

enum class ErrorCode : uint16_t {
#define STOA_ENUMERATOR(name, number) name = (number),
  STOA_ERROR_CODES(STOA_ENUMERATOR)
#undef STOA_ENUMERATOR
};

/// The name that clients see, such as "UNKNOWN_TABLE".
[[nodiscard]] std::string error_name(ErrorCode code);

/// What bad input, a damaged file or a passed limit throws.
class Error : public std::exception {
 public:
  template <typename... Args>
  Error(ErrorCode code, fmt::format_string<Args...> format, Args&&... args)  // NOLINT(*-missing-std-forward)
      : code_(code), message_(fmt::vformat(format, fmt::make_format_args(args...))) {}

  [[nodiscard]] ErrorCode code() const { return code_; }
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

  /// The same error with a sentence on the way out after it. An empty hint adds nothing.
  [[nodiscard]] Error with_hint(std::string_view hint) const;

  /// The same error as "`place`: message".
  [[nodiscard]] Error at(std::string_view place) const;

 private:
  ErrorCode code_;
  std::string message_;
};

/// The exception being handled, as an Error. Requires: called inside a catch block.
[[nodiscard]] Error current_error();

/// The candidate that `name` is most likely a misspelling of, if any is close.
[[nodiscard]] std::optional<std::string> nearest_name(std::string_view name, std::span<const std::string> candidates);

/// "Maybe you meant `x`?" for the nearest candidate, or an empty text. Made for Error::with_hint.
[[nodiscard]] std::string suggestion(std::string_view name, std::span<const std::string> candidates);

[[noreturn]] void fail_invariant(const char* condition, std::source_location where = std::source_location::current());

}  // namespace stoa

/// Checks for a bug of our own, in every build. It fails the statement, not the server.
#define STOA_ASSERT(condition) (__builtin_expect(!!(condition), 1) ? void() : ::stoa::fail_invariant(#condition))
