#pragma once

#include <vector>

#include "stoa/columns/type.h"
#include "stoa/sql/statement.h"

namespace stoa {

/// Checks the codecs of a column, and gives them the arguments that ClickHouse shows when they are left out.
[[nodiscard]] std::vector<sql::NamedCall> complete_codecs(std::vector<sql::NamedCall> codecs, const Type& type);

/// Encodings are chosen from the data; this is all that a codec has to say about them.
[[nodiscard]] bool favours_size(const std::vector<sql::NamedCall>& codecs);

}  // namespace stoa
