#include "engine/extremes.h"

#include "stoa/columns/sort.h"

namespace stoa {

Batch extremes_of(const Batch& rows) {
  Batch extremes{.rows = 2};
  for (const Vector& column : rows.columns) {
    if (column.physical() == Physical::tuple) {
      const Vector flat = column.flatten();
      extremes.columns.push_back(Vector::tuple(
          extremes_of({.columns = {flat.children().begin(), flat.children().end()}, .rows = rows.rows}).columns, 2));
      continue;
    }
    const auto first = [&](bool descending) {
      const SortColumn sorted{.values = column, .order = {.descending = descending}};
      return sort_rows({&sorted, 1}, rows.rows, {}, 0, 1)[0];
    };
    extremes.columns.push_back(column.take(std::array{first(false), first(true)}).compact());
  }
  return extremes;
}

}  // namespace stoa
