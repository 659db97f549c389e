#pragma once

#include "formats/parquet/metadata.h"

namespace stoa::parquet {

/// Throws unless `stored` holds exactly `plain_bytes`.
[[nodiscard]] SharedBytes decompress(Codec codec, const SharedBytes& stored, size_t plain_bytes);

/// Requires: `codec` is neither LZO nor Hadoop's LZ4.
[[nodiscard]] Buffer<char> compress(Codec codec, std::span<const char> plain);

[[nodiscard]] uint32_t page_checksum(std::span<const char> stored);

}  // namespace stoa::parquet
