#pragma once

#include <memory>
#include <span>
#include <vector>

#include "execution/string_ids.h"

namespace stoa {

/// Columns as flat or constant unsigned integers of up to 64 bits, without NULL marks.
using KeyParts = std::vector<Vector>;

/// Turns columns of any types into KeyParts that are equal exactly where the rows are, and back. Thread-safe.
class KeyEncoder {
 public:
  explicit KeyEncoder(std::span<const Type> types);

  /// The bytes of each part.
  [[nodiscard]] const std::vector<size_t>& widths() const { return widths_; }

  [[nodiscard]] KeyParts encode(std::span<const Vector> columns);

  /// From now on, strings that were not seen before are not told apart, and take no memory.
  void freeze();

  /// Ends encoding, and starts decoding.
  void finish();

  /// Requires: the parts are flat.
  [[nodiscard]] std::vector<Vector> decode(std::span<const Vector> parts) const;

 private:
  struct Column {
    Type type;

    /// For all but numbers.
    std::unique_ptr<StringIds> ids;
    std::shared_ptr<const Dictionary> strings;
  };

  std::vector<Column> columns_;
  std::vector<size_t> widths_;
};

}  // namespace stoa
