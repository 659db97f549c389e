#include "planner/clauses.h"

#include <cmath>

#include "stoa/base/settings.h"
#include "stoa/columns/packed.h"
#include "stoa/functions/placeholder.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using GroupKind = sql::GroupBy::Kind;

/// The sets of a ROLLUP or CUBE of `keys`, largest first.
std::vector<KeySet> subsets(const KeySet& keys, GroupKind kind) {
  constexpr size_t most_in_cube = 16;
  const size_t count = keys.size();
  if (kind == GroupKind::cube && count > most_in_cube) {
    throw Error(ErrorCode::bad_arguments, "CUBE has {} keys. Maximum: {}", count, most_in_cube);
  }
  std::vector<KeySet> sets(kind == GroupKind::cube ? size_t{1} << count : count + 1);
  for (size_t set = 0; set < sets.size(); ++set) {
    for (size_t i = 0; i < count; ++i) {
      if (kind == GroupKind::cube ? (set >> (count - 1 - i) & 1) == 0 : i + set < count) sets[set].push_back(keys[i]);
    }
  }
  return sets;
}

class ClauseBinder {
 public:
  ClauseBinder(const sql::Select& select, const Relation& relation, const Scope& scope)
      : select_(select), scope_(scope), binder_(relation, scope) {
    binder_.declare_names(select);
  }

  Clauses bind() && {
    bind_results();
    for (const auto& [filter, clause] : {std::pair(select_.prewhere, "PREWHERE"), std::pair(select_.where, "WHERE")}) {
      if (filter) clauses_.filters.push_back(as_condition(binder_.bind_row_expression(*filter, clause), *filter));
    }
    if (select_.group_by) bind_grouping(*select_.group_by);
    if (!clauses_.key_sets.empty() && scope_.bind.settings.group_by_use_nulls) {
      binder_.restart_with_nullable(clauses_.grouping.keys);
      for (ExpressionPtr& key : clauses_.grouping.keys) key = binder_.nullable_if_key(key);
      bind_results();
    }
    clauses_.grouping.aggregates = binder_.aggregates();
    clauses_.grouping.skip_if_empty = (select_.group_by && select_.group_by->kind != GroupKind::all) ||
                                      scope_.bind.settings.empty_result_for_aggregation_by_empty_set;
    clauses_.aggregates = select_.group_by || !binder_.aggregates().empty();
    if (select_.with_totals && !clauses_.aggregates) throw unsupported("WITH TOTALS without aggregation");
    clauses_.windows = binder_.windows();
    clauses_.subqueries = binder_.correlated();
    clauses_.distinct = select_.distinct;
    bind_limits();
    if (select_.interpolate) bind_interpolations(*select_.interpolate, binder_, scope_, clauses_);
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

  /// What is computed after any aggregation.
  void bind_results() {
    binder_.declare_replacements(select_.columns);
    clauses_.columns = binder_.bind_columns(select_.columns);

    if (select_.having) {
      clauses_.having = as_condition(binder_.bind(*select_.having), *select_.having);
      binder_.refuse_windows(clauses_.having, "HAVING");
    }
    if (select_.qualify) clauses_.qualify = as_condition(binder_.bind(*select_.qualify), *select_.qualify);
    bind_order();
    if (select_.limit_by) bind_limit_keys(select_.limit_by->keys);
  }

  void bind_order() {
    clauses_.order.clear();
    const bool fills =
        std::ranges::any_of(select_.order_by, [](const sql::OrderItem& item) { return item.fill.has_value(); });
    for (const sql::OrderItem& item : select_.order_by) {
      if (item.collation) throw unsupported("COLLATE");
      for (const NamedExpression& key : select_.order_by_all ? clauses_.columns : bind_keys(item.expr)) {
        if (key.expression->kind == Expression::Kind::constant && !fills) continue;
        // The NULL of a Dynamic or a Variant is one of its values, and would sort among them.
        if (is_tagged(key.expression->type)) {
          clauses_.order.emplace_back(make_call("isNull", {key.expression}, scope_.bind),
                                      SortOrder{.descending = item.nulls_first.value_or(false)});
        }
        OrderKey& bound = clauses_.order.emplace_back(
            key.expression, SortOrder{.descending = item.descending, .nulls_first = item.nulls_first.value_or(false)});
        if (item.fill) bound.fill = bind_fill(*item.fill, bound, binder_, scope_.bind);
      }
    }
  }

  void bind_limit_keys(const sql::ExprList& keys) {
    clauses_.limit_keys.clear();
    for (const sql::ExprPtr& expr : keys) {
      for (const NamedExpression& key : bind_keys(expr)) clauses_.limit_keys.push_back(key.expression);
    }
    for (const NamedExpression& column : clauses_.columns) {
      if (keys.empty() && !QueryBinder::has_aggregate(*column.expression)) {
        clauses_.limit_keys.push_back(column.expression);
      }
    }
    if (clauses_.limit_keys.empty()) throw Error(ErrorCode::syntax_error, "LIMIT BY ALL finds no column to go by");
  }

  /// The place of the key; a constant is none.
  size_t add_key(const ExpressionPtr& key) {
    binder_.refuse_windows(key, "GROUP BY");
    return key->kind == Expression::Kind::constant ? SIZE_MAX : find_or_add(clauses_.grouping.keys, key);
  }

  /// For GROUP BY ALL: the largest parts of `expression` that hold no aggregate or window function.
  void add_keys_within(const ExpressionPtr& expression) {
    std::vector<ExpressionPtr> windows;
    find_placeholders(
        expression, [&](const Expression& call) { return binder_.windows().contains(call.name); }, windows);
    if (!QueryBinder::has_aggregate(*expression) && windows.empty()) {
      add_key(expression);
      return;
    }
    for (const ExpressionPtr& argument : expression->arguments) add_keys_within(argument);
  }

  KeySet add_keys(const sql::ExprList& list) {
    KeySet places;
    for (const sql::ExprPtr& expr : list) {
      // GROUP BY (a, b) means GROUP BY a, b.
      const sql::Function* tuple = expr->alias.empty() ? expr->as_call("tuple") : nullptr;
      for (const NamedExpression& key : tuple != nullptr ? binder_.bind_columns(tuple->arguments) : bind_keys(expr)) {
        if (QueryBinder::has_aggregate(*key.expression)) {
          throw scope_.locate(
              {ErrorCode::illegal_aggregation, "An aggregate function is found in GROUP BY: {}", key.name},
              expr->offset);
        }
        places.push_back(add_key(key.expression));
      }
    }
    return places;
  }

  void bind_grouping(const sql::GroupBy& group_by) {
    for (size_t i = 0; group_by.kind == GroupKind::all && i < clauses_.columns.size(); ++i) {
      add_keys_within(clauses_.columns[i].expression);
    }
    const KeySet keys = add_keys(group_by.keys);
    if (group_by.kind == GroupKind::rollup || group_by.kind == GroupKind::cube) {
      clauses_.key_sets = subsets(keys, group_by.kind);
    }
    for (const sql::ExprList& set : group_by.sets) clauses_.key_sets.push_back(add_keys(set));
  }

  double row_count(const sql::Expr& expr) {
    const ExpressionPtr count = binder_.bind(expr);
    if (count->kind == Expression::Kind::constant && !count->value.is_null() && count->type.is_number()) {
      const double number = count->value.as<double>() / std::pow(10, count->type.scale());
      if (std::isfinite(number) && (number == std::floor(number) || (number > 0 && number < 1))) return number;
    }
    throw scope_.locate({ErrorCode::invalid_limit_expression,
                         "LIMIT and OFFSET take a constant whole number or share, not {}", sql::to_sql(expr)},
                        expr.offset);
  }

  step::Slice bind_slice(const sql::Limit& limit) {
    return {.offset = limit.offset ? row_count(*limit.offset) : 0,
            .limit = limit.count ? std::optional(row_count(*limit.count)) : std::nullopt};
  }

  void bind_limits() {
    clauses_.slice = bind_slice(select_.limit);
    clauses_.with_ties = select_.limit.with_ties;
    if (clauses_.with_ties && select_.order_by.empty()) {
      throw Error(ErrorCode::bad_arguments, "WITH TIES needs ORDER BY");
    }
    if (!select_.limit_by) return;
    const std::optional<step::Limit> limit = as_limit(bind_slice(select_.limit_by->limit));
    if (!limit) throw unsupported("A negative or fractional LIMIT BY");
    clauses_.limit_by = *limit;
  }

  const sql::Select& select_;
  const Scope& scope_;
  QueryBinder binder_;
  Clauses clauses_;
};

}  // namespace

