#include "planner/clauses.h"
#include "stoa/base/text.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

constexpr ErrorCode bad_fill = ErrorCode::invalid_with_fill_expression;

ExpressionPtr fill_constant(const sql::Expr& expr, QueryBinder& binder) {
  ExpressionPtr bound = binder.bind(expr);
  if (bound->kind != Expression::Kind::constant || bound->value.is_null() || !is_number(bound->type.physical())) {
    throw Error(bad_fill, "WITH FILL takes constant numbers, times and intervals, not {}", sql::to_sql(expr));
  }
  return bound;
}

/// FROM or TO as a value of `type`. An integer may lie outside it.
Value fill_bound(const sql::ExprPtr& expr, const Type& type, QueryBinder& binder, const BindContext& context) {
  if (!expr) return {};
  const ExpressionPtr bound = fill_constant(*expr, binder);
  if (!type.is_integer()) return make_conversion(bound, type, Conversion::cast, context)->value;
  if (!bound->type.is_integer() || (!is_signed(type.physical()) && bound->value.as<double>() < 0)) {
    throw Error(bad_fill, "The bound {} of WITH FILL does not suit {}", sql::to_sql(*expr), type.name());
  }
  return type.physical() == Physical::u128 ? Value(bound->value.as<UInt128>()) : Value(bound->value.as<Int128>());
}

/// Column 0, of `type`, moved by `distance`.
ExpressionPtr moved_by(const ExpressionPtr& distance, const Type& type, SortOrder order, const BindContext& context) {
  const auto amount = distance->value.as<double>();
  if (order.descending ? !(amount < 0) : !(amount > 0)) {
    throw Error(bad_fill, "STEP and STALENESS of WITH FILL must be {}", order.descending ? "negative" : "positive");
  }
  const bool is_time = type.is_date() || type.is_datetime();
  const bool is_too_fine = type.is_date() && distance->type.interval_unit() < IntervalUnit::day;
  if (distance->type.id() == TypeId::interval ? !is_time || is_too_fine
                                              : type.is_integer() && !distance->type.is_integer()) {
    throw Error(bad_fill, "A step of {} in WITH FILL does not suit {}", distance->type.name(), type.name());
  }
  return make_conversion(make_call("plus", {make_column(0, type), distance}, context), type, Conversion::cast, context);
}

bool is_sorted_by(const Clauses& clauses, const ExpressionPtr& expression) {
  return std::ranges::any_of(clauses.order,
                             [&](const OrderKey& key) { return same_expression(*key.expression, *expression); });
}

/// Adds to `schema` the columns of the source that `expr` names and that are not selected.
void add_fill_inputs(const sql::Expr& expr, QueryBinder& source, Schema& schema, Clauses& clauses) {
  const auto* name = expr.as<sql::Identifier>();
  if (name != nullptr && std::ranges::count(schema, name->full_name(), &Field::name) == 0) {
    if (const ExpressionPtr value = source.find_path(name->parts)) {
      schema.push_back({.name = name->full_name(), .type = value->type});
      clauses.fill_inputs.push_back(value);
    }
  }
  for (const sql::ExprPtr& child : sql::children(expr)) add_fill_inputs(*child, source, schema, clauses);
}

}  // namespace

step::FillKey bind_fill(const sql::Fill& fill, const OrderKey& key, QueryBinder& binder, const BindContext& context) {
  const Type type = key.expression->type.bare();
  if (!type.is_number() && !type.is_date() && !type.is_datetime()) {
    throw Error(bad_fill, "WITH FILL needs a number or a time, not {}", type.name());
  }
  if (fill.from && fill.staleness) throw Error(bad_fill, "WITH FILL cannot have both FROM and STALENESS");
  const ExpressionPtr step =
      fill.step ? fill_constant(*fill.step, binder) : make_constant(key.order.descending ? -1 : 1, TypeId::int8);
  step::FillKey bound{.from = fill_bound(fill.from, type, binder, context),
                      .to = fill_bound(fill.to, type, binder, context),
                      .next = moved_by(step, type, key.order, context)};
  if (fill.staleness) bound.stale = moved_by(fill_constant(*fill.staleness, binder), type, key.order, context);
  if (fill.from && fill.to && (key.order.descending ? bound.from < bound.to : bound.to < bound.from)) {
    throw Error(bad_fill, "TO of WITH FILL comes before FROM");
  }
  return bound;
}

void bind_interpolations(std::span<const sql::Interpolation> list, QueryBinder& source, const Scope& scope,
                         Clauses& clauses) {
  if (std::ranges::none_of(clauses.order, [](const OrderKey& key) { return key.fill.has_value(); })) {
    throw Error(ErrorCode::syntax_error, "INTERPOLATE needs WITH FILL");
  }
  Schema schema;
  for (const auto& [name, expression] : clauses.columns) {
    if (list.empty() && !is_sorted_by(clauses, expression)) {
      clauses.interpolations.push_back({schema.size(), make_column(schema.size(), expression->type)});
    }
    schema.push_back({.name = name, .type = expression->type});
  }
  for (const sql::Interpolation& interpolation : list) {
    if (interpolation.expr) add_fill_inputs(*interpolation.expr, source, schema, clauses);
  }
  const Relation results = Relation::of({.schema = schema});
  QueryBinder binder(results, scope);
  for (const auto& [name, expr] : list) {
    const size_t column = std::ranges::find(schema, name, &Field::name) - schema.begin();
    if (column >= clauses.columns.size()) {
      throw Error(ErrorCode::unknown_identifier, "INTERPOLATE names {}, which is not selected", quoted_name(name));
    }
    if (is_sorted_by(clauses, clauses.columns[column].expression)) {
      throw Error(bad_fill, "{} cannot be in both ORDER BY and INTERPOLATE", quoted_name(name));
    }
    const Type& type = schema[column].type;
    const ExpressionPtr value = expr ? binder.bind_row_expression(*expr, "INTERPOLATE") : make_column(column, type);
    clauses.interpolations.push_back({column, make_conversion(value, type, Conversion::cast, scope.bind)});
  }
}

std::vector<size_t> compute_for_fill(Plan& plan, Clauses& clauses) {
  std::vector<ExpressionPtr> expressions;
  for (const NamedExpression& column : clauses.columns) expressions.push_back(column.expression);
  std::ranges::copy(clauses.fill_inputs, std::back_inserter(expressions));
  const std::vector<size_t> places = append_columns(plan, expressions);
  for (size_t i = 0; i < clauses.columns.size(); ++i) {
    const ExpressionPtr column = make_column(places[i], expressions[i]->type, clauses.columns[i].name);
    clauses.columns[i].expression = column;
    for (OrderKey& key : clauses.order) {
      if (same_expression(*key.expression, *expressions[i])) key.expression = column;
    }
  }
  return places;
}

step::Fill fill_step(const Clauses& clauses, std::span<const step::SortKey> keys, std::span<const size_t> results,
                     step::Limit limit) {
  step::Fill step{.wanted = limit.offset + std::min(limit.limit, no_limit - limit.offset)};
  for (size_t i = 0; i < keys.size(); ++i) {
    if (const auto& fill = clauses.order[i].fill) {
      step.keys.emplace_back(*fill).key = keys[i];
    } else if (step.keys.empty()) {
      step.prefix.push_back(keys[i].column);
    }
  }
  for (const auto& [column, expression] : clauses.interpolations) {
    step.interpolated.push_back(results[column]);
    step.interpolations.push_back(replace_columns(
        expression, [&](const Expression& read) { return make_column(results[read.column], read.type, read.name); }));
  }
  return step;
}

}  // namespace stoa
