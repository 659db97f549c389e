#pragma once

#include "stoa/base/bytes.h"
#include "stoa/columns/value_text.h"
#include "stoa/columns/vector.h"
#include "stoa/formats/stream_reader.h"

// The data of one column in a block of the Native format and the native protocol: what follows its name and type.
// No rows take no bytes.

namespace stoa {

/// How JSON and Dynamic are written. By default a path or a type is a column of its own, up to the limits of the type.
struct NativeForm {
  bool json_as_strings = false;
  bool flattened = false;  ///< Without those limits.

  [[nodiscard]] static NativeForm of(const Settings& settings);
};

/// `values` may have any shape.
void write_native_column(const Type& type, const Vector& values, Buffer<char>& out, const TextOptions& json_text = {},
                         NativeForm form = {});

/// Strings point into the input, which `owner` keeps alive. Throws corrupted_data if the input ends early, and
/// another code if it is wrong.
[[nodiscard]] Vector read_native_column(const Type& type, size_t rows, ByteReader& input, const Owner& owner,
                                        const TextOptions& json_text = {});

/// Passes over what read_native_column would read.
void skip_native_column(const Type& type, size_t rows, ByteReader& input);
void skip_native_column(const Type& type, size_t rows, StreamReader& input);

}  // namespace stoa
