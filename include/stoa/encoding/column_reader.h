#pragma once

#include <memory>

#include "stoa/columns/column_part.h"
#include "stoa/columns/dictionary.h"
#include "stoa/columns/selection.h"
#include "stoa/encoding/checked_bytes.h"

namespace stoa {

/// What a query is going to read of a column: see Dictionary::Traits.
struct ReadForecast {
  size_t rows = 0;
  bool alone = false;
};

/// What write_column wrote.
struct EncodedColumn {
  Region bytes;

  /// Keeps the bytes alive.
  Owner owner;
  size_t rows = 0;
  ReadForecast forecast;
};

/// Decodes any rows of a column, touching only their blocks. Thread-safe.
class ColumnReader {
 public:
  virtual ~ColumnReader() = default;

  [[nodiscard]] static std::unique_ptr<ColumnReader> open(const Type& type, EncodedColumn column);

  /// Reads only `part` of a column of `type`, and touches no bytes of the rest. A JSON path that has no stream of its
  /// own is looked up in the shared one.
  [[nodiscard]] static std::unique_ptr<ColumnReader> open_part(const Type& type, EncodedColumn column,
                                                               const ColumnPart& part);

  /// The `count` rows from `begin` on or, if `selection` is not null, those of them that it chooses.
  /// Strings that were stored with a dictionary stay coded.
  [[nodiscard]] virtual Vector read(size_t begin, size_t count, const Selection* selection) const = 0;

  /// Null unless this is a column of coded strings.
  [[nodiscard]] virtual std::shared_ptr<const Dictionary> dictionary() const { return nullptr; }
};

/// Stored `codes`, which are flat, as a vector of `dictionary`. Throws if one lies outside it.
[[nodiscard]] Vector checked_codes(const Vector& codes, std::shared_ptr<const Dictionary> dictionary);

}  // namespace stoa
