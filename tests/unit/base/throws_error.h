#pragma once

#include <gmock/gmock.h>

#include <string>

#include "stoa/base/error.h"

namespace stoa {

/// Matches a callable that throws an Error with this code and with `text` in its message.
inline auto throws_error(ErrorCode code, const std::string& text = "") {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code), testing::Property(&Error::what, testing::HasSubstr(text))));
}

}  // namespace stoa
