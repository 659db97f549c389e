#include "planner/select.h"

#include <cmath>
#include <numeric>

#include "planner/binder.h"
#include "stoa/base/settings.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

void refuse_unsupported(const sql::Select& select) {
  using Kind = sql::GroupBy::Kind;
  const std::initializer_list<std::pair<bool, const char*>> clauses = {
      {select.recursive, "WITH RECURSIVE"},
      {!select.joins.empty(), "JOIN or ARRAY JOIN"},
      {select.group_by && select.group_by->kind != Kind::plain && select.group_by->kind != Kind::all,
       "ROLLUP, CUBE or GROUPING SETS"},
      {select.with_totals, "WITH TOTALS"},
      {!select.windows.empty() || select.qualify, "WINDOW or QUALIFY"},
      {std::ranges::any_of(select.order_by, [](const sql::OrderItem& item) { return item.collation.has_value(); }),
       "COLLATE"},
      {std::ranges::any_of(select.order_by, [](const sql::OrderItem& item) { return item.fill.has_value(); }),
       "WITH FILL"},
      {select.interpolate.has_value(), "INTERPOLATE"},
      {select.limit_by.has_value(), "LIMIT BY or DISTINCT ON"},
      {select.limit.with_ties, "WITH TIES"},
  };
  for (const auto& [present, name] : clauses) {
    if (present) throw unsupported(name);
  }
}

/// The clauses of a SELECT, bound.
struct Clauses {
  std::vector<NamedExpression> columns;
  std::vector<ExpressionPtr> filters;
  step::Aggregate grouping;
  bool aggregates = false;
  ExpressionPtr having;
  std::vector<ExpressionPtr> sort_keys;
  std::vector<SortOrder> sort_orders;
  step::Limit limit;

  /// Replaces each expression that is computed after any aggregation.
  void change_results(const std::function<ExpressionPtr(const ExpressionPtr&)>& change) {
    for (NamedExpression& column : columns) column.expression = change(column.expression);
    for (ExpressionPtr& key : sort_keys) key = change(key);
    if (having) having = change(having);
  }

  void change_all(const std::function<ExpressionPtr(const ExpressionPtr&)>& change) {
    change_results(change);
    std::ranges::transform(filters, filters.begin(), change);
    std::ranges::transform(grouping.keys, grouping.keys.begin(), change);
    for (AggregateCall& call : grouping.aggregates)
      std::ranges::transform(call.arguments, call.arguments.begin(), change);
  }
};

class ClauseBinder {
 public:
  ClauseBinder(const sql::Select& select, const Relation& relation, const Scope& scope)
      : select_(select), scope_(scope), binder_(relation, scope) {
    for (const auto* list : {&select.with_expressions, &select.columns}) {
      for (const sql::ExprPtr& expr : *list) binder_.declare_aliases(expr);
    }
    for (const sql::ExprPtr& expr : {select.prewhere, select.where, select.having}) binder_.declare_aliases(expr);
    for (const sql::ExprPtr& key : select.group_by ? select.group_by->keys : sql::ExprList())
      binder_.declare_aliases(key);
    for (const sql::OrderItem& item : select.order_by) binder_.declare_aliases(item.expr);
  }

  Clauses bind() && {
    clauses_.columns = binder_.bind_columns(select_.columns);
    if (clauses_.columns.empty()) throw Error(ErrorCode::empty_list_of_columns_queried, "The SELECT has no columns");
    for (const auto& [filter, clause] : {std::pair(select_.prewhere, "PREWHERE"), std::pair(select_.where, "WHERE")}) {
      if (filter) clauses_.filters.push_back(as_condition(binder_.bind_row_expression(*filter, clause), *filter));
    }
    if (select_.having) clauses_.having = as_condition(binder_.bind(*select_.having), *select_.having);
    bind_order();
    bind_grouping();
    if (select_.limit.count) clauses_.limit.limit = row_count(*select_.limit.count);
    if (select_.limit.offset) clauses_.limit.offset = row_count(*select_.limit.offset);
    return std::move(clauses_);
  }

 private:
  [[nodiscard]] ExpressionPtr as_condition(ExpressionPtr condition, const sql::Expr& expr) const {
    const Type& type = condition->type;
    if (type.is_integer() || type.is_float() || type.id() == TypeId::nothing) return condition;
    throw scope_.locate({ErrorCode::illegal_type_of_column_for_filter, "A condition must be a number, and {} is {}",
                         sql::to_sql(expr), type.name()},
                        expr.offset);
  }

  /// Keys of GROUP BY or ORDER BY, where a number is the place of a result column.
  std::vector<NamedExpression> bind_keys(const sql::ExprPtr& key) {
    std::vector<NamedExpression> bound = binder_.bind_columns({&key, 1});
    const auto* literal = key->as<sql::Literal>();
    if (literal == nullptr || literal->kind != sql::Literal::Kind::integer || !key->alias.empty() ||
        !scope_.bind.settings.enable_positional_arguments) {
      return bound;
    }
    const auto count = static_cast<double>(clauses_.columns.size());
    const auto place = bound[0].expression->value.as<double>();
    if (place == 0 || std::abs(place) > count) {
      throw scope_.locate({ErrorCode::bad_arguments,
                           "Positional argument {} is out of bounds: the SELECT has {} columns", literal->text, count},
                          key->offset);
    }
    return {clauses_.columns[static_cast<size_t>(place < 0 ? count + place : place - 1)]};
  }