void Clauses::change_results(const Change& change) {
  for (NamedExpression& column : columns) column.expression = change(column.expression);
  for (OrderKey& key : order) key.expression = change(key.expression);
  std::ranges::transform(limit_keys, limit_keys.begin(), change);
  std::ranges::transform(fill_inputs, fill_inputs.begin(), change);
  if (having) having = change(having);
  if (qualify) qualify = change(qualify);
}

void Clauses::change_grouping(const Change& change) {
  std::ranges::transform(grouping.keys, grouping.keys.begin(), change);
  for (AggregateCall& call : grouping.aggregates) {
    std::ranges::transform(call.arguments, call.arguments.begin(), change);
  }
}

void Clauses::change_all(const Change& change) {
  change_results(change);
  change_grouping(change);
  std::ranges::transform(filters, filters.begin(), change);
}

std::optional<step::Limit> as_limit(const step::Slice& slice) {
  const auto is_count = [](double number) { return number >= 0 && number == std::floor(number); };
  const auto count = [](double number) {
    return number >= static_cast<double>(no_limit) ? no_limit : static_cast<uint64_t>(number);
  };
  if (!is_count(slice.offset) || !is_count(slice.limit.value_or(0))) return std::nullopt;
  return step::Limit{.offset = count(slice.offset), .limit = slice.limit ? count(*slice.limit) : no_limit};
}

Clauses bind_clauses(const sql::Select& select, const Relation& relation, const Scope& scope,
                     std::vector<NamedExpression> leading) {
  Clauses clauses = ClauseBinder(select, relation, scope).bind();
  std::ranges::move(clauses.columns, std::back_inserter(leading));
  clauses.columns = std::move(leading);
  if (clauses.columns.empty()) throw Error(ErrorCode::empty_list_of_columns_queried, "The SELECT has no columns");
  return clauses;
}

}  // namespace stoa
