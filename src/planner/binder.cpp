#include "planner/binder.h"

#include <fmt/format.h>

#include "planner/constants.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// Aliases of aliases can nest deeper than the parser lets text do.
constexpr size_t deepest_binding = 2000;

bool is_membership(std::string_view name) {
  constexpr std::array names = {"in", "notIn", "globalIn", "globalNotIn", "nullIn", "notNullIn"};
  return std::ranges::find(names, name) != names.end();
}

std::string joined_name(std::span<const std::string> parts) { return fmt::format("{}", fmt::join(parts, ".")); }

/// The function that reads `member` of a value of `type`, as in `tags.size0`; empty if there is none.
std::string_view member_function(const Type& type, std::string_view member) {
  if (type.id() == TypeId::tuple && std::ranges::count(type.member_names(), member) > 0) return "tupleElement";
  if (type.physical() == Physical::array && member == "size0") return "length";
  if (type.id() == TypeId::map && (member == "keys" || member == "values"))
    return member == "keys" ? "mapKeys" : "mapValues";
  return type.nullable() && member == "null" ? "isNull" : "";
}

}  // namespace

void QueryBinder::declare_aliases(const sql::ExprPtr& expr) {
  if (!expr) return;
  if (!expr->alias.empty()) {
    const sql::Expr& first = *aliases_.try_emplace(expr->alias, Alias{.expr = expr.get()}).first->second.expr;
    if (&first != expr.get() && sql::to_sql(first) != sql::to_sql(*expr)) {
      throw scope_.locate(
          {ErrorCode::multiple_expressions_for_alias, "Different expressions have the alias {}: {} and {}",
           quoted_name(expr->alias), sql::to_sql(first), sql::to_sql(*expr)},
          expr->offset);
    }
  }
  for (const sql::ExprPtr& child : sql::children(*expr)) declare_aliases(child);
}

bool QueryBinder::has_aggregate(const Expression& expression) {
  const std::vector<size_t> columns = used_columns(expression);
  return !columns.empty() && columns.back() >= first_aggregate_column;
}

ExpressionPtr QueryBinder::bind(const sql::Expr& expr) {
  const auto alias = expr.alias.empty() ? aliases_.end() : aliases_.find(expr.alias);
  return alias == aliases_.end() || alias->second.in_progress ? bind_node(expr) : bind_alias(alias->second);
}

ExpressionPtr QueryBinder::bind_row_expression(const sql::Expr& expr, std::string_view clause) {
  ExpressionPtr bound = bind(expr);
  if (!has_aggregate(*bound)) return bound;
  throw scope_.locate(
      {ErrorCode::illegal_aggregation, "An aggregate function is found in {}: {}", clause, sql::to_sql(expr)},
      expr.offset);
}

std::vector<NamedExpression> QueryBinder::bind_columns(std::span<const sql::ExprPtr> list) {
  std::vector<NamedExpression> columns;
  for (const sql::ExprPtr& expr : list) {
    if (const auto* asterisk = expr->as<sql::Asterisk>()) {
      std::ranges::move(expand(*asterisk, expr->offset), std::back_inserter(columns));
      continue;
    }
    ExpressionPtr bound = bind(*expr);
    const bool is_bare_column = expr->alias.empty() && expr->as<sql::Identifier>() != nullptr &&
                                expr->as<sql::Identifier>()->parts.size() > 1 &&
                                bound->kind == Expression::Kind::column;
    columns.push_back({.name = is_bare_column ? bound->name : sql::column_name(*expr), .expression = bound});
  }
  return columns;
}

std::vector<ExpressionPtr> QueryBinder::bind_arguments(std::span<const sql::ExprPtr> list) {
  std::vector<ExpressionPtr> arguments;
  arguments.reserve(list.size());
  for (const sql::ExprPtr& expr : list) {
    if (const auto* asterisk = expr->as<sql::Asterisk>()) {
      for (const NamedExpression& column : expand(*asterisk, expr->offset)) arguments.push_back(column.expression);
    } else {
      arguments.push_back(bind(*expr));
    }
  }
  return arguments;
}

