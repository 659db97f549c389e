#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "stoa/columns/vector.h"

namespace stoa {

class AggregateFunction;

/// What an engine of the MergeTree family makes of rows with equal keys. It names columns by their places.
struct Folding {
  enum class Kind : uint8_t { none, replacing, summing, aggregating, collapsing, versioned_collapsing };

  /// Columns whose values an aggregate puts together. For several, it gives a tuple.
  struct Combined {
    std::vector<size_t> columns;
    std::shared_ptr<const AggregateFunction> function;

    /// Whether they are sums by key, of which none may be left.
    bool is_map = false;
  };

  Kind kind = Kind::none;
  std::optional<size_t> version;

  /// Of a collapsing engine, or `is_deleted` of a replacing one.
  std::optional<size_t> sign;
  std::vector<size_t> summed;
  std::vector<Combined> combined;

  /// Whether it makes new values, and does not just choose among rows.
  [[nodiscard]] bool computes() const { return kind == Kind::summing || kind == Kind::aggregating; }

  /// Calls `visit` with each place that it holds.
  void for_each_column(const std::function<void(size_t&)>& visit);
};

enum class FoldPurpose : uint8_t {
  merge,  ///< More rows may come, so those that cancel or delete others stay.
  final,
};

struct FoldedRows {
  /// In order. Each gives its values to the columns that are not among `columns`.
  Buffer<uint32_t> rows;
  std::map<size_t, Vector> columns;
};

/// The result of `function` for each run of rows, which begins where `starts` has a 1.
[[nodiscard]] Vector aggregate_runs(const AggregateFunction& function, std::span<const Vector> arguments,
                                    std::span<const uint8_t> starts);

/// `order` lists rows by key and then by age, and `starts` has a 1 for each place in it where a key begins.
/// `fetch` gives a whole column.
[[nodiscard]] FoldedRows fold_rows(const Folding& folding, FoldPurpose purpose, std::span<const uint32_t> order,
                                   std::span<const uint8_t> starts, const std::function<Vector(size_t)>& fetch);

}  // namespace stoa
