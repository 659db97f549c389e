#pragma once

#include "stoa/storage/derived.h"
#include "stoa/storage/part_writer.h"

namespace stoa {

/// The bytes of a whole part, for `rows`, which are those of a row group with the columns that the projection reads.
[[nodiscard]] std::string encode_projection(const Projection& projection, const Batch& rows, const PartTarget& target);

}  // namespace stoa