ExpressionPtr QueryBinder::bind_node(const sql::Expr& expr) {
  if (++depth_ > deepest_binding)
    throw Error(ErrorCode::too_deep_ast, "An expression with its aliases is nested more than {} deep", deepest_binding);
  ExpressionPtr bound;
  if (const auto* literal = expr.as<sql::Literal>()) {
    bound = bind_literal(*literal);
  } else if (const auto* identifier = expr.as<sql::Identifier>()) {
    bound = bind_identifier(*identifier, expr.offset);
  } else if (const auto* function = expr.as<sql::Function>()) {
    bound = bind_function(*function, expr.offset);
  } else if (const auto* parameter = expr.as<sql::Parameter>()) {
    bound = bind_parameter(*parameter, scope_.bind);
  } else if (const auto* subquery = expr.as<sql::Subquery>()) {
    bound = scalar_result(plan_subquery(*subquery->query, scope_), scope_);
  } else {
    throw scope_.locate({ErrorCode::unsupported_method, "An asterisk is not allowed here"}, expr.offset);
  }
  --depth_;
  return bound;
}

ExpressionPtr QueryBinder::bind_alias(Alias& alias) {
  if (alias.bound) return alias.bound;
  const bool was_in_aggregate = std::exchange(in_aggregate_, false);
  alias.in_progress = true;
  alias.bound = bind_node(*alias.expr);
  alias.in_progress = false;
  in_aggregate_ = was_in_aggregate;
  return alias.bound;
}

ExpressionPtr QueryBinder::bind_column(const SourceColumn& column) {
  if (!column.computed) return make_column(column.position, column.type, column.name);
  if (const auto known = computed_columns_.find(&column); known != computed_columns_.end()) return known->second;
  // The table's own expression sees neither the query's aliases nor its text.
  const Scope table_scope{.bind = scope_.bind};
  QueryBinder table_binder(relation_, table_scope);
  table_binder.computed_columns_ = std::move(computed_columns_);
  const ExpressionPtr value = table_binder.bind(*column.computed);
  computed_columns_ = std::move(table_binder.computed_columns_);
  return computed_columns_[&column] = make_conversion(value, column.type, Conversion::cast, scope_.bind);
}

ExpressionPtr QueryBinder::find_column(std::string_view name) {
  const auto column = std::ranges::find(relation_.columns, name, &SourceColumn::name);
  return column == relation_.columns.end() ? nullptr : bind_column(*column);
}

QueryBinder::Alias* QueryBinder::find_outer_alias(const std::string& name) {
  const sql::Expr* expr = scope_.find_expression(name);
  return expr == nullptr ? nullptr : &aliases_.try_emplace(name, Alias{.expr = expr}).first->second;
}

ExpressionPtr QueryBinder::find_name(const std::string& name) {
  ExpressionPtr column = find_column(name);
  const auto own = aliases_.find(name);
  if (column && (own == aliases_.end() || scope_.bind.settings.prefer_column_name_to_alias)) return column;
  Alias* alias = own != aliases_.end() ? &own->second : find_outer_alias(name);
  if (alias == nullptr || alias->in_progress) return column;
  ExpressionPtr aliased = bind_alias(*alias);
  // After `sum(x) AS x`, the x in `max(x)` can only mean the column.
  return column && in_aggregate_ && has_aggregate(*aliased) ? column : aliased;
}

/// Tries each way to split the path into a qualifier, a name that may have dots, and members.
ExpressionPtr QueryBinder::find_path(std::span<const std::string> parts, size_t offset) {
  for (size_t first = 0; first < std::min<size_t>(parts.size(), 3); ++first) {
    if (first > 0 && std::ranges::count(relation_.qualifiers, joined_name(parts.first(first))) == 0) continue;
    for (size_t end = parts.size(); end > first; --end) {
      const std::string name = joined_name(parts.subspan(first, end - first));
      ExpressionPtr value = first == 0 ? find_name(name) : find_column(name);
      for (size_t i = end; value && i < parts.size(); ++i) {
        const std::string_view function = member_function(value->type, parts[i]);
        std::vector<ExpressionPtr> arguments = {value};
        if (function == "tupleElement") arguments.push_back(make_constant(parts[i], TypeId::string));
        value = function.empty() ? nullptr : call(function, std::move(arguments), offset);
      }
      if (value) return value;
    }
  }
  return nullptr;
}

ExpressionPtr QueryBinder::bind_identifier(const sql::Identifier& identifier, size_t offset) {
  if (ExpressionPtr value = find_path(identifier.parts, offset)) return value;
  std::vector<std::string> known;
  for (const SourceColumn& column : relation_.columns) known.push_back(column.name);
  for (const auto& [name, alias] : aliases_) {
    if (!alias.in_progress) known.push_back(name);
  }
  throw scope_
      .locate({ErrorCode::unknown_identifier, "Unknown expression identifier `{}`", identifier.full_name()}, offset)
      .with_hint(suggestion(identifier.parts.back(), known));
}

