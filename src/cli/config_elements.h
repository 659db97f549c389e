#pragma once

#include "cli/config_file.h"

namespace stoa {

/// Throws for an element of config.xml that is unknown, or that asks for a behaviour that Stoa lacks. Returns a warning
/// for each that is harmless but does less than its author may expect. `folder` is the file's.
[[nodiscard]] std::vector<std::string> check_elements(const Element& root, const std::filesystem::path& folder);

}  // namespace stoa