  void bind_order() {
    for (const sql::OrderItem& item : select_.order_by) {
      for (const NamedExpression& key : select_.order_by_all ? clauses_.columns : bind_keys(item.expr)) {
        if (key.expression->kind == Expression::Kind::constant) continue;
        clauses_.sort_keys.push_back(key.expression);
        clauses_.sort_orders.push_back(
            {.descending = item.descending, .nulls_first = item.nulls_first.value_or(false)});
      }
    }
  }

  void add_key(const ExpressionPtr& key) {
    if (key->kind != Expression::Kind::constant) find_or_add(clauses_.grouping.keys, key);
  }

  /// For GROUP BY ALL: the largest parts of `expression` that hold no aggregate.
  void add_keys_within(const ExpressionPtr& expression) {
    if (!QueryBinder::has_aggregate(*expression)) {
      add_key(expression);
      return;
    }
    for (const ExpressionPtr& argument : expression->arguments) add_keys_within(argument);
  }

  void bind_grouping() {
    const bool by_all = select_.group_by && select_.group_by->kind == sql::GroupBy::Kind::all;
    for (size_t i = 0; by_all && i < clauses_.columns.size(); ++i) add_keys_within(clauses_.columns[i].expression);
    for (const sql::ExprPtr& expr : select_.group_by ? select_.group_by->keys : sql::ExprList()) {
      // GROUP BY (a, b) means GROUP BY a, b.
      const sql::Function* tuple = expr->alias.empty() ? expr->as_call("tuple") : nullptr;
      for (const NamedExpression& key : tuple != nullptr ? binder_.bind_columns(tuple->arguments) : bind_keys(expr)) {
        if (QueryBinder::has_aggregate(*key.expression)) {
          throw scope_.locate(
              {ErrorCode::illegal_aggregation, "An aggregate function is found in GROUP BY: {}", key.name},
              expr->offset);
        }
        add_key(key.expression);
      }
    }
    clauses_.grouping.aggregates = binder_.aggregates();
    clauses_.grouping.skip_if_empty =
        (select_.group_by && !by_all) || scope_.bind.settings.empty_result_for_aggregation_by_empty_set;
    clauses_.aggregates = select_.group_by || !binder_.aggregates().empty();
  }

  uint64_t row_count(const sql::Expr& expr) {
    const ExpressionPtr count = binder_.bind(expr);
    if (count->kind != Expression::Kind::constant || count->value.is_null() ||
        !(count->type.is_integer() || count->type.is_float())) {
      throw scope_.locate(
          {ErrorCode::invalid_limit_expression, "LIMIT and OFFSET take a constant number, not {}", sql::to_sql(expr)},
          expr.offset);
    }
    const auto number = count->value.as<double>();
    if (number < 0 || number != std::floor(number))
      throw scope_.locate(unsupported("A negative or fractional LIMIT or OFFSET"), expr.offset);
    return number >= static_cast<double>(no_limit) ? no_limit : count->value.as<uint64_t>();
  }

  const sql::Select& select_;
  const Scope& scope_;
  QueryBinder binder_;
  Clauses clauses_;
};

/// Adds the steps of a SELECT to the plan of its source, in the order in which they run.
class StepBuilder {
 public:
  StepBuilder(Plan source, Clauses clauses) : plan_(std::move(source)), clauses_(std::move(clauses)) {}

  Plan build(bool distinct) && {
    for (const ExpressionPtr& condition : clauses_.filters) filter(condition);
    clauses_.filters.clear();
    if (clauses_.aggregates) aggregate();
    if (clauses_.having) filter(clauses_.having);
    if (distinct) keep_distinct();
    sort_and_limit();
    return add_projection(std::move(plan_), clauses_.columns);
  }

 private:
  /// Computes `expressions` into columns after those there are, and has all clauses use those.
  void compute(std::vector<ExpressionPtr> expressions) {
    std::erase_if(expressions, [](const ExpressionPtr& e) { return e->kind != Expression::Kind::call; });
    if (expressions.empty()) return;
    std::vector<NamedExpression> columns = columns_of(plan_.schema);
    const size_t first = columns.size();
    for (const ExpressionPtr& expression : expressions)
      columns.push_back({.name = expression->name, .expression = expression});
    plan_ = add_projection(std::move(plan_), columns);
    clauses_.change_all([&](const ExpressionPtr& expression) {
      return rewrite(expression, [&](const ExpressionPtr& node) { return column_for(node, expressions, first); });
    });
  }

