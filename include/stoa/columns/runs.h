#pragma once

#include "stoa/columns/vector.h"

namespace stoa {

/// For each row, 1 if it is the first or differs in `columns` from the one before, else 0.
[[nodiscard]] Buffer<uint8_t> mark_changes(std::span<const Vector> columns, size_t rows);

}  // namespace stoa
