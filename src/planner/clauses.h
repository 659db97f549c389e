#pragma once

#include "planner/binder.h"

// The clauses of a SELECT between binding and becoming steps.
namespace stoa {

/// Places among the keys of GROUP BY.
using KeySet = std::vector<size_t>;

struct OrderKey {
  ExpressionPtr expression;
  SortOrder order;

  /// Its `key` is not set yet.
  std::optional<step::FillKey> fill;
};

/// Both parts speak of the result columns, and then of those in Clauses::fill_inputs, by their places.
struct Interpolation {
  size_t column = 0;
  ExpressionPtr expression;
};

struct Clauses {
  using Change = std::function<ExpressionPtr(const ExpressionPtr&)>;

  std::vector<NamedExpression> columns;
  std::vector<ExpressionPtr> filters;
  step::Aggregate grouping;

  /// Empty without ROLLUP, CUBE and GROUPING SETS.
  std::vector<KeySet> key_sets;
  bool aggregates = false;
  ExpressionPtr having;
  WindowCalls windows;
  CorrelatedSubqueries subqueries;
  ExpressionPtr qualify;
  bool distinct = false;
  std::vector<OrderKey> order;
  std::vector<Interpolation> interpolations;

  /// What they read besides the result columns.
  std::vector<ExpressionPtr> fill_inputs;
  std::vector<ExpressionPtr> limit_keys;
  step::Limit limit_by;
  step::Slice slice;
  bool with_ties = false;

  /// Replaces each expression that is computed after any aggregation.
  void change_results(const Change& change);

  /// Replaces the keys and the arguments of the aggregates.
  void change_grouping(const Change& change);
  void change_all(const Change& change);
};

/// `leading` come before the result columns of `select`.
[[nodiscard]] Clauses bind_clauses(const sql::Select& select, const Relation& relation, const Scope& scope,
                                   std::vector<NamedExpression> leading = {});

/// The steps that make the result of `clauses` from the rows of `source`. In select.cpp.
[[nodiscard]] Plan build_steps(Plan source, Clauses clauses, const BindContext& context);

/// Only the result columns, for all rows of `source`.
[[nodiscard]] Plan build_results(Plan source, Clauses clauses, const BindContext& context);

/// Nothing if a number in `slice` is negative or a share.
[[nodiscard]] std::optional<step::Limit> as_limit(const step::Slice& slice);

// In grouping_sets.cpp.

/// Repeats each row of `plan` for each set. Returns what to group by then: each of `keys`, which is its default in
/// the sets without it, and last the set's number as a UInt32.
[[nodiscard]] std::vector<ExpressionPtr> spread_over_sets(Plan& plan, std::span<const ExpressionPtr> keys,
                                                          std::span<const KeySet> sets, const BindContext& context);

/// The value of a call of grouping() in the set whose number is `set`.
[[nodiscard]] ExpressionPtr grouping_mask(const Expression& call, std::span<const ExpressionPtr> keys,
                                          std::span<const KeySet> sets, const ExpressionPtr& set,
                                          const BindContext& context);

// In windows.cpp.

/// Computes the first of `calls` and those that share its keys, and removes the others from the list. Returns the
/// column of the first result.
size_t append_window(Plan& plan, std::vector<ExpressionPtr>& calls, const WindowCalls& windows);

// In fill.cpp.

[[nodiscard]] step::FillKey bind_fill(const sql::Fill& fill, const OrderKey& key, QueryBinder& binder,
                                      const BindContext& context);
void bind_interpolations(std::span<const sql::Interpolation> list, QueryBinder& source, const Scope& scope,
                         Clauses& clauses);

/// Computes the result columns before rows are filled in, and returns where they are.
std::vector<size_t> compute_for_fill(Plan& plan, Clauses& clauses);

[[nodiscard]] step::Fill fill_step(const Clauses& clauses, std::span<const step::SortKey> keys,
                                   std::span<const size_t> results, step::Limit limit);

}  // namespace stoa
