#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "stoa/base/query_control.h"
#include "stoa/columns/batch_source.h"
#include "stoa/columns/sort.h"
#include "stoa/functions/aggregate.h"
#include "stoa/storage/scan.h"

namespace stoa {

inline constexpr uint64_t no_limit = std::numeric_limits<uint64_t>::max();

/// The steps of a plan. Expressions read the columns of the step's input by position.
namespace step {

/// Reads a MergeTree table.
struct Scan {
  std::string table;
  ScanRequest request;
};

/// Reads anything else: a table function, a system table, the data of an INSERT. Opened once at most.
struct Read {
  std::string name;
  std::function<std::unique_ptr<BatchSource>(QueryControl&)> open;
};

/// Keeps the rows where `condition` is neither 0 nor NULL.
struct Filter {
  ExpressionPtr condition;
};

struct Project {
  std::vector<ExpressionPtr> expressions;
};

/// Gives the keys, then the aggregates, for each group, in no particular order. Without keys there is one group even
/// if there are no rows, unless `skip_if_empty`.
struct Aggregate {
  std::vector<ExpressionPtr> keys;
  std::vector<AggregateCall> aggregates;
  bool skip_if_empty = false;
};

/// Keeps the first of the rows that agree in `columns`, and their order. Where order does not matter, an Aggregate
/// is faster.
struct Distinct {
  std::vector<size_t> columns;
};

struct SortKey {
  size_t column = 0;
  SortOrder order;
};

/// Gives `limit` rows of the sorted input, after the first `offset`.
struct Sort {
  std::vector<SortKey> keys;
  uint64_t offset = 0;
  uint64_t limit = no_limit;
};

/// Keeps the order of its input, and stops reading when it has enough.
struct Limit {
  uint64_t offset = 0;
  uint64_t limit = no_limit;
};

/// The rows of each input in turn. All have the same types.
struct UnionAll {};

}  // namespace step

/// A tree of steps with names and types resolved.
struct Plan {
  std::variant<step::Scan, step::Read, step::Filter, step::Project, step::Aggregate, step::Distinct, step::Sort,
               step::Limit, step::UnionAll>
      step;
  std::vector<Plan> inputs;

  /// The columns that come out.
  Schema schema;

  /// The step if it is a Step, else null.
  template <typename Step>
  [[nodiscard]] Step* as() {
    return std::get_if<Step>(&step);
  }

  template <typename Step>
  [[nodiscard]] const Step* as() const {
    return std::get_if<Step>(&step);
  }

  [[nodiscard]] Plan& input() { return inputs.front(); }
  [[nodiscard]] const Plan& input() const { return inputs.front(); }

  /// Whether a user can know in which order the rows come.
  [[nodiscard]] bool has_known_order() const;
};

}  // namespace stoa
