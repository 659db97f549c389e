#pragma once

#include "formats/binary.h"

// Types in the binary form that comes before each value of Dynamic in RowBinary.

namespace stoa {

void append_type(const Type& type, Buffer<char>& out);
[[nodiscard]] Type read_type(ByteReader& input);

}  // namespace stoa
