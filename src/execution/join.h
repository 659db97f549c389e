#pragma once

#include <functional>

#include "execution/hash_join.h"
#include "execution/waves.h"

namespace stoa {

/// Opens the left input of a join, which may leave out the rows that `hints` rule out.
using LeftOpener = std::function<Source(std::vector<ColumnHint> hints)>;

/// Reads all of `right` before it returns. If that outgrows its share of memory, both inputs are split on disk.
[[nodiscard]] Source join(const LeftOpener& open_left, Source right, const JoinSpec& spec, const Resources& resources);

}  // namespace stoa
