#pragma once

#include <string_view>

namespace stoa {

/// Who gets in, by any protocol. An empty `user` is `default`. Throws authentication_failed.
void authenticate(std::string_view user, std::string_view password);

}  // namespace stoa
