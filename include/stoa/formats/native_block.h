#pragma once

#include "stoa/formats/native.h"

// Whole blocks of Native. Their layout depends on a revision of the native protocol; the format has revision 0.

namespace stoa {

inline constexpr size_t max_native_block_bytes = size_t{1} << 30;

/// A batch of no rows need have no columns.
void write_native_block(const Schema& schema, const Batch& batch, uint64_t revision, const TextOptions& json_text,
                        Buffer<char>& out, NativeForm form = {});

/// A block that has been received but not decoded.
struct NativeBlock {
  Schema schema;
  size_t rows = 0;
  Buffer<char> bytes;          ///< The block in the Native format.
  std::vector<size_t> starts;  ///< Where the data of each column lies in `bytes`.

  [[nodiscard]] static NativeBlock receive(StreamReader& input, uint64_t revision);

  /// Takes `bytes` away.
  [[nodiscard]] Batch decode(const TextOptions& json_text = {});
};

}  // namespace stoa
