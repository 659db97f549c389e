#pragma once

#include <map>
#include <string>
#include <vector>

#include "planner/scope.h"
#include "planner/steps.h"

namespace stoa {

/// In what a QueryBinder makes, column `first_aggregate_column + i` stands for the result of its aggregate i.
inline constexpr size_t first_aggregate_column = size_t{1} << 30;

/// The parameters of a lambda, while its body is bound.
inline constexpr size_t first_parameter_column = size_t{1} << 29;

/// What the placeholder of a window function stands for. Its arguments are those of the function, then the keys of
/// the partition, then those of the order.
struct WindowCall {
  step::WindowFunction function;
  size_t partition_keys = 0;
  std::vector<SortOrder> orders;
};

/// By the name of their placeholders.
using WindowCalls = std::map<std::string, WindowCall>;

/// Joins the results of a subquery that uses outer `values` to the `outer` plan, and returns the result for each row.
using CorrelatedSubquery =
    std::function<ExpressionPtr(Plan& outer, std::span<const ExpressionPtr> values, const BindContext&)>;

/// By the name of their placeholders, whose arguments are the outer values.
using CorrelatedSubqueries = std::map<std::string, CorrelatedSubquery>;

class QueryBinder;

struct Correlation {
  QueryBinder& outer;
  std::vector<ExpressionPtr> values;
};

/// Resolves the names and types in the expressions of one SELECT, by ClickHouse's rules: an alias is visible in every
/// clause, and hides a column of the same name everywhere but in its own expression.
class QueryBinder {
 public:
  /// Both must outlive the binder. It does not look at the relation's plan.
  QueryBinder(const Relation& relation, const Scope& scope) : relation_(relation), scope_(scope) {}

  /// Learns the aliases in `expr`, which may be null. Call it for all clauses before anything is bound.
  void declare_aliases(const sql::ExprPtr& expr);

  /// Learns the aliases and named windows of all clauses. `select` must outlive the binder.
  void declare_names(const sql::Select& select);

  /// From now on the names in `* REPLACE (...)` among `columns` mean their replacements.
  void declare_replacements(const sql::ExprList& columns);

  /// Forgets what was bound. From now on `keys` are Nullable outside aggregates, for group_by_use_nulls.
  void restart_with_nullable(std::vector<ExpressionPtr> keys);

  /// `expression` as Nullable, if it is one of those keys and can be.
  [[nodiscard]] ExpressionPtr nullable_if_key(const ExpressionPtr& expression) const;

  [[nodiscard]] ExpressionPtr bind(const sql::Expr& expr);

  [[nodiscard]] ExpressionPtr bind_column(const SourceColumn& column);

  /// Null if the name means nothing.
  [[nodiscard]] ExpressionPtr find_path(std::span<const std::string> parts);

  /// For a `clause` that comes before the aggregation.
  [[nodiscard]] ExpressionPtr bind_row_expression(const sql::Expr& expr, std::string_view clause);

  /// A list of result columns, in which asterisks are expanded.
  [[nodiscard]] std::vector<NamedExpression> bind_columns(std::span<const sql::ExprPtr> list);

  [[nodiscard]] const std::vector<AggregateCall>& aggregates() const { return aggregates_; }
  [[nodiscard]] const WindowCalls& windows() const { return windows_; }
  [[nodiscard]] const CorrelatedSubqueries& correlated() const { return correlated_; }
  [[nodiscard]] static bool has_aggregate(const Expression& expression);

  /// Throws if `expression`, which stands in `place`, holds a window function.
  void refuse_windows(const ExpressionPtr& expression, std::string_view place) const;

 private:
  struct Alias {
    const sql::Expr* expr = nullptr;
    ExpressionPtr bound;
    bool in_progress = false;
  };

  [[nodiscard]] ExpressionPtr respelled(const ExpressionPtr& key) const;
  [[nodiscard]] ExpressionPtr bind_node(const sql::Expr& expr);
  [[nodiscard]] ExpressionPtr bind_alias(Alias& alias);
  [[nodiscard]] ExpressionPtr bind_identifier(const sql::Identifier& identifier, size_t offset);

