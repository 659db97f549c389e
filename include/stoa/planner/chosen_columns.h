#pragma once

#include "stoa/planner/plan.h"

namespace stoa {

/// The `open` of a step::Read that can spare itself the work for columns that the query does not use.
struct ChosenColumns {
  /// Places in the table's schema. The optimizer drops those that are not needed.
  std::vector<size_t> columns;
  std::function<std::unique_ptr<BatchSource>(std::span<const size_t> columns, QueryControl&)> open;

  [[nodiscard]] std::unique_ptr<BatchSource> operator()(QueryControl& control) const { return open(columns, control); }
};

}  // namespace stoa
