#pragma once

#include "planner/scope.h"

// The table functions that read formatted data. All but the first end in the virtual columns `_path` and `_file`.

namespace stoa {

[[nodiscard]] Plan open_format(const sql::TableFunction& function, const Scope& scope);
[[nodiscard]] Plan open_file(const sql::TableFunction& function, const Scope& scope);
[[nodiscard]] Plan open_url(const sql::TableFunction& function, const Scope& scope);
[[nodiscard]] Plan open_s3(const sql::TableFunction& function, const Scope& scope);

}  // namespace stoa
