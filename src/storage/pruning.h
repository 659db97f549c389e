#pragma once

#include <optional>
#include <vector>

#include "stoa/storage/scan.h"
#include "storage/group_reader.h"

namespace stoa {

/// The results that a condition may have on the rows of a granule, as bits.
struct Outcomes {
  static constexpr uint8_t may_be_true = 1;
  static constexpr uint8_t may_be_false = 2;
  static constexpr uint8_t may_be_null = 4;
  static constexpr uint8_t unknown = may_be_true | may_be_false | may_be_null;
};

/// Proves what it can of conditions from the zones of columns and of key expressions, and from skip indexes.
/// Thread-safe.
class Pruner {
 public:
  /// Uses only the zones that `shortcuts` allows.
  Pruner(const PartLayout& layout, const ScanShortcuts& shortcuts);

  /// The Outcomes of `condition` for each granule of `group`.
  [[nodiscard]] Buffer<uint8_t> outcomes(const Expression& condition, const GroupReader& group) const;

  /// As for the condition that a row's value is among those of `hint`.
  [[nodiscard]] Buffer<uint8_t> outcomes(const ColumnHint& hint, const GroupReader& group) const;

  /// Whether it may prove anything of `condition`, with the right data.
  [[nodiscard]] bool can_judge(const Expression& condition) const;

  [[nodiscard]] bool may_use_column(size_t column) const { return usable_columns_[column]; }

 private:
  [[nodiscard]] Buffer<uint8_t> outcomes_by_zones(const Expression& condition, const GroupReader& group) const;
  [[nodiscard]] bool has_zones(const Expression& expression) const;

  /// Nothing if nothing is known.
  [[nodiscard]] std::optional<Zones> zones_of(const Expression& expression, const GroupReader& group) const;

  std::vector<bool> usable_columns_;

  /// As computed_keys(), with null for those that may not be used.
  std::vector<ExpressionPtr> keys_;
  std::vector<const SkipIndex*> indexes_;
};

/// Whether the request may use the layout's index at `place`, and that may prove anything of `condition` or of a part.
[[nodiscard]] bool index_serves(const ScanRequest& request, size_t place, const Expression& condition);

}  // namespace stoa
