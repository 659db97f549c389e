#pragma once

#include <string>

#include "stoa/encoding/column_reader.h"

namespace stoa {

/// What is known of a column, or of an expression, in each granule of a row group.
struct Zones {
  // The bits of `contents`.
  static constexpr uint8_t has_value = 1;
  static constexpr uint8_t has_null = 2;
  static constexpr uint8_t has_nan = 4;

  /// No value but NULL and NaN lies outside these. Flat, or coded like the column.
  Vector min;
  Vector max;

  /// Flat uint8_t.
  Vector contents;
};

/// Appends the zones of `values`, which are as write_column takes them, or nothing for arrays and tuples.
void write_zones(const Vector& values, size_t granule_rows, std::string& out);

/// `dictionary` is that of the column, if it is coded.
[[nodiscard]] Zones read_zones(Physical physical, const std::shared_ptr<const Dictionary>& dictionary,
                               EncodedColumn stored);

}  // namespace stoa
