#pragma once

#include "formats/parquet/metadata.h"

namespace stoa::parquet {

/// The `count` values of a page that has no dictionary codes, as a flat vector of `type`, which is a decoded_type() of
/// `leaf`. Strings point into `bytes`.
[[nodiscard]] Vector decode_values(const Element& leaf, const Type& type, Encoding encoding, const SharedBytes& bytes,
                                   size_t count);

/// A bound of Statistics as a value of `type`, or NULL if it is none.
[[nodiscard]] Value decode_bound(const Element& leaf, const Type& type, std::string_view bound);

/// Appends `values`, which are flat and not NULL, as leaf_for(type) stores them in the plain encoding; but a boolean
/// takes a byte, and an Enum or JSON must be text already.
void encode_plain(const Element& leaf, const Type& type, const Vector& values, Buffer<char>& out);

/// The bytes that encode_plain gives each value, or 0 if each has its length before it.
[[nodiscard]] size_t plain_width(const Element& leaf);

}  // namespace stoa::parquet
