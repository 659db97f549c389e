#pragma once

#include <span>
#include <string>

#include "stoa/base/bytes.h"
#include "stoa/encoding/effort.h"

// One block of numbers, in whichever nesting of encodings suits them. T is an unsigned integer, which stands for the
// signed one too, or a float.
namespace stoa {

/// Requires: 1 to block_values values.
template <typename T>
void encode_block(std::span<const T> values, Effort effort, std::string& out);

/// Reads up to buffer_padding bytes past the end of `in`, and writes as many past the end of `out`.
template <typename T>
void decode_block(ByteReader& in, size_t count, T* out);

/// Whether all values of `block` are known to be the same without decoding it.
[[nodiscard]] bool is_constant_block(std::string_view block);

}  // namespace stoa
