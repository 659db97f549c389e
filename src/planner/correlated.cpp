// Subqueries that name columns of the query around them. Such a subquery is run once for all the distinct values of
// those columns together, as a join with them, and its results are joined back to the outer rows.
#include "planner/clauses.h"
#include "planner/constants.h"
#include "planner/joins.h"
#include "planner/select.h"
#include "stoa/functions/placeholder.h"

namespace stoa {
namespace {

constexpr std::string_view outer_value_name = "outerValue";

ExpressionPtr column_of(const Plan& plan, size_t place) {
  return make_column(place, plan.schema[place].type, plan.schema[place].name);
}

/// The results of `clauses` for each row of `domain`, which has the outer values, and then those values.
Plan plan_for_each(Plan domain, Plan source, Clauses clauses, const BindContext& context) {
  const size_t first = source.schema.size();
  const size_t count = domain.schema.size();
  Plan plan = add_join(std::move(source), std::move(domain), {});
  clauses.change_all([&](const ExpressionPtr& expression) {
    return rewrite(expression, [&](const ExpressionPtr& node) {
      return is_placeholder(*node) && node->name == outer_value_name
                 ? column_of(plan, first + node->arguments[0]->value.as<size_t>())
                 : nullptr;
    });
  });
  const std::optional<step::Limit> limit = as_limit(clauses.slice);
  if (!limit || clauses.with_ties || !clauses.limit_keys.empty() || !clauses.windows.empty() ||
      !clauses.key_sets.empty()) {
    throw unsupported("A window, LIMIT BY, WITH TIES or ROLLUP in a subquery that uses outer columns");
  }
  const bool is_limited = limit->offset > 0 || limit->limit != no_limit;
  clauses.limit_by = *limit;
  clauses.slice = {};
  for (size_t i = 0; i < count; ++i) {
    const ExpressionPtr value = column_of(plan, first + i);
    clauses.columns.push_back({.name = value->name, .expression = value});
    if (clauses.aggregates) clauses.grouping.keys.push_back(value);
    if (is_limited) clauses.limit_keys.push_back(value);
  }
  return build_steps(std::move(plan), std::move(clauses), context);
}

/// One row for each of the outer values, which follow the result in `plan`: those, a result, and how many there are.
Plan one_row_for_each(Plan plan, const BindContext& context) {
  step::Aggregate step;
  for (size_t place = 1; place < plan.schema.size(); ++place) step.keys.push_back(column_of(plan, place));
  step.aggregates = {make_aggregate("any", {}, {column_of(plan, 0)}, context),
                     make_aggregate("count", {}, {}, context)};
  return add_aggregation(std::move(plan), std::move(step));
}

/// Whether the subquery only counts, so that it has a value also where no row matches.
bool only_counts(const Clauses& clauses) {
  const auto counts = [](const AggregateCall& call) {
    return call.name.starts_with("count") || call.name.starts_with("uniq");
  };
  return clauses.aggregates && clauses.grouping.keys.empty() &&
         std::ranges::all_of(clauses.grouping.aggregates, counts);
}

/// What `clauses`, which aggregate without keys, give for no rows.
ExpressionPtr result_of_nothing(const Plan& source, Clauses clauses, const Scope& scope) {
  clauses.filters.clear();
  return scalar_result(build_steps(add_step(source, step::Limit{.limit = 0}), std::move(clauses), scope.bind), scope);
}

}  // namespace

ExpressionPtr QueryBinder::bind_outer_value(const sql::Identifier& identifier) {
  Correlation* correlation = scope_.correlation;
  const ExpressionPtr value = correlation == nullptr ? nullptr : correlation->outer.find_path(identifier.parts);
  if (!value || value->kind == Expression::Kind::constant) return value;
  return make_placeholder(std::string(outer_value_name), value->type,
                          {make_constant(find_or_add(correlation->values, value), TypeId::uint64)});
}

ExpressionPtr QueryBinder::bind_subquery(const sql::Query& query, SubqueryUse use) {
  const auto* select = query.as<sql::Select>();
  try {
    Plan plan = plan_subquery(query, scope_);
    return use == SubqueryUse::exists ? exists_result(std::move(plan), scope_) : scalar_result(std::move(plan), scope_);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unknown_identifier || select == nullptr || relation_.columns.empty()) throw;
  }
  Correlation correlation{.outer = *this};
  Scope inner = scope_.inside(*select, scope_.bind);
  Relation relation = open_source(*select, inner);
  inner.correlation = &correlation;
  Clauses clauses = bind_clauses(*select, relation, inner);
  if (use == SubqueryUse::value && clauses.columns.size() > 1) {
    throw unsupported("A subquery that uses outer columns and gives several");
  }

  ExpressionPtr missing = make_constant(0, TypeId::uint8);
  if (use == SubqueryUse::exists) {
    if (clauses.aggregates && clauses.grouping.keys.empty() && clauses.having) {
      throw unsupported("HAVING without GROUP BY in such an EXISTS");
    }
    if (clauses.aggregates && clauses.grouping.keys.empty()) return make_constant(1, TypeId::uint8);
    if (clauses.distinct && clauses.slice.offset) throw unsupported("DISTINCT with OFFSET in such an EXISTS");
    clauses.columns = {{.name = "exists", .expression = make_constant(1, TypeId::uint8)}};
  } else {
    const Type& type = clauses.columns[0].expression->type;
    const Type or_null = type.with_nullable(can_be_null(type));
    missing = only_counts(clauses) ? result_of_nothing(relation.plan, clauses, inner)
                                   : make_constant(Value::default_of(or_null), or_null);
  }

  const std::string name = fmt::format("subquery{}", correlated_.size() + 1);
  correlated_[name] = [source = std::move(relation.plan), clauses = std::move(clauses), missing, use](
                          Plan& outer, std::span<const ExpressionPtr> values, const BindContext& context) {
    std::vector<NamedExpression> columns;
    for (const ExpressionPtr& value : values) columns.push_back({.name = value->name, .expression = value});
    Plan results = one_row_for_each(
        plan_for_each(add_distinct(add_projection(outer, columns), true), source, clauses, context), context);

    step::Join join{.matches = step::Join::Matches::first, .keeps_unmatched_left = true};
    for (const ExpressionPtr& value : values) {
      join.keys.push_back({.left = value, .right = column_of(results, join.keys.size()), .null_matches_null = true});
    }
    outer = add_join(std::move(outer), std::move(results), std::move(join));
    const ExpressionPtr rows = column_of(outer, outer.schema.size() - 1);
    const auto call = [&](std::string_view function, std::vector<ExpressionPtr> arguments) {
      return make_call(function, std::move(arguments), context);
    };
    ExpressionPtr found = call("greater", {rows, make_constant(0, TypeId::uint8)});
    if (use == SubqueryUse::exists) return found;
    const ExpressionPtr several =
        call("throwIf", {call("greater", {rows, make_constant(1, TypeId::uint8)}),
                         make_constant("Scalar subquery returned more than one row", TypeId::string)});
    const ExpressionPtr value =
        call("if", {call("greater", {found, several}), column_of(outer, outer.schema.size() - 2), missing});
    return make_conversion(value, missing->type, Conversion::cast, context);
  };
  return make_placeholder(name, missing->type, std::move(correlation.values));
}

}  // namespace stoa
