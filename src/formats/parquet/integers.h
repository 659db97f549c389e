#pragma once

#include "stoa/base/buffer.h"
#include "stoa/base/bytes.h"

// Parquet's encodings of integers. Input must be padded like a Buffer. Decoders throw if it is wrong or too short.

namespace stoa::parquet {

/// The hybrid of runs and bit-packing, for levels (uint8_t) and dictionary codes (uint32_t).
template <typename T>
[[nodiscard]] Buffer<T> decode_runs(std::string_view bytes, unsigned width, size_t count);

template <typename T>
void encode_runs(std::span<const T> values, unsigned width, Buffer<char>& out);

/// Values of `width` bits from the lowest bit of each byte on, as plain booleans are.
[[nodiscard]] Buffer<uint8_t> decode_bits(ByteReader& input, unsigned width, size_t count);

template <typename T>
void encode_bits(std::span<const T> values, unsigned width, Buffer<char>& out);

/// The old encoding of levels, which starts at the highest bit of each byte.
[[nodiscard]] Buffer<uint8_t> decode_high_bits(ByteReader& input, unsigned width, size_t count);

/// DELTA_BINARY_PACKED, for uint32_t and uint64_t.
template <typename T>
[[nodiscard]] Buffer<T> decode_deltas(ByteReader& input, size_t count);

}  // namespace stoa::parquet