ExpressionPtr QueryBinder::call(std::string_view name, std::vector<ExpressionPtr> arguments, size_t offset) const {
  try {
    return make_call(name, std::move(arguments), scope_.bind);
  } catch (const Error& error) {
    throw scope_.locate(error, offset);
  }
}

/// The right side of IN.
ExpressionPtr QueryBinder::bind_set(const sql::Expr& expr) {
  if (const auto* subquery = expr.as<sql::Subquery>())
    return set_result(plan_subquery(*subquery->query, scope_), scope_);
  const auto* name = expr.as<sql::Identifier>();
  if (name == nullptr || name->parts.size() > 2) return bind(expr);
  const auto own = aliases_.find(name->full_name());
  const Alias* alias = own != aliases_.end() ? &own->second : find_outer_alias(name->full_name());
  if (alias != nullptr && alias->expr->as<sql::Subquery>() != nullptr) return bind_set(*alias->expr);
  if (ExpressionPtr value = find_path(name->parts, expr.offset)) return value;

  const sql::TableName table{.database = name->parts.size() == 2 ? name->parts[0] : "", .table = name->parts.back()};
  const sql::Select all{.columns = {sql::make_expr(sql::Asterisk{})}, .from = sql::TableExpr{.source = table}};
  return set_result(plan_subquery({.node = all}, scope_), scope_);
}

ExpressionPtr QueryBinder::bind_function(const sql::Function& function, size_t offset) {
  if (function.window) throw scope_.locate(unsupported("OVER"), offset);
  if (function.name == "lambda") throw scope_.locate(unsupported("A lambda"), offset);
  if (function.nulls == sql::Function::Nulls::respect) throw scope_.locate(unsupported("RESPECT NULLS"), offset);
  if (is_aggregate_function(function.name)) return bind_aggregate(function, offset);
  if (!function.parameters.empty()) {
    throw scope_.locate(
        {ErrorCode::unknown_function, "There is no aggregate function `{}` to take parameters", function.name}, offset);
  }
  const sql::ExprList& arguments = function.arguments;
  if (function.name == "exists" && arguments.size() == 1 && arguments[0]->as<sql::Subquery>() != nullptr) {
    return exists_result(plan_subquery(*arguments[0]->as<sql::Subquery>()->query, scope_), scope_);
  }
  if (is_membership(function.name) && arguments.size() == 2) {
    return call(function.name, {bind(*arguments[0]), bind_set(*arguments[1])}, offset);
  }
  return call(function.name, bind_arguments(arguments), offset);
}

ExpressionPtr QueryBinder::bind_aggregate(const sql::Function& function, size_t offset) {
  const std::vector<ExpressionPtr> parameters = bind_arguments(function.parameters);
  const bool was_in_aggregate = std::exchange(in_aggregate_, true);
  std::vector<ExpressionPtr> arguments = bind_arguments(function.arguments);
  in_aggregate_ = was_in_aggregate;

  AggregateCall bound;
  try {
    if (std::ranges::any_of(arguments, [](const ExpressionPtr& argument) { return has_aggregate(*argument); })) {
      throw Error(ErrorCode::illegal_aggregation, "An aggregate function is found inside the aggregate function {}",
                  function.name);
    }
    bound = make_aggregate(function.name, parameters, std::move(arguments), scope_.bind);
  } catch (const Error& error) {
    throw scope_.locate(error, offset);
  }
  const auto same = std::ranges::find_if(aggregates_, [&](const AggregateCall& other) {
    return other.name == bound.name && other.distinct == bound.distinct &&
           std::ranges::equal(other.arguments, bound.arguments,
                              [](const auto& a, const auto& b) { return same_expression(*a, *b); });
  });
  const size_t index = same - aggregates_.begin();
  if (index == aggregates_.size()) aggregates_.push_back(bound);
  return make_column(first_aggregate_column + index, bound.function->result_type(), bound.name);
}

ExpressionPtr bind_constant(const sql::Expr& expr, const Scope& scope, std::string_view what, ErrorCode code) {
  const Relation nothing;
  ExpressionPtr bound = QueryBinder(nothing, scope).bind_row_expression(expr, what);
  if (bound->kind == Expression::Kind::constant) return bound;
  throw scope.locate({code, "{} must be a constant, and {} is not", what, sql::to_sql(expr)}, expr.offset);
}

}  // namespace stoa
