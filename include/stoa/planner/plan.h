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
#include "stoa/planner/join.h"
#include "stoa/storage/scan.h"

namespace stoa {

class LatestRows;

inline constexpr uint64_t no_limit = std::numeric_limits<uint64_t>::max();

/// The steps of a plan. Expressions read the columns of the step's input by position.
namespace step {

/// Reads a MergeTree table.
struct Scan {
  /// As "database.table".
  std::string table;
  ScanRequest request;

  /// Set for FINAL on a ReplacingMergeTree, to hide the rows that are replaced before the scan starts.
  std::shared_ptr<LatestRows> latest;
  bool across_partitions = false;

  /// The one that it reads in place of the table, if any; and all that could have served.
  std::string projection;
  std::vector<std::string> matching_projections;
};

/// FINAL on rows that are sorted by `keys` and then by age.
struct Fold {
  Folding folding;
  std::vector<ExpressionPtr> keys;
};

/// Reads anything else: a table function, a system table, the data of an INSERT. Opened once at most.
struct Read {
  std::string name;
  std::function<std::unique_ptr<BatchSource>(QueryControl&)> open;

  /// For ordering joins.
  uint64_t expected_rows = 1000;

  /// If set, gives a step that may leave out the rows whose first column is outside a range.
  std::function<Read(const ValueRange&)> within;

  /// Whether the rows come from shards, and so in no order.
  bool is_remote = false;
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

/// Keeps the rows of the first input that a row of the second matches, or with `except` the others. Each row of the
/// second matches once at most.
struct Intersect {
  bool except = false;
};

/// Repeats each row for the elements of its arrays in `columns`, which take their place.
struct ArrayJoin {
  std::vector<size_t> columns;

  /// An empty array counts as one default element.
  bool left = false;

  /// Shorter arrays are padded with default elements to the longest of their row.
  bool pads = false;
};

/// A Limit on each set of rows that agree in `columns`. Keeps the order.
struct LimitBy {
  std::vector<size_t> columns;
  Limit limit;
};

/// A limit that needs all of its input. A negative number counts from the end, and one between 0 and 1 is a share.
struct Slice {
  double offset = 0;
  std::optional<double> limit;

  /// If there are any, rows that agree in these columns with the outermost row are kept too.
  std::vector<size_t> ties;
};

/// A sorting key whose gaps are filled. `next` and `stale` read the key's value as column 0.
struct FillKey {
  SortKey key;
  Value from;  ///< NULL for the first row's.
  Value to;    ///< NULL for the last row's.
  ExpressionPtr next;
  ExpressionPtr stale;  ///< Where filling after a row stops. May be null.
};

/// Adds rows for missing values of `keys` to sorted rows, within each run that agrees in `prefix`.
struct Fill {
  std::vector<size_t> prefix;
  std::vector<FillKey> keys;

  /// An added row has `interpolations[i]` of the row before in column `interpolated[i]`, and else defaults.
  std::vector<size_t> interpolated;
  std::vector<ExpressionPtr> interpolations;

  /// More rows than this are of no use.
  uint64_t wanted = no_limit;
};

/// The rows around each row that a window function sees.
struct Frame {
  enum class Unit : uint8_t { rows, range, groups };
  Unit unit = Unit::range;

  /// Distances from the row, negative before it. Nothing for the edge of the partition.
  std::optional<double> begin;
  std::optional<double> end = 0;
};

struct WindowFunction {
  enum class Kind : uint8_t {
    aggregate,
    row_number,
    rank,
    dense_rank,
    percent_rank,
    cume_dist,
    ntile,        ///< Of a UInt64.
    lag,          ///< Of a value, an Int64 distance and a default; within the frame.
    lead,         ///< As `lag`.
    nth_value,    ///< Of a value and an Int64.
    first_value,  ///< Of a value.
    last_value,   ///< Of a value.
  };
  Kind kind = Kind::aggregate;
  std::vector<size_t> arguments;
  Frame frame;
  bool skips_nulls = false;

  /// Its own `arguments` give only their types.
  AggregateCall aggregate;

  /// Whether the aggregate's states own nothing, so that copying their bytes copies them.
  bool has_plain_states = false;
};

/// Gives the columns of its input and then one for each function. The rows of a partition come together and in
/// `order`; if the input is small, the partitions are sorted too.
struct Window {
  std::vector<size_t> partition;
  std::vector<SortKey> order;
  std::vector<WindowFunction> functions;
};

/// Counts the rows that pass.
struct Tally {
  std::shared_ptr<std::atomic<uint64_t>> rows;
};

}  // namespace step

/// A tree of steps with names and types resolved.
struct Plan {
  std::variant<step::Scan, step::Read, step::Filter, step::Project, step::Aggregate, step::Distinct, step::Sort,
               step::Limit, step::UnionAll, step::Intersect, step::ArrayJoin, step::LimitBy, step::Slice, step::Fill,
               step::Window, step::Tally, step::Join, step::Fold>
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

void for_each_scan(Plan& plan, const std::function<void(step::Scan&)>& visit);

/// `scan`, giving every column of its layout.
[[nodiscard]] Plan scan_of_all_columns(step::Scan scan);

/// `batches`, which have the columns of `schema` and may be none, as one.
[[nodiscard]] Batch concat_or_empty(std::span<const Batch> batches, const Schema& schema);

}  // namespace stoa