  [[nodiscard]] ExpressionPtr bind_function(const sql::Function& function, size_t offset);
  [[nodiscard]] std::vector<ExpressionPtr> bind_arguments(std::span<const sql::ExprPtr> list);
  [[nodiscard]] ExpressionPtr bind_aggregate(const sql::Function& function, size_t offset);
  [[nodiscard]] sql::QueryPtr set_query(const sql::Expr& expr);
  [[nodiscard]] ExpressionPtr bind_membership(const sql::Function& function, size_t offset);
  [[nodiscard]] ExpressionPtr call(std::string_view name, std::vector<ExpressionPtr> arguments, size_t offset) const;

  // These give null if the name means nothing.
  [[nodiscard]] ExpressionPtr find_name(const std::string& name);
  [[nodiscard]] ExpressionPtr find_column(std::string_view name, std::string_view qualifier = {});

  [[nodiscard]] Alias* find_outer_alias(const std::string& name);

  // In correlated.cpp.
  enum class SubqueryUse : uint8_t { value, exists };
  [[nodiscard]] ExpressionPtr bind_subquery(const sql::Query& query, SubqueryUse use);
  [[nodiscard]] ExpressionPtr bind_outer_value(const sql::Identifier& identifier);

  // In lambdas.cpp.
  /// The lambda that `name` is an alias of, or null.
  [[nodiscard]] const sql::Function* find_lambda(const std::string& name) const;

  /// Null if the first argument of `function` is neither a lambda nor the name of one or of a function.
  [[nodiscard]] ExpressionPtr bind_higher_order(const sql::Function& function, size_t offset);
  [[nodiscard]] ExpressionPtr apply_lambda(const sql::Function& lambda, std::span<const ExpressionPtr> arguments);

  // In windows.cpp.
  [[nodiscard]] ExpressionPtr bind_window_function(const sql::Function& function, size_t offset);
  [[nodiscard]] sql::Window resolve_window(sql::Window window) const;
  [[nodiscard]] step::Frame bind_frame(const sql::Frame& frame, std::span<const ExpressionPtr> order);

  // In asterisk.cpp.
  /// The columns that an asterisk or a call of untuple stands for; nothing for any other expression.
  [[nodiscard]] std::optional<std::vector<NamedExpression>> spread(const sql::Expr& expr);
  [[nodiscard]] std::vector<NamedExpression> members_of(const ExpressionPtr& tuple, size_t offset) const;
  [[nodiscard]] NamedExpression apply(const sql::Expr& function, const NamedExpression& column);
  [[nodiscard]] std::vector<NamedExpression> expand(const sql::Asterisk& asterisk, size_t offset);
  void transform(const sql::ColumnTransformer& transformer, std::vector<NamedExpression>& columns, size_t offset);

  const Relation& relation_;
  const Scope& scope_;
  std::map<std::string, Alias, std::less<>> aliases_;
  std::map<std::string, ExpressionPtr> replaced_;
  std::map<const SourceColumn*, ExpressionPtr> computed_columns_;
  std::vector<AggregateCall> aggregates_;
  std::span<const sql::NamedWindow> named_windows_;
  WindowCalls windows_;
  CorrelatedSubqueries correlated_;

  /// Each as it is grouped by, and as it binds once the keys inside it are Nullable.
  std::vector<std::pair<ExpressionPtr, ExpressionPtr>> nullable_keys_;

  /// The parameters and aliases of the lambdas that are being bound, innermost last.
  std::vector<NamedExpression> locals_;
  size_t next_parameter_column_ = first_parameter_column;
  bool in_aggregate_ = false;
  size_t depth_ = 0;
};

/// Binds `expr`, which may name no column, and requires that it is a constant. `what` is for the error.
[[nodiscard]] ExpressionPtr bind_constant(const sql::Expr& expr, const Scope& scope, std::string_view what,
                                          ErrorCode code);

}  // namespace stoa
