#pragma once

#include <functional>
#include <span>
#include <vector>

#include "stoa/planner/plan.h"

// Putting steps on top of a plan.
namespace stoa {

struct NamedExpression {
  std::string name;
  ExpressionPtr expression;
};

/// An expression for each column of `schema`.
[[nodiscard]] std::vector<NamedExpression> columns_of(const Schema& schema);

/// `step`, which gives the columns that it gets, on top of `input`.
[[nodiscard]] Plan add_step(Plan input, decltype(Plan::step) step);
[[nodiscard]] Plan add_projection(Plan input, std::span<const NamedExpression> columns);
[[nodiscard]] Plan add_aggregation(Plan input, step::Aggregate step);

/// Computes `expressions` into new columns of `plan`, unless they are columns, and returns where they are.
std::vector<size_t> append_columns(Plan& plan, std::span<const ExpressionPtr> expressions);

/// Adds a column for the elements of each of `arrays`, and returns the first. `step` has no columns yet.
size_t append_elements(Plan& plan, std::span<const ExpressionPtr> arrays, step::ArrayJoin step = {});

/// `plan` with its columns cast to those of `schema`, by position.
[[nodiscard]] Plan convert_columns(Plan plan, const Schema& schema, const BindContext& context);

/// Whether Nullable may stand around it.
[[nodiscard]] inline bool can_be_null(const Type& type) {
  return is_scalar(type.physical()) && type.id() != TypeId::aggregate_state;
}

[[nodiscard]] bool same_aggregate(const AggregateCall& a, const AggregateCall& b);

/// A table of `rows`.
[[nodiscard]] Plan plan_of_rows(std::string name, Schema schema, std::vector<Batch> rows);

/// Keeps the first of each set of equal rows. With `any_order` their order need not be kept.
[[nodiscard]] Plan add_distinct(Plan input, bool any_order);

/// `expression` with each column replaced by what `replace` gives for it.
[[nodiscard]] ExpressionPtr replace_columns(const ExpressionPtr& expression,
                                            const std::function<ExpressionPtr(const Expression& column)>& replace);

/// `expression` on the input of a step whose first columns are `expressions`. Null if it cannot be put so, or would
/// grow too large.
[[nodiscard]] ExpressionPtr in_terms_of(const ExpressionPtr& expression, std::span<const ExpressionPtr> expressions);

/// The place in `expressions` of the same expression as `wanted`; it is added if there is none.
size_t find_or_add(std::vector<ExpressionPtr>& expressions, const ExpressionPtr& wanted);

/// Adds the placeholders in `expression` that are `wanted` to `found`, each after those inside it.
void find_placeholders(const ExpressionPtr& expression, const std::function<bool(const Expression&)>& wanted,
                       std::vector<ExpressionPtr>& found);

/// The conditions that must all hold for `condition` to; itself if it is no AND, or a very long one.
[[nodiscard]] std::vector<ExpressionPtr> split_conjunction(const ExpressionPtr& condition);

[[nodiscard]] Error unsupported(std::string_view what);

}  // namespace stoa
