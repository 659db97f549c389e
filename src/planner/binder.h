#pragma once

#include <map>
#include <string>
#include <vector>

#include "planner/scope.h"
#include "planner/steps.h"

namespace stoa {

/// In what a QueryBinder makes, column `first_aggregate_column + i` stands for the result of its aggregate i.
inline constexpr size_t first_aggregate_column = size_t{1} << 30;

/// Resolves the names and types in the expressions of one SELECT, by ClickHouse's rules: an alias is visible in every
/// clause, and hides a column of the same name everywhere but in its own expression.
class QueryBinder {
 public:
  /// Both must outlive the binder. It does not look at the relation's plan.
  QueryBinder(const Relation& relation, const Scope& scope) : relation_(relation), scope_(scope) {}

  /// Learns the aliases in `expr`, which may be null. Call it for all clauses before anything is bound.
  void declare_aliases(const sql::ExprPtr& expr);

  [[nodiscard]] ExpressionPtr bind(const sql::Expr& expr);

  /// For a `clause` that comes before the aggregation.
  [[nodiscard]] ExpressionPtr bind_row_expression(const sql::Expr& expr, std::string_view clause);

  /// A list of result columns, in which asterisks are expanded.
  [[nodiscard]] std::vector<NamedExpression> bind_columns(std::span<const sql::ExprPtr> list);

  [[nodiscard]] const std::vector<AggregateCall>& aggregates() const { return aggregates_; }
  [[nodiscard]] static bool has_aggregate(const Expression& expression);

 private:
  struct Alias {
    const sql::Expr* expr = nullptr;
    ExpressionPtr bound;
    bool in_progress = false;
  };

  [[nodiscard]] ExpressionPtr bind_node(const sql::Expr& expr);
  [[nodiscard]] ExpressionPtr bind_alias(Alias& alias);
  [[nodiscard]] ExpressionPtr bind_identifier(const sql::Identifier& identifier, size_t offset);
  [[nodiscard]] ExpressionPtr bind_column(const SourceColumn& column);
  [[nodiscard]] ExpressionPtr bind_function(const sql::Function& function, size_t offset);
  [[nodiscard]] std::vector<ExpressionPtr> bind_arguments(std::span<const sql::ExprPtr> list);
  [[nodiscard]] ExpressionPtr bind_aggregate(const sql::Function& function, size_t offset);
  [[nodiscard]] ExpressionPtr bind_set(const sql::Expr& expr);
  [[nodiscard]] ExpressionPtr call(std::string_view name, std::vector<ExpressionPtr> arguments, size_t offset) const;

  // These give null if the name means nothing.
  [[nodiscard]] ExpressionPtr find_name(const std::string& name);
  [[nodiscard]] ExpressionPtr find_column(std::string_view name);
  [[nodiscard]] ExpressionPtr find_path(std::span<const std::string> parts, size_t offset);
  [[nodiscard]] Alias* find_outer_alias(const std::string& name);

  // In asterisk.cpp.
  [[nodiscard]] std::vector<NamedExpression> expand(const sql::Asterisk& asterisk, size_t offset);
  void transform(const sql::ColumnTransformer& transformer, std::vector<NamedExpression>& columns, size_t offset);

  const Relation& relation_;
  const Scope& scope_;
  std::map<std::string, Alias, std::less<>> aliases_;
  std::map<const SourceColumn*, ExpressionPtr> computed_columns_;
  std::vector<AggregateCall> aggregates_;
  bool in_aggregate_ = false;
  size_t depth_ = 0;
};

/// Binds `expr`, which may name no column, and requires that it is a constant. `what` is for the error.
[[nodiscard]] ExpressionPtr bind_constant(const sql::Expr& expr, const Scope& scope, std::string_view what,
                                          ErrorCode code);

}  // namespace stoa
