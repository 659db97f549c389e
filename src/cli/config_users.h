#pragma once

#include "cli/config_file.h"

namespace stoa {

/// The statements that make the profiles, roles, users and row filters under `root`. They hold no password, only
/// hashes. Throws Error with the place of the element at fault.
[[nodiscard]] std::string access_script(const Element& root);

}  // namespace stoa