  /// If `node` is one of `computed`, which are the columns from `first` on: that column.
  static ExpressionPtr column_for(const ExpressionPtr& node, std::span<const ExpressionPtr> computed, size_t first) {
    const auto found =
        std::ranges::find_if(computed, [&](const ExpressionPtr& e) { return same_expression(*e, *node); });
    return found == computed.end() ? nullptr : make_column(first + (found - computed.begin()), node->type, node->name);
  }

  static void find_unstable(const ExpressionPtr& expression, std::vector<ExpressionPtr>& found) {
    if (expression->is_deterministic) return;
    if (!expression->can_fail && !expression->function->is_deterministic()) {
      find_or_add(found, expression);
      return;
    }
    for (const ExpressionPtr& argument : expression->arguments) find_unstable(argument, found);
  }

  /// Has calls such as rand() in `expressions` computed once, so that later clauses see the same values.
  void settle(std::span<const ExpressionPtr> expressions) {
    std::vector<ExpressionPtr> unstable;
    for (const ExpressionPtr& expression : expressions) find_unstable(expression, unstable);
    compute(std::move(unstable));
  }

  /// `condition` belongs to the clauses, and changes with them.
  void filter(const ExpressionPtr& condition) {
    settle({&condition, 1});
    plan_ = add_step(std::move(plan_), step::Filter{condition});
  }

  void aggregate() {
    step::Aggregate grouping = std::exchange(clauses_.grouping, {});
    clauses_.change_results([&](const ExpressionPtr& expression) {
      return rewrite(expression, [&](const ExpressionPtr& node) -> ExpressionPtr {
        if (ExpressionPtr key = column_for(node, grouping.keys, 0)) return key;
        if (node->kind != Expression::Kind::column) return nullptr;
        if (node->column < first_aggregate_column) {
          throw Error(ErrorCode::not_an_aggregate, "Column `{}` is not under an aggregate function and not in GROUP BY",
                      node->name)
              .with_hint(fmt::format("Add it to GROUP BY, or use any({}).", node->name));
        }
        return make_column(grouping.keys.size() + node->column - first_aggregate_column, node->type, node->name);
      });
    });
    plan_ = add_aggregation(std::move(plan_), std::move(grouping));
  }

  void keep_distinct() {
    // Only the result columns count. A sorting key that does not follow from them is that of the first row.
    std::vector<ExpressionPtr> kept;
    for (const NamedExpression& column : clauses_.columns) find_or_add(kept, column.expression);
    const size_t compared = kept.size();
    for (const ExpressionPtr& key : clauses_.sort_keys) find_or_add(kept, key);
    std::vector<NamedExpression> columns;
    for (const ExpressionPtr& expression : kept)
      columns.push_back({.name = expression->name, .expression = expression});
    plan_ = add_projection(std::move(plan_), columns);
    clauses_.having = nullptr;
    clauses_.change_results([&](const ExpressionPtr& expression) { return column_for(expression, kept, 0); });

    if (kept.size() == compared) {
      const bool any_order =
          !clauses_.sort_keys.empty() || (clauses_.limit.limit == no_limit && !plan_.has_known_order());
      plan_ = add_distinct(std::move(plan_), any_order);
      return;
    }
    step::Distinct step{.columns = std::vector<size_t>(compared)};
    std::iota(step.columns.begin(), step.columns.end(), 0);
    plan_ = add_step(std::move(plan_), std::move(step));
  }

  /// The result columns are computed after this, for the rows that are left.
  void sort_and_limit() {
    const step::Limit limit = clauses_.limit;
    if (clauses_.sort_keys.empty()) {
      if (limit.offset > 0 || limit.limit != no_limit) plan_ = add_step(std::move(plan_), limit);
      return;
    }
    settle(clauses_.sort_keys);
    compute(clauses_.sort_keys);
    step::Sort sort{.offset = limit.offset, .limit = limit.limit};
    for (size_t i = 0; i < clauses_.sort_keys.size(); ++i) {
      sort.keys.push_back({.column = clauses_.sort_keys[i]->column, .order = clauses_.sort_orders[i]});
    }
    plan_ = add_step(std::move(plan_), std::move(sort));
  }

  Plan plan_;
  Clauses clauses_;
};

/// What a SELECT without FROM reads.
Relation one_row() {
  const auto open = [](QueryControl& /*control*/) {
    return source_of({Batch{.columns = {Vector(Buffer<uint8_t>(1, 0))}, .rows = 1}});
  };
  return Relation::of(
      {.step = step::Read{.name = "system.one", .open = open}, .schema = {{.name = "dummy", .type = TypeId::uint8}}});
}

}  // namespace

Plan plan_select(const sql::Select& select, const Scope& scope) {
  refuse_unsupported(select);
  Relation relation = select.from ? open_relation(*select.from, scope) : one_row();
  Clauses clauses = ClauseBinder(select, relation, scope).bind();
  return StepBuilder(std::move(relation.plan), std::move(clauses)).build(select.distinct);
}

}  // namespace stoa
